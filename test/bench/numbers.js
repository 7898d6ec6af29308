export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function* chunksOf(items, size) {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Gives `below(limit)`, which draws the same whole numbers on every run. */
export function seeded(seed) {
  const [MULTIPLIER, MODULUS] = [48_271, 2 ** 31 - 1];
  let state = seed;
  return (limit) => (state = (state * MULTIPLIER) % MODULUS) % limit;
}

/** By nearest rank, so it is always a value that was measured. */
export function percentile(values, percent) {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1];
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** Divides round by round, since the machine's speed drifts between rounds. */
export const ratios = (above, below) => above.map((value, round) => value / below[round]);
