/** The program of `inThread`. */
import { parentPort, workerData } from 'node:worker_threads';
import { SaysoError } from '#api';
import { POLICY_JOBS, type PolicyJob } from '#engine';
import type { Outcome } from './in-thread.js';

function outcomeOf({ job, text }: { job: PolicyJob; text: string }): Outcome {
  try {
    return POLICY_JOBS[job](text);
  } catch (error) {
    if (error instanceof SaysoError) return { code: error.code, message: error.message };
    throw error;
  }
}

parentPort?.postMessage(outcomeOf(workerData as Parameters<typeof outcomeOf>[0]));
