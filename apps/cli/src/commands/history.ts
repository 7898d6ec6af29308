import { type Command, Option } from 'commander';
import type { HistoryItem, HistoryPage, HistoryQuery } from '#client';
import { clientOf } from '../connection.js';
import { note, print, table } from '../output.js';
import { count, remoteCommand, type RemoteFlags, timeOrAgo } from '../remote-command.js';
import { authorOf, changeOf } from '../terms.js';

interface HistoryFlags extends RemoteFlags, Omit<HistoryQuery, 'key' | 'cursor'> {
  keyId?: string;
  limit: number;
  all?: true;
}

const PAGE = 1000;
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
  const wanted = flags.all ? Infinity : flags.limit;
  const sayso = clientOf(flags);
  let listed = 0;
  let page: HistoryPage | undefined;
  do {
    page = await sayso.history({ ...filters, limit: Math.min(wanted - listed, PAGE), cursor: page?.cursor });
    await print(flags.json ? page.items.map((item) => JSON.stringify(item)) : tableOf(page.items));
    listed += page.items.length;
  } while (page.cursor !== undefined && listed < wanted);
  if (listed === 0) note(`no changes; history goes back to ${page.earliest}`);
  if (page.cursor !== undefined) note('there are more: raise --limit, or add --all');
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
