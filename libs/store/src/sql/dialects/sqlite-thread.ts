import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface Outcome {
  readonly failure?: string;
}

export interface ThreadOptions {
  readonly file: string;
  readonly busyTimeoutMs: number;
}

// By way of `dist`, since a thread runs only built code, even where this file is run from its source.
const PROGRAM = new URL('../../../dist/sql/dialects/sqlite-thread-main.js', import.meta.url);

/** A connection on a thread of its own, where a transaction and its sync to disk hold up no check. */
export class SqliteThread {
  private worker: Worker | undefined;

  constructor(private readonly options: ThreadOptions) {}

  /** One call at a time. */
  async commit(statements: readonly Statement[]): Promise<void> {
    const worker = (this.worker ??= this.start());
    worker.postMessage(statements.map(({ sql, parameters }) => ({ sql, parameters })));
    const [{ failure }] = (await once(worker, 'message')) as [Outcome];
    if (failure !== undefined) throw new Error(failure);
  }

  async close(): Promise<void> {
    await this.worker?.terminate();
  }

  private start(): Worker {
    const worker = new Worker(PROGRAM, { workerData: this.options, execArgv: [] });
    // The commit in progress fails with the error, and the next starts another thread.
    return worker.on('error', () => (this.worker = undefined));
  }
}
