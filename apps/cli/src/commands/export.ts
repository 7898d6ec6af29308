import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { messageOf } from '#api/errors';
import { transportOf } from '../connection.js';
import { counted, note, report } from '../output.js';
import { remoteCommand, type RemoteFlags } from '../remote-command.js';
import { writeAtomically } from '../transfer/atomic-file.js';
import { Exporter } from '../transfer/exporter.js';
import { type FormatFlags, isCsv, withFormat } from '../transfer/formats.js';

interface ExportFlags extends RemoteFlags, FormatFlags {
  source?: string;
}

export function addExport(program: Command): void {
  const command = remoteCommand(program, 'export [file]', {
    summary: 'write the policy and every fact as JSON Lines or CSV, to a file or standard output',
    examples: ['export backup.jsonl', 'export | gzip > backup.jsonl.gz', 'export --source hr access.csv'],
  }).option('--source <name>', "only that source's facts in force, as a listing for sync");
  withFormat(command).action(async (file: string | undefined, flags: ExportFlags) => {
    const exporter = new Exporter(transportOf(flags), flags.source);
    const text = isCsv(file ?? '-', flags) ? exporter.csv() : exporter.jsonLines();
    const summary = (): string =>
      `exported ${flags.source === undefined ? 'the policy and ' : ''}${counted(exporter.events, 'event')}`;
    if (file === undefined || file === '-') {
      await pipeline(text, process.stdout, { end: false }).catch((cause: unknown) => {
        throw new Error(`the export is incomplete: ${messageOf(cause)}`, { cause });
      });
      note(summary());
      return;
    }
    await writeAtomically(file, text).catch((cause: unknown) => {
      throw new Error(`${file} was not written: ${messageOf(cause)}`, { cause });
    });
    report(flags, { file, events: exporter.events }, [`${summary()} to ${file}`]);
  });
}
