import {
  type CloudEvent,
  compilePolicy,
  MemoryStore,
  NO_POLICY,
  parseEvents,
  parsePolicy,
  stampOf,
} from '#core';
import { announcementOf, type Receipt, receiptOf } from '../ingest/receipt.js';

const HEARTBEAT_MS = 1000;

/** The facts, and the log of what changed them. */
export class MemoryChanges {
  readonly store = new MemoryStore(compilePolicy(NO_POLICY));
  private readonly log: CloudEvent[][] = [];
  private readonly watchers = new Set<() => void>();

  constructor(private readonly now: () => number) {}

  get revision(): string {
    return String(this.log.length);
  }

  async send(input: unknown): Promise<Receipt> {
    const now = stampOf(this.now());
    const events = parseEvents(input, now);
    const applications = await this.store.apply(events, { via: 'request', now }, Array.isArray(input));
    this.append(applications.flatMap((each) => (each?.outcome === 'applied' ? announcementOf(each) : [])));
    return receiptOf(
      this.log.length,
      applications.map((each) => each ?? { outcome: 'duplicate', warnings: [] }),
    );
  }

  async replacePolicy(text: string): Promise<{ revision: string }> {
    await this.store.replacePolicy(parsePolicy(text), stampOf(this.now()));
    this.append([{ specversion: '1.0', type: 'policy.applied', data: this.store.policy.document }]);
    return { revision: this.revision };
  }

  watch(since: string | null, signal: AbortSignal): Response {
    let seen = since === null ? this.log.length : Number(since);
    const start = (stream: ReadableStreamDefaultController<Uint8Array>): void => {
      const send = (name: string, data: object): void =>
        stream.enqueue(
          Buffer.from(`event: ${name}\ndata: ${JSON.stringify({ revision: String(seen), ...data })}\n\n`),
        );
      const catchUp = (): void => {
        while (seen < this.log.length) send('change', { events: this.log[seen++] });
      };
      const beat = (): void => send('heartbeat', { feedCurrent: true });
      catchUp();
      beat();
      const heart = setInterval(beat, HEARTBEAT_MS).unref();
      this.watchers.add(catchUp);
      signal.addEventListener('abort', () => {
        clearInterval(heart);
        this.watchers.delete(catchUp);
        stream.error(signal.reason);
      });
    };
    return new Response(new ReadableStream({ start }), { headers: { 'content-type': 'text/event-stream' } });
  }

  private append(events: CloudEvent[]): void {
    if (events.length === 0) return;
    this.log.push(events);
    for (const catchUp of this.watchers) catchUp();
  }
}
