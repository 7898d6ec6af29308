import type { Line } from './line.js';

/** What goes in one request: a policy, or some events. */
export interface Batch {
  readonly isPolicy: boolean;
  readonly lines: readonly Line[];
}

// Well within the server's limits. Writes are serial, so a revocation may have to wait for a batch.
const BATCH_EVENTS = 1000;
const BATCH_BYTES = 4 * 2 ** 20;

/** Keeps the order of the lines. */
export async function* batchesOf(input: AsyncIterable<Line>): AsyncGenerator<Batch> {
  let lines: Line[] = [];
  let bytes = 0;
  for await (const line of input) {
    const isPolicy = line.event.type === 'policy.applied';
    if (isPolicy && lines.length > 0) yield take();
    lines.push(line);
    bytes += Buffer.byteLength(line.text);
    if (isPolicy || lines.length === BATCH_EVENTS || bytes >= BATCH_BYTES) yield take(isPolicy);
  }
  if (lines.length > 0) yield take();

  function take(isPolicy = false): Batch {
    const batch = { isPolicy, lines };
    lines = [];
    bytes = 0;
    return batch;
  }
}
