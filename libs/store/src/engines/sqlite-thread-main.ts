import { parentPort, workerData } from 'node:worker_threads';
import Sqlite from 'better-sqlite3';
import type { Statement, ThreadOptions } from './sqlite-thread.js';

const { file, busyTimeoutMs } = workerData as ThreadOptions;
const database = new Sqlite(file, { timeout: busyTimeoutMs, fileMustExist: true });
database.pragma('synchronous = FULL');

const transaction = database.transaction((statements: readonly Statement[]) => {
  for (const { sql, parameters } of statements) database.prepare(sql).run(parameters);
});

parentPort?.on('message', (statements: readonly Statement[]) => {
  transaction.immediate(statements);
  parentPort?.postMessage('committed');
});
