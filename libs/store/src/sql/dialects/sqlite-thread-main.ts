import { parentPort, workerData } from 'node:worker_threads';
import Sqlite from 'better-sqlite3';
import type { Outcome, Statement, ThreadOptions } from './sqlite-thread.js';

const { file, busyTimeoutMs } = workerData as ThreadOptions;
let connection: Sqlite.Database | undefined;

function connect(): Sqlite.Database {
  const database = new Sqlite(file, { timeout: busyTimeoutMs, fileMustExist: true });
  database.pragma('synchronous = FULL');
  database.pragma('secure_delete = ON');
  return database;
}

function commit(statements: readonly Statement[]): Outcome {
  try {
    const database = (connection ??= connect());
    const transaction = database.transaction(() => {
      for (const { sql, parameters } of statements) database.prepare(sql).run(parameters);
    });
    transaction.immediate();
    return {};
  } catch (error) {
    // The driver's errors lose their message on the way to another thread.
    return { failure: (error as Error).message };
  }
}

parentPort?.on('message', (statements: readonly Statement[]) => parentPort?.postMessage(commit(statements)));
