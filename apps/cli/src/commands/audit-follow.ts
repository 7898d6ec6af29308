import type { StreamItem } from '#client';
import { clientOf } from '../connection.js';
import { note, print } from '../output.js';
import type { RemoteFlags } from '../remote-command.js';
import { authorOf, changeOf } from '../terms.js';

export async function follow(flags: RemoteFlags & { cursor?: string }): Promise<void> {
  let [{ cursor }, problem] = [flags, ''];
  const onRetry = ({ message }: Error): void => {
    if (message !== problem) note(`${message}; trying again`);
    problem = message;
  };
  // With --json, each line has its cursor.
  if (!flags.json) {
    process.once('SIGINT', () => {
      if (cursor !== undefined) note(`to go on from here, add --cursor ${cursor}`);
      process.kill(process.pid, 'SIGINT');
    });
  }
  for await (const item of clientOf(flags).followAudit({ cursor, onRetry })) {
    await print([flags.json ? JSON.stringify(item) : wordsOf(item).join('  ')]);
    [cursor, problem] = [item.cursor, ''];
  }
}

/** No table, since the width of later lines is unknown. */
function wordsOf({ kind, decision, change }: StreamItem): string[] {
  if (change) return [change.committedAt, 'change  ', changeOf(change), authorOf(change).join(', ')];
  if (!decision) return [kind];
  const { time, principal, actor, priorActors, run, verb, resource, reason } = decision;
  const agents =
    actor === null ? [] : [`by ${[actor, ...priorActors].join(' < ')}${run ? ` in ${run}` : ''}`];
  return [time, 'decision', `${principal} ${verb} ${resource ?? '-'}`, ...agents, reason];
}
