import { type Command, Option } from 'commander';
import type { CsvFlags } from './csv/flags.js';
import { chunksOf } from './input.js';
import { jsonLinesOf } from './json-lines.js';
import type { Line } from './line.js';

export interface FormatFlags {
  format?: 'jsonl' | 'csv';
}

export interface InputFlags extends FormatFlags, CsvFlags {}

export function withFormat(command: Command): Command {
  const help = 'by default csv for a file named *.csv or *.tsv, and else jsonl';
  return command.addOption(new Option('--format <format>', help).choices(['jsonl', 'csv']));
}

export function withInputFlags(command: Command): Command {
  return withFormat(command)
    .optionsGroup('CSV:')
    .addOption(new Option('--date-order <order>', 'how to read 01/02/2027').choices(['dmy', 'mdy']))
    .option('--time-zone <zone>', 'of dates and times that name none, by default UTC')
    .option(
      '--ignore-column <name>',
      'a column to pass over; repeat for more',
      (name, earlier?: string[]) => [...(earlier ?? []), name],
    )
    .optionsGroup('Options:');
}

export function isCsv(file: string, { format }: FormatFlags): boolean {
  return format ? format === 'csv' : /\.[ct]sv$/i.test(file);
}

/** The events of a file, or of standard input if its name is "-". */
export async function* linesOf(file: string, flags: InputFlags): AsyncGenerator<Line> {
  if (!isCsv(file, flags)) yield* jsonLinesOf(chunksOf(file));
  else yield* (await import('./csv/read.js')).csvLinesOf(chunksOf(file), flags);
}
