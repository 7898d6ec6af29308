export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function* chunksOf(items, size) {
  let chunk = [];
  for (const item of items) {
    if (chunk.push(item) < size) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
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

/** Divides round by round, since the machine's speed drifts. Undefined if either side did not run. */
export const ratios = (above, below) => below && above?.map((value, round) => value / below[round]);

/** The best of several series in each round, or undefined if there is no series. */
export const bestOf = (series, pick = Math.max) =>
  series[0]?.map((_, round) => pick(...series.map((values) => values[round])));
