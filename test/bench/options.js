import { Command, InvalidArgumentError } from 'commander';

const someOf = (names) => (list) => {
  const chosen = list.split(',');
  if (chosen.every((name) => names.includes(name))) return chosen;
  throw new InvalidArgumentError(`Choose from ${names.join(', ')}.`);
};

function count(text) {
  if (/^[1-9]\d{0,3}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 9999.');
}

export function readOptions({ sections }) {
  const given = new Command('npm run bench --')
    .option('--only <names>', `some of ${sections.join(', ')}`, someOf(sections))
    .option('--rounds <count>', 'rounds of each timed load (default: 3)', count)
    .option('--seconds <count>', 'the length of a round (default: 3)', count)
    .option('--quick', 'a small, short run, to see that the benchmark works')
    .parse()
    .opts();
  return {
    only: sections,
    ...(given.quick ? { rounds: 1, seconds: 1 } : { rounds: 3, seconds: 3 }),
    ...given,
  };
}
