import { type Command, Option } from 'commander';
import type { Flip, Flips, FlipsQuery } from '#client';
import { type CheckFlags, detailsOf, PARENT, withCheckFlags } from '../check-flags.js';
import { clientOf } from '../connection.js';
import { verdictOf } from '../explanation.js';
import { note, report } from '../output.js';
import { remoteCommand, timeOrAgo } from '../remote-command.js';
import { authorOf, changeOf } from '../terms.js';

interface WhyFlags
  extends CheckFlags, Pick<FlipsQuery, 'since' | 'sinceRevision' | 'until' | 'untilRevision'> {}

export function addWhy(program: Command): void {
  const command = remoteCommand(program, 'why <principal> <verb> <resource>', {
    summary: 'show when the answer to a check changed, and what changed it',
    examples: ['why u_read documents:read ws_finance'],
  })
    .option('--since <time>', 'an RFC 3339 time, or a duration ago; by default all that is kept', timeOrAgo)
    .addOption(new Option('--since-revision <revision>', 'or a revision').conflicts('since'))
    .option('--until <time>', 'an RFC 3339 time, or a duration ago; by default now', timeOrAgo)
    .addOption(new Option('--until-revision <revision>', 'or a revision').conflicts('until'))
    .option(...PARENT);
  withCheckFlags(command).action(
    async (principal: string, verb: string, resource: string, flags: WhyFlags) => {
      const { since, sinceRevision, until, untilRevision } = flags;
      const period = { since, sinceRevision, until, untilRevision };
      const answer = await clientOf(flags).flips({
        principal,
        verb,
        resource,
        ...detailsOf(flags),
        ...period,
      });
      report(flags, answer, describe(answer));
      if (!answer.complete) note('there are earlier changes: ask again with --until');
    },
  );
}

/** Oldest first, as it happened. */
function describe({ since, until, flips, complete }: Flips): string[] {
  const line = ({ at, revision }: Pick<Flip, 'at' | 'revision'>, text: string): string =>
    `${at}  ${text} (revision ${revision})`;
  const verdict = (reason: string): string => verdictOf({ allowed: reason === 'granted', reason });
  return [
    line(since, `was ${verdict(since.reason)}`),
    ...(complete ? [] : ['…']),
    ...flips
      .toReversed()
      .flatMap((flip) => [line(flip, `became ${verdict(flip.after)}`), `  ${causeOf(flip)}`]),
    line(until, `was still ${verdict(until.reason)}`),
  ];
}

function causeOf({ cause, change, fact }: Flip): string {
  if (change) return `${changeOf(change)}  [${authorOf(change).join(', ')}]`;
  if (cause === 'clock') return 'a condition that reads the time came out otherwise';
  return `the ${cause} of ${fact ? changeOf(fact) : 'something that it rested on'}`;
}
