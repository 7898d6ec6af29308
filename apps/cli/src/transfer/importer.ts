import { messageOf } from '#api/errors';
import { type EventResult, RefusedError, UnavailableError } from '#client';
import { isReceiptFor, isRevised, type Transport } from '#client/http';
import { counted } from '../output.js';
import type { Batch } from './batches.js';
import { blame, type Line, span } from './line.js';
import { Progress } from './progress.js';

export interface Tally extends Record<EventResult['outcome'], number> {
  policies: number;
  events: number;
  warnings: number;
  /** Rows that would have given back what was taken away. */
  withheld: number;
  /** Removals that lost to something newer. */
  accessStands: number;
  /** Of the last write. */
  revision: string;
}

/** Sends batches one at a time, so that a failure can say exactly how far the import got. */
export class Importer {
  readonly #tally: Tally = {
    policies: 0,
    events: 0,
    applied: 0,
    superseded: 0,
    duplicate: 0,
    warnings: 0,
    withheld: 0,
    accessStands: 0,
    revision: '',
  };
  readonly #progress = new Progress();
  #lastApplied: readonly Line[] = [];
  #inFlight: readonly Line[] = [];

  constructor(private readonly transport: Transport) {}

  async run(batches: AsyncIterable<Batch>): Promise<Tally> {
    try {
      for await (const { isPolicy, lines } of batches) {
        this.#inFlight = lines;
        await (isPolicy ? this.#putPolicy(lines) : this.#sendEvents(lines));
        this.#lastApplied = lines.slice(-1);
        this.#progress.show(`imported ${counted(this.#tally.events, 'event')}…`);
      }
    } catch (cause) {
      throw new Error(this.#explain(cause), { cause });
    } finally {
      this.#progress.finish();
    }
    return this.#tally;
  }

  async #putPolicy([line]: readonly Line[]): Promise<void> {
    const body = JSON.stringify(line?.event.data ?? null);
    const { revision } = await this.transport.json({ method: 'PUT', path: '/v1/policy', body }, isRevised);
    this.#tally.policies++;
    this.#tally.revision = revision;
  }

  async #sendEvents(lines: readonly Line[]): Promise<void> {
    const body = `[${lines.map(({ text }) => text).join(',')}]`;
    const call = { method: 'POST', path: '/v1/events', body } as const;
    const { revision, results } = await this.transport.json(call, isReceiptFor(lines.length));
    this.#tally.events += lines.length;
    this.#tally.revision = revision;
    for (const [index, { outcome, warning, withheld, accessStands }] of results.entries()) {
      this.#tally[outcome]++;
      if (accessStands) this.#tally.accessStands++;
      if (withheld) this.#tally.withheld++;
      if (!warning) continue;
      this.#tally.warnings++;
      this.#progress.warn(blame(lines[index] as Line, warning));
    }
  }

  #explain(error: unknown): string {
    const before =
      this.#lastApplied.length > 0 && `Everything up to ${span(this.#lastApplied)} was applied, and`;
    if (error instanceof UnavailableError) {
      const doubt = `${span(this.#inFlight)} may have been`;
      return `${error.message}. ${before ? `${before} ${doubt}` : `Only ${doubt} applied`}.`;
    }
    const applied = before ? `${before} nothing after.` : 'Nothing was applied.';
    if (!(error instanceof RefusedError)) return `${messageOf(error)}. ${applied}`;
    const message = error.message.replace(/^events\[\d+\]: /, '');
    const blamed = this.#inFlight[error.index ?? -1];
    return `${blamed ? blame(blamed, message) : `${span(this.#inFlight)}: ${message}`}. ${applied}`;
  }
}
