import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { type ErrorCode, SaysoError } from '#api';
import type { InThread } from '#engine';

export type Outcome = string | { readonly code: ErrorCode; readonly message: string };

const PROGRAM = new URL('../dist/policy-thread.js', import.meta.url);

/** A thread for each job: they are rare, and the parser's garbage goes with it. */
export const inThread: InThread = async (job, text) => {
  const thread = new Worker(PROGRAM, { workerData: { job, text }, execArgv: [] });
  const [outcome] = (await once(thread, 'message')) as [Outcome];
  if (typeof outcome === 'string') return outcome;
  throw new SaysoError(outcome.code, outcome.message);
};
