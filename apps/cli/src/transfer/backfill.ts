/** What keeps an old file from undoing what has happened since it was written. */
import { randomUUID } from 'node:crypto';
import { isObject, type JsonObject, type Transport } from '#client/http';
import { note } from '../output.js';
import { blame, type Line } from './line.js';

export interface BackfillFlags {
  asOf?: string;
  revive?: true;
}

export const POLICY_KEPT =
  "the store's policy differs from the file's, may be newer, and is kept. To replace it, pass --revive";

/** Marks each line as what it is: an export's, an event with its own time, or a row of this import. */
export async function* backfilled(
  lines: AsyncIterable<Line> | Iterable<Line>,
  { asOf, revive }: BackfillFlags,
  transport: Transport,
): AsyncGenerator<Line> {
  const importid = revive ? undefined : randomUUID();
  let isExport = false;
  let hadPolicy: Promise<JsonObject | undefined> | undefined;
  for await (const line of lines) {
    const { type, time, data } = line.event;
    if (type === 'policy.applied') {
      isExport = true;
      // A policy has no time to lose by, so it goes only into a store that had none.
      const stored = revive ? undefined : await (hadPolicy ??= policyIn(transport));
      if (stored && JSON.stringify(stored) !== JSON.stringify(data))
        note(`warning: ${blame(line, POLICY_KEPT)}`);
      else yield line;
    } else if (time == null) {
      yield withAttributes(line, { time: asOf, importid });
    } else {
      yield isExport && !line.event.restored ? withAttributes(line, { restored: true }) : line;
    }
  }
}

function withAttributes(line: Line, attributes: JsonObject): Line {
  const event = { ...line.event, ...attributes };
  return { ...line, event, text: JSON.stringify(event) };
}

/** Undefined if the store has none. */
export async function policyIn(transport: Transport): Promise<JsonObject | undefined> {
  const policy = await transport.json({ method: 'GET', path: '/v1/policy' }, isObject);
  return Object.values(policy).every((part) => Object.keys(part ?? {}).length === 0) ? undefined : policy;
}
