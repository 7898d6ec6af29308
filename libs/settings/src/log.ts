import { type Logger, pino } from 'pino';
import type { Settings } from './settings.js';

/** JSON lines on standard output, or readable ones if that is a terminal. */
export async function createLog({ logLevel }: Settings): Promise<Logger> {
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
