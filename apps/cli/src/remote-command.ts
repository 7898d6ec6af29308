import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '#api/errors';
import type { Freshness, Moment } from '#client';
import { DEFAULT_URL } from '#client/http';
import { parseDuration, SETTINGS } from '#settings/table';
import type { ConnectionFlags } from './connection.js';
import type { OutputFlags } from './output.js';

export interface RemoteFlags extends ConnectionFlags, OutputFlags {}

export interface ReadFlags extends RemoteFlags {
  waitForFeed?: boolean;
  /** In milliseconds. */
  maxStale?: number;
}

export interface QuestionFlags extends ReadFlags, Moment {}

export interface Help {
  readonly summary: string;
  /** Command lines, without the leading `sayso`. */
  readonly examples: readonly string[];
}

const DEFAULT_TIMEOUT = '30s';

/** Adds a command that calls a running node, with the options that all such commands take. */
export function remoteCommand(parent: Command, usage: string, help: Help): Command {
  return parent
    .command(usage)
    .description(help.summary)
    .addHelpText('after', examples(...help.examples))
    .option('--json', 'print the result as JSON')
    .optionsGroup('Connection:')
    .option('--url <url>', `the node (SAYSO_URL, default ${DEFAULT_URL})`)
    .option('--key <key>', 'an API key; SAYSO_KEY keeps it out of the process list')
    .option('--data-dir <folder>', `where admin.key is (SAYSO_DATA_DIR, default ${SETTINGS.dataDir.default})`)
    .addOption(
      new Option('--timeout <duration>', 'how long to wait for each answer')
        .argParser(duration)
        .default(duration(DEFAULT_TIMEOUT), DEFAULT_TIMEOUT),
    )
    .optionsGroup('Options:');
}

/** As `remoteCommand`, for one that reads entitlements. */
export function readCommand(parent: Command, usage: string, help: Help): Command {
  return remoteCommand(parent, usage, help)
    .option('--wait-for-feed', 'also reflect all that Kafka has acknowledged')
    .option('--no-wait-for-feed', 'do not, even if the node would by default')
    .option('--max-stale <duration>', 'accept an answer proven fresh this long ago', duration);
}

/** As `readCommand`, for one that may ask about the past. */
export function questionCommand(parent: Command, usage: string, help: Help): Command {
  return readCommand(parent, usage, help)
    .option('--at <time>', 'answer as of an RFC 3339 time, or a duration ago', timeOrAgo)
    .addOption(new Option('--at-revision <revision>', 'answer as of this revision').conflicts('at'));
}

/** As `remoteCommand`, for one that changes something. */
export function changeCommand(parent: Command, usage: string, help: Help): Command {
  return remoteCommand(parent, usage, help)
    .option('--by <person>', 'for history: who makes the change')
    .option('--reason <text>', 'for history: why');
}

export function momentOf({ at, atRevision }: Moment): Moment {
  return { at, atRevision };
}

export function freshnessOf({ waitForFeed, maxStale }: ReadFlags): Freshness {
  return { waitForFeed, maxStaleMs: maxStale };
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  sayso ${line}`).join('\n')}`;
}

/** Reads an option's value, into milliseconds. */
export function duration(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(`It ${messageOf(error)}.`);
  }
}

/** Whatever starts like a date is left for the server to judge. */
export function timeOrAgo(text: string): string {
  return /^\d{4}-/.test(text) ? text : new Date(Math.max(Date.now() - duration(text), 0)).toISOString();
}

export function pastTime(text: string): string {
  if (text === 'now') return new Date().toISOString();
  if (/^\d{4}-.*(Z|[+-]\d\d:\d\d)$/i.test(text) && Date.parse(text) <= Date.now() + 60_000) return text;
  throw new InvalidArgumentError('It must be "now" or a past RFC 3339 time, such as 2027-01-31T02:00:00Z.');
}

export function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above 0.');
}
