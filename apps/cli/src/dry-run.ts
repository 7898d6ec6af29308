import type { Command } from 'commander';
import type { Proposal, Tally } from '#client';
import { clientOf } from './connection.js';
import { EXIT } from './exit.js';
import { counted, note, report, table } from './output.js';
import { describeProvenance } from './provenance.js';
import { count, type RemoteFlags } from './remote-command.js';

export interface DryRunFlags extends RemoteFlags {
  dryRun?: true;
  sample?: number;
}

export const SAMPLE = [
  '--sample <count>',
  'how many rows of gains and of losses a preview shows, by default 20',
  count,
] as const;

export function withDryRun(command: Command): Command {
  return command
    .option('--dry-run', 'show who would gain and lose what, and change nothing')
    .option(...SAMPLE);
}

/** Whether it is one. Whoever gives --sample alone means a dry run, and must not get the real thing. */
export function isDryRun({ dryRun, sample }: DryRunFlags): boolean {
  if (!dryRun && sample !== undefined) throw new Error('--sample needs --dry-run');
  return dryRun ?? false;
}

export async function printPreview(flags: DryRunFlags, proposal: Proposal): Promise<void> {
  const preview = await clientOf(flags).preview({ ...proposal, limit: flags.sample });
  for (const { warning } of preview.results) if (warning) note(`warning: ${warning}`);
  report(flags, preview, [
    ...describe('gain', preview.gained),
    ...describe('lose', preview.lost),
    `nothing was changed (${describeProvenance(preview)})`,
  ]);
  if (preview.results.some(({ misspelt, accessStands }) => misspelt ?? accessStands))
    process.exitCode = EXIT.failed;
}

function describe(change: 'gain' | 'lose', { total, principals, verbs, sample, complete }: Tally): string[] {
  if (total === 0) return [`nobody would ${change} anything`];
  const rows = sample.map((shift) => [
    shift.principal ?? '(everyone else)',
    shift.resource,
    String(shift.count),
    shift.verbs.join(', '),
  ]);
  const totals = verbs.map((each) => [each.verb, String(each.total)]);
  const details = [
    ...table([['VERB', 'PERMISSIONS'], ...totals]),
    '',
    ...table([['PRINCIPAL', 'ON OR BELOW', 'RESOURCES', 'VERBS'], ...rows]),
    ...(complete ? [] : ['and more: raise --sample']),
    '',
  ];
  const who = sample.some(({ everyone }) => everyone)
    ? `${counted(principals - 1, 'known principal')} and everyone else`
    : counted(principals, 'principal');
  const heading = `${who} would ${change} ${counted(total, 'permission')}:`;
  return [heading, ...details.map((line) => line && `  ${line}`)];
}
