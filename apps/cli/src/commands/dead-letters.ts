import type { Command } from 'commander';
import type { DeadLetterItem, DeadLetterPage } from '#api';
import type { Provenance, Receipt } from '#client';
import { segment } from '#client/http';
import { request } from '../connection.js';
import { note, report } from '../output.js';
import { changeCommand, remoteCommand, type RemoteFlags } from '../remote-command.js';

interface ListFlags extends RemoteFlags {
  limit?: string;
  cursor?: string;
}

const PATH = '/v1/dead-letters';
const SHOWN_BYTES = 300;

export function addDeadLetters(program: Command): void {
  const letters = program.command('dead-letters').description('deal with Kafka records that were refused');

  remoteCommand(letters, 'list', {
    summary: 'list refused records, oldest first, and whose checks each holds',
    examples: ['dead-letters list', 'dead-letters list --limit 100 --json'],
  })
    .option('--limit <count>', 'how many to list, up to 100 (default 20)')
    .option('--cursor <cursor>', 'go on from where an earlier list ended')
    .action(list);

  changeCommand(letters, 'retry <id>', {
    summary: "read a record again with the node's present mapper, and apply it",
    examples: ['dead-letters retry "$id"'],
  }).action(retry);

  changeCommand(letters, 'drop <id>', {
    summary: 'give a record up for good, and end its hold',
    examples: ['dead-letters drop "$id"'],
  }).action(drop);
}

async function list(flags: ListFlags): Promise<void> {
  const query = new URLSearchParams();
  if (flags.limit !== undefined) query.set('limit', flags.limit);
  if (flags.cursor !== undefined) query.set('cursor', flags.cursor);
  const page = await request<DeadLetterPage>(
    flags,
    { method: 'GET', path: `${PATH}?${query.toString()}` },
    'items',
  );
  report(flags, page, page.items.length > 0 ? page.items.flatMap(describe) : ['no dead letters']);
  if (page.cursor !== undefined) note(`there are more: add --cursor ${page.cursor}`);
}

function describe({
  id,
  refusedAt,
  reason,
  holds,
  topic,
  partition,
  offset,
  value,
}: DeadLetterItem): string[] {
  const bytes = Buffer.from(value ?? '', 'base64');
  const rest = bytes.length > SHOWN_BYTES ? `… (${bytes.length} bytes; --json has all)` : '';
  return [
    id,
    `  record   ${topic}, partition ${partition}, offset ${offset}`,
    `  refused  ${refusedAt}`,
    `  reason   ${reason}`,
    `  holds    ${holds === 'anyone' ? 'every agent' : holds.join(', ') || 'nobody'}`,
    `  value    ${bytes.toString('utf8', 0, SHOWN_BYTES)}${rest}`,
  ];
}

async function retry(id: string, flags: RemoteFlags): Promise<void> {
  const call = { method: 'POST', path: `${PATH}/${segment(id)}/retry` } as const;
  const receipt = await request<Receipt>(flags, call, 'results');
  for (const { warning } of receipt.results) if (warning) note(`warning: ${warning}`);
  const outcomes = receipt.results.map(({ outcome }) => outcome).join(', ') || 'no events';
  report(flags, receipt, [`retried ${id}: ${outcomes} (revision ${receipt.revision})`]);
}

async function drop(id: string, flags: RemoteFlags): Promise<void> {
  const call = { method: 'DELETE', path: `${PATH}/${segment(id)}` } as const;
  const answer = await request<Provenance>(flags, call, 'revision');
  report(flags, answer, [`dropped ${id} (revision ${answer.revision})`]);
}
