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

export function readOptions({ sections, systems }) {
  const given = new Command('npm run bench --')
    .option(
      '--only <names>',
      `some of ${sections.join(', ')} (default: all but the last two)`,
      someOf(sections),
    )
    .option('--systems <names>', `some of ${systems.join(', ')}; Sayso always runs`, someOf(systems))
    .option(
      '--workloads <names>',
      'some of wide, hot, writes, for compare',
      someOf(['wide', 'hot', 'writes']),
    )
    .option('--against <checkouts...>', 'other checkouts, built, for the section against')
    .option('--rounds <count>', 'rounds of each timed load (default: 3)', count)
    .option('--seconds <count>', 'the length of a round (default: 3)', count)
    .option('--profile', 'runs Sayso under --cpu-prof, which slows it')
    .option('--quick', 'a hundredth of the world and one short round, to see that the benchmark works')
    .parse()
    .opts();
  return {
    only: given.against ? ['against'] : sections.slice(0, -2),
    against: [],
    systems,
    ...(given.quick ? { scale: 0.01, rounds: 1, seconds: 1 } : { scale: 1, rounds: 3, seconds: 3 }),
    ...given,
  };
}
