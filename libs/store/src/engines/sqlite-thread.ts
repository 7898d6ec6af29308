import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

export interface Statement {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

export interface ThreadOptions {
  readonly file: string;
  readonly busyTimeoutMs: number;
}

// By way of `dist`, since a thread runs only built code, even where this file is run from its source.
const PROGRAM = new URL('../../dist/engines/sqlite-thread-main.js', import.meta.url);

/** A connection on a thread of its own, where a transaction and its sync to disk hold up no check. */
export class SqliteThread {
  private worker: Worker | undefined;

  constructor(private readonly options: ThreadOptions) {}

  /** One call at a time. */
  async commit(statements: readonly Statement[]): Promise<void> {
    const worker = (this.worker ??= new Worker(PROGRAM, { workerData: this.options, execArgv: [] }));
    worker.postMessage(statements.map(({ sql, parameters }) => ({ sql, parameters })));
    try {
      await once(worker, 'message');
    } catch (error) {
      this.worker = undefined; // A failure ends the thread.
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.worker?.terminate();
  }
}
