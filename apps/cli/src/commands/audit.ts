import { type Command, Option } from 'commander';
import type { AuditEntry, AuditQuery } from '#client';
import { clientOf } from '../connection.js';
import { table } from '../output.js';
import { type LogFlags, printLog } from '../print-log.js';
import { count, remoteCommand, timeOrAgo } from '../remote-command.js';
import { follow } from './audit-follow.js';

interface AuditFlags
  extends LogFlags, Pick<AuditQuery, 'principal' | 'actor' | 'run' | 'resource' | 'since' | 'until'> {
  allowed?: true;
  denied?: true;
  follow?: true;
  cursor?: string;
}

const SELECTING = [
  'principal',
  'actor',
  'run',
  'resource',
  'allowed',
  'denied',
  'since',
  'until',
  'limit',
  'all',
];
const HEADING = ['TIME', 'PRINCIPAL', 'ACTORS', 'RUN', 'VERB', 'RESOURCE', 'REASON', 'REVISION', 'ID'];

export function addAudit(program: Command): void {
  remoteCommand(program, 'audit', {
    summary: 'list recorded decisions, newest first; --json prints one a line',
    examples: [
      'audit --denied --since 1h',
      'audit --actor assistant --principal u_read',
      'audit --all --json',
      'audit --follow --json',
    ],
  })
    .option('--principal <id>', 'made for this principal')
    .option('--actor <id>', 'with this agent anywhere in the chain')
    .option('--run <id>', 'of this run')
    .option('--resource <id>', 'on this very resource')
    .addOption(new Option('--allowed', 'only allows').conflicts('denied'))
    .option('--denied', 'only denials')
    .option('--since <time>', 'at or after an RFC 3339 time, or a duration ago', timeOrAgo)
    .option('--until <time>', 'before an RFC 3339 time, or a duration ago', timeOrAgo)
    .option('--limit <count>', 'how many to list', count, 50)
    .addOption(new Option('--all', 'list every one').conflicts('limit'))
    .addOption(
      new Option('--follow', 'print all decisions and changes, oldest first, and wait for more').conflicts(
        SELECTING,
      ),
    )
    .option('--cursor <cursor>', 'with --follow, start after the item that has this cursor')
    .action((flags: AuditFlags) => (flags.follow ? follow(flags) : list(flags)));
}

async function list(flags: AuditFlags): Promise<void> {
  if (flags.cursor !== undefined) throw new Error('--cursor needs --follow');
  const { principal, actor, run, resource, since, until } = flags;
  const filters = {
    principal,
    actor,
    run,
    resource,
    since,
    until,
    allowed: flags.denied ? false : flags.allowed,
  };
  const sayso = clientOf(flags);
  await printLog(flags, {
    read: (paging) => sayso.audit({ ...filters, ...paging }),
    tableOf,
    whenEmpty: () => 'no entries',
  });
}

/** Each page has a heading of its own, as its columns are as wide as its own entries. */
function tableOf(entries: readonly AuditEntry[]): string[] {
  const rows = entries.map(({ time, principal, actor, priorActors, run, verb, resource, ...decision }) => [
    ...[time, principal, [actor ?? '-', ...priorActors].join(' < '), run ?? '-', verb, resource ?? '-'],
    decision.reason,
    decision.feedBypassed ? `${decision.revision}, feed bypassed` : decision.revision,
    decision.id,
    decision.approval?.id ?? '',
  ]);
  const heading = entries.some(({ approval }) => approval) ? [...HEADING, 'APPROVAL'] : HEADING;
  return rows.length > 0 ? table([heading, ...rows]) : [];
}
