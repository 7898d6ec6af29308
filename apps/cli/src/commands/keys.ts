import type { Command } from 'commander';
import type { KeyItem } from '#api';
import type { Provenance } from '#client';
import { segment } from '#client/http';
import { request } from '../connection.js';
import { note, report, table } from '../output.js';
import { changeCommand, count, duration, remoteCommand, type RemoteFlags } from '../remote-command.js';

interface CreateFlags extends RemoteFlags {
  scope: string[];
  eventType?: string[];
  under?: string;
  idPrefix?: string;
  reuseIdPrefix?: true;
  rateLimit?: number;
  expires?: string;
}

const path = '/v1/keys';

const collect = (list: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...list.split(',').map((item) => item.trim()),
];

/** Whatever starts like a date is left for the server to judge. */
const timeOrHence = (text: string): string =>
  /^\d{4}-/.test(text) ? text : new Date(Date.now() + duration(text)).toISOString();

export function addKeys(program: Command): void {
  const keys = program.command('keys').description('create, list or revoke API keys');

  changeCommand(keys, 'create <name>', {
    summary: 'create a key and print its secret, which is never shown again',
    examples: [
      'keys create workspace-service --scope check',
      'keys create offboarding --scope write --event-type principal.suspended,role.revoked',
      'keys create acme --scope check,write --under org_acme --id-prefix acme/',
      'keys create acme-directory --scope write --id-prefix acme/',
    ],
  })
    .requiredOption('--scope <scope,...>', 'check, audit, write, approve or admin', collect)
    .option('--event-type <type,...>', 'the only events that a write key may send', collect)
    .option('--under <resource>', 'confine it to this resource and those below it')
    .option(
      '--id-prefix <prefix>',
      "goes before each id from its SCIM directory or Okta hook, or starts its tenant's ids",
    )
    .option('--reuse-id-prefix', 'take over the directory of revoked keys that had this prefix')
    .option('--rate-limit <count>', 'the most requests a second that each node takes from it', count)
    .option('--expires <time>', 'an RFC 3339 time, or a duration from now', timeOrHence)
    .action(create);

  remoteCommand(keys, 'list', {
    summary: 'list the keys that are not revoked',
    examples: ['keys list'],
  }).action(list);

  changeCommand(keys, 'revoke <id>', {
    summary: 'revoke a key, at once and on every node',
    examples: ['keys revoke key_3f9c2a71d04be856'],
  }).action(revoke);
}

async function create(name: string, flags: CreateFlags): Promise<void> {
  const body = JSON.stringify({
    name,
    scopes: flags.scope,
    eventTypes: flags.eventType,
    under: flags.under,
    idPrefix: flags.idPrefix,
    reuseIdPrefix: flags.reuseIdPrefix,
    rateLimit: flags.rateLimit,
    expiresAt: flags.expires,
  });
  const created = await request<KeyItem & { key: string }>(flags, { method: 'POST', path, body }, 'key');
  // The secret is all of the output, so that a script can capture it.
  note(`created ${created.id}; its secret is not shown again`);
  report(flags, created, [created.key]);
}

async function list(flags: RemoteFlags): Promise<void> {
  const answer = await request<{ items: KeyItem[] }>(flags, { method: 'GET', path }, 'items');
  const rows = answer.items.map(
    ({ id, name, scopes, eventTypes, under, idPrefix, rateLimit, createdAt, expiresAt, lastUsedAt }) => [
      id,
      name,
      scopes.join(','),
      createdAt,
      eventTypes?.join(',') ?? '',
      idPrefix ?? '',
      rateLimit === undefined ? '' : `${rateLimit}/s`,
      expiresAt ?? '',
      lastUsedAt ?? '',
      under ?? '',
    ],
  );
  const header = [
    'ID',
    'NAME',
    'SCOPES',
    'CREATED',
    'ONLY EVENTS',
    'ID PREFIX',
    'RATE LIMIT',
    'EXPIRES',
    'LAST USED',
    'UNDER',
  ];
  report(flags, answer, rows.length > 0 ? table([header, ...rows]) : ['no keys']);
}

async function revoke(id: string, flags: RemoteFlags): Promise<void> {
  const call = { method: 'DELETE', path: `${path}/${segment(id)}` } as const;
  const answer = await request<Provenance>(flags, call, 'revision');
  report(flags, answer, [`revoked ${id} (revision ${answer.revision})`]);
}
