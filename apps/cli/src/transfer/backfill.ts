/** What keeps an old dump from undoing what has happened since it was taken. */
import { isObject, type Transport } from '#client/http';
import { note } from '../output.js';
import type { Batch } from './batches.js';
import { blame, type Line } from './line.js';

const UNTIMED =
  'has no time, and the store is not empty. It takes effect now, and so may undo a newer revocation. ' +
  'For a dump, pass the time at which it was taken, as --as-of';

const POLICY_KEPT =
  "the store's policy may be newer than the dump's, and is kept. Replace it with `sayso policy apply`";

const isPolicy = ({ event }: Line): boolean => event.type === 'policy.applied';

/** A policy has no time to lose by, so it goes only into a store that has none. */
export async function* stamped(
  lines: AsyncIterable<Line>,
  time: string,
  transport: Transport,
): AsyncGenerator<Line> {
  for await (const line of lines) {
    if (isPolicy(line) && (await hasPolicy(transport))) note(`warning: ${blame(line, POLICY_KEPT)}`);
    else if (isPolicy(line) || line.event.time != null) yield line;
    else yield withTime(line, time);
  }
}

export async function* warningIfUntimed(
  batches: AsyncIterable<Batch>,
  transport: Transport,
): AsyncGenerator<Batch> {
  // If the node is in trouble, the first write says so. Until then, the store counts as not empty.
  const answer = await transport.json({ method: 'GET', path: '/v1/empty' }, isObject).catch(() => undefined);
  let isDue = answer?.empty !== true;
  for await (const batch of batches) {
    const untimed = isDue && !batch.isPolicy && batch.lines.find(({ event }) => event.time == null);
    if (untimed) {
      note(`warning: ${blame(untimed, UNTIMED)}`);
      isDue = false;
    }
    yield batch;
  }
}

function withTime(line: Line, time: string): Line {
  const event = { ...line.event, time };
  return { ...line, event, text: JSON.stringify(event) };
}

async function hasPolicy(transport: Transport): Promise<boolean> {
  const { roles } = await transport.json({ method: 'GET', path: '/v1/policy' }, isObject);
  return !isObject(roles) || Object.keys(roles).length > 0;
}
