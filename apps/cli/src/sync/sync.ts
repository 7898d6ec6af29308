import { chunksOf, type SyncReceipt } from '#api';
import { messageOf } from '#api/errors';
import { isObject, type Transport } from '#client/http';
import { counted } from '../output.js';
import { heldPagesOf } from '../transfer/held.js';
import { blame, type Line, type Position, span } from '../transfer/line.js';
import { Progress } from '../transfer/progress.js';
import { Difference, type Step } from './difference.js';
import { type Statement, statementIn } from './statements.js';

export interface Outcome {
  readonly action:
    | Step['action']
    | Exclude<SyncReceipt['results'][number]['outcome'], 'applied' | 'unchanged'>
    | 'withheld'
    | 'kept';
  readonly statement: Statement;
}

export type Counts = Record<Outcome['action'] | 'unchanged', number>;

// No statement is over 20 KiB.
const STEPS_PER_REQUEST = 800;
const LINES_PER_PROGRESS = 100;

/** Makes one source's facts equal to its listing: `compare` the two, then `send` the difference. */
export class Sync {
  readonly counts: Counts = {
    add: 0,
    change: 0,
    remove: 0,
    unchanged: 0,
    superseded: 0,
    foreign: 0,
    withheld: 0,
    kept: 0,
  };
  private readonly difference = new Difference();
  private readonly progress = new Progress();
  private headers: Line['headers'];
  /** The revision at which the comparison began. */
  private comparedWith: string | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly source: string,
    private readonly asOf: string,
  ) {}

  /** All of it, before anything is changed: to take a broken listing for a short one would remove the rest. */
  async compare(lines: AsyncIterable<Line>): Promise<{ held: number; removals: number }> {
    // The service lists its facts while the file is read. A fault in the file is told first.
    const reading = new AbortController();
    const holding = this.readHeld(reading.signal);
    holding.catch(() => undefined);
    await this.read(lines).catch((error: unknown) => {
      reading.abort();
      throw error;
    });
    const held = await holding;
    const { unchanged, newer, removals, contradiction } = this.difference.compare(this.asOf);
    if (contradiction) {
      const at = (number: number): Position => ({ number, headers: this.headers });
      throw new Error(blame(at(contradiction.line), `it contradicts ${span([at(contradiction.earlier)])}`));
    }
    Object.assign(this.counts, { unchanged, superseded: newer });
    return { held, removals };
  }

  /** Yields what became of each batch of steps, or in a dry run what would. */
  async *send(dryRun: boolean): AsyncGenerator<Outcome[]> {
    const { headers } = this;
    let sent = 0;
    for (const steps of chunksOf(this.difference.steps(), STEPS_PER_REQUEST)) {
      const events = steps.map(({ text }) => JSON.parse(text) as Statement);
      const { results } = await this.post(events, { dryRun });
      yield results.flatMap(({ outcome, warning, withheld }, index) => {
        const { action: intended, line } = steps[index] as Step;
        const isKept = withheld && intended === 'remove';
        if (warning && !isKept)
          this.progress.warn(line === null ? warning : blame({ number: line, headers }, warning));
        const action = isKept ? 'kept' : withheld ? 'withheld' : outcome === 'applied' ? intended : outcome;
        this.counts[action]++;
        return action === 'unchanged' ? [] : [{ action, statement: events[index] as Statement }];
      });
      if (!dryRun) this.progress.show(`sent ${counted((sent += steps.length), 'change')}…`);
    }
    if (!dryRun) await this.post([], { completes: this.comparedWith });
  }

  finish(): void {
    this.progress.finish();
  }

  private async read(lines: AsyncIterable<Line>): Promise<void> {
    for await (const line of lines) {
      this.headers = line.headers;
      try {
        this.difference.list(statementIn(line.event, this.source), line.number);
      } catch (cause) {
        throw new Error(blame(line, messageOf(cause)), { cause });
      }
      if (line.number % LINES_PER_PROGRESS === 0) this.progress.show(`read to ${span([line])}…`);
    }
  }

  /** Resolves with the number of the source's facts. */
  private async readHeld(signal: AbortSignal): Promise<number> {
    let held = 0;
    // A listing that is out of date is refused here.
    await this.post([], { dryRun: true });
    for await (const { revision, items } of heldPagesOf(this.transport, this.source)) {
      if (signal.aborted) break;
      this.comparedWith ??= revision;
      for (const fact of items) this.difference.hold(fact, held++);
      this.progress.show(`fetched ${counted(held, 'fact')}…`);
    }
    return held;
  }

  private post(
    events: readonly Statement[],
    more: { dryRun?: boolean; completes?: string },
  ): Promise<SyncReceipt> {
    const { source, asOf } = this;
    return this.transport.json(
      { method: 'POST', path: '/v1/sync', body: JSON.stringify({ source, asOf, events, ...more }) },
      (answer): answer is SyncReceipt =>
        isObject(answer) && Array.isArray(answer.results) && answer.results.length === events.length,
    );
  }
}
