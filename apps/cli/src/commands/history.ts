import { type Command, Option } from 'commander';
import type { HistoryItem, HistoryQuery } from '#client';
import { clientOf } from '../connection.js';
import { table } from '../output.js';
import { type LogFlags, printLog } from '../print-log.js';
import { count, remoteCommand, timeOrAgo } from '../remote-command.js';
import { authorOf, changeOf } from '../terms.js';

interface HistoryFlags extends LogFlags, Omit<HistoryQuery, 'key' | 'cursor' | 'limit'> {
  keyId?: string;
}

const HEADING = ['COMMITTED', 'REVISION', 'CHANGE', 'WHO'];

export function addHistory(program: Command): void {
  remoteCommand(program, 'history', {
    summary: 'list who changed what, newest first; --json prints one a line',
    examples: [
      'history --principal u_read',
      'history --under ws_finance --since 7d',
      'history --type policy.applied',
    ],
  })
    .option('--principal <id>', 'that name this person or agent')
    .option('--group <id>', 'that name this group')
    .option('--under <resource>', 'on this resource, or on one that is or was below it')
    .option('--by <person>', 'that their sender put down to this person')
    .option('--key-id <id>', 'made with this key')
    .option('--type <type>', 'of this type, such as role.granted or key.created')
    .option('--since <time>', 'at or after an RFC 3339 time, or a duration ago', timeOrAgo)
    .option('--until <time>', 'before an RFC 3339 time, or a duration ago', timeOrAgo)
    .option('--limit <count>', 'how many to list', count, 50)
    .addOption(new Option('--all', 'list every one').conflicts('limit'))
    .action(list);
}

async function list(flags: HistoryFlags): Promise<void> {
  const { principal, group, under, by, keyId: key, type, since, until } = flags;
  const filters = { principal, group, under, by, key, type, since, until };
  const sayso = clientOf(flags);
  await printLog(flags, {
    read: (paging) => sayso.history({ ...filters, ...paging }),
    tableOf,
    whenEmpty: ({ earliest }) => `no changes; history goes back to ${earliest}`,
  });
}

function tableOf(items: readonly HistoryItem[]): string[] {
  const rows = items.map((item) => [
    item.committedAt,
    item.revision,
    changeOf(item),
    authorOf(item).join(', '),
  ]);
  return rows.length > 0 ? table([HEADING, ...rows]) : [];
}
