import type { JsonObject, Transport } from '#client/http';
import { counted, printable } from '../output.js';
import { EXPORT_COLUMNS, LISTING_COLUMNS } from './csv/columns.js';
import { factsHeldBy } from './held.js';
import { jsonLinesOf } from './json-lines.js';
import { Progress } from './progress.js';

const CHUNK_LENGTH = 64 * 1024;

/** Streams one export: the whole store, or one source's listing. */
export class Exporter {
  /** So far, without the policy. */
  events = 0;

  constructor(
    private readonly transport: Transport,
    private readonly source: string | undefined,
  ) {}

  async *jsonLines(): AsyncGenerator<string> {
    let chunk = '';
    for await (const event of this.withProgress()) {
      chunk += `${printable(JSON.stringify(event))}\n`;
      if (chunk.length < CHUNK_LENGTH) continue;
      yield chunk;
      chunk = '';
    }
    yield chunk;
  }

  async *csv(): AsyncGenerator<string> {
    const { csvOf } = await import('./csv/write.js');
    yield* csvOf(this.withProgress(), this.source === undefined ? EXPORT_COLUMNS : LISTING_COLUMNS);
  }

  private async *withProgress(): AsyncGenerator<JsonObject> {
    const progress = new Progress();
    try {
      for await (const event of this.source === undefined ? this.everything() : this.listing(this.source)) {
        if (event.type !== 'policy.applied') this.events++;
        yield event;
        progress.show(`exported ${counted(this.events, 'event')}…`);
      }
    } finally {
      progress.finish();
    }
  }

  private async *everything(): AsyncGenerator<JsonObject> {
    const chunks = this.transport.stream({ method: 'GET', path: '/v1/export', accept: 'application/jsonl' });
    for await (const { event } of jsonLinesOf(endingWithItsLine(chunks), Infinity)) yield event;
  }

  private async *listing(source: string): AsyncGenerator<JsonObject> {
    for await (const { type, data } of factsHeldBy(this.transport, source)) {
      // A listing has no way to state the parent of a resource that has no type, and a sync leaves it alone.
      if (type !== 'workspace.migrated') yield { type, data };
    }
  }
}

/** A proxy that ends bodies by closing the connection hides a cut from HTTP. */
async function* endingWithItsLine(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let last: Uint8Array | undefined;
  for await (last of chunks) yield last;
  if (last?.at(-1) !== 0x0a) throw new Error('the stream ended in the middle of a line');
}
