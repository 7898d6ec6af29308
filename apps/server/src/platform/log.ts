import type { LoggerService } from '@nestjs/common';
import { type Logger, pino } from 'pino';
import type { Settings } from '../settings/settings.js';

export type Log = Logger;

/** Injects the Log. */
export const LOG = Symbol('log');

/** JSON lines on standard output, or readable ones if that is a terminal. */
export async function createLog({ logLevel }: Settings): Promise<Log> {
  const options = {
    level: logLevel,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
  };
  if (!process.stdout.isTTY) return pino(options, process.stdout);
  const { build: pretty } = await import('pino-pretty');
  return pino(options, pretty({ singleLine: true, sync: true }));
}

/** Resolves once the lines so far have left the process. An exit would cut off those that wait for a pipe. */
export function logWritten(): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write('', resolve));
}

/** Nest's own messages are about its wiring, and its start-up errors are thrown as well. */
export function nestLogger(log: Log): LoggerService {
  const debug = (message: unknown): void => log.debug(message);
  return { log: debug, warn: debug, error: debug };
}

/** Logs a condition when it begins or changes and when it ends, not each time that it is met. */
export class Condition {
  private current: string | undefined;

  constructor(
    private readonly log: Log,
    private readonly messages: { readonly began: string; readonly ended: string },
  ) {}

  get problem(): string | undefined {
    return this.current;
  }

  set(problem: string | undefined): void {
    // Offsets and ports change from one try to the next, while the trouble stays the same.
    const isNews = problem?.replace(/\d+/g, '') !== this.current?.replace(/\d+/g, '');
    this.current = problem;
    if (!isNews) return;
    if (problem === undefined) this.log.info(this.messages.ended);
    else this.log.warn({ problem }, this.messages.began);
  }
}
