import { chunksOf, type SyncReceipt } from '#api';
import { messageOf } from '#api/errors';
import { isObject, type Transport } from '#client/http';
import { counted } from '../output.js';
import { factsHeldBy } from '../transfer/held.js';
import { blame, type Line, span } from '../transfer/line.js';
import { Progress } from '../transfer/progress.js';
import { Difference, type Step } from './difference.js';
import { removalOf, type Statement, statementIn } from './statements.js';

export interface Outcome {
  readonly action:
    | Step['action']
    | Exclude<SyncReceipt['results'][number]['outcome'], 'applied' | 'unchanged'>
    | 'withheld'
    | 'kept';
  readonly statement: Statement;
}

export type Counts = Record<Outcome['action'] | 'unchanged', number>;

// Writes are serial, so a revocation may have to wait for a batch. No statement is over 20 KiB.
const STEPS_PER_REQUEST = 800;

/** Makes one source's facts equal to its listing: `read` it, `compare` it, then `send` the difference. */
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
  async read(lines: AsyncIterable<Line>): Promise<void> {
    for await (const line of lines) {
      this.headers = line.headers;
      try {
        const rival = this.difference.list(statementIn(line.event, this.source), line.number);
        if (rival !== undefined) throw new Error(`it contradicts ${span([{ ...line, number: rival }])}`);
      } catch (cause) {
        throw new Error(blame(line, messageOf(cause)), { cause });
      }
      this.progress.show(`read to ${span([line])}…`);
    }
  }

  async compare(): Promise<{ held: number; removals: number }> {
    const totals = { held: 0, removals: 0 };
    // A listing that is out of date is refused here, before any work.
    await this.post([], { dryRun: true });
    for await (const fact of factsHeldBy(
      this.transport,
      this.source,
      (revision) => (this.comparedWith ??= revision),
    )) {
      this.progress.show(`compared ${counted(++totals.held, 'fact')}…`);
      const verdict = this.difference.compare(fact);
      if (verdict === 'same') this.counts.unchanged++;
      if (verdict !== 'absent' || this.difference.hasTwinOf(fact)) continue;
      if (Date.parse(fact.time) > Date.parse(this.asOf)) {
        this.counts.superseded++;
      } else {
        this.difference.remove(removalOf(fact));
        totals.removals++;
      }
    }
    return totals;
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
