// Has a release fill a store of each kind, and keeps them with what it answered, for `upgrade.test.ts`.
// Usage, with the test servers running: node test/compatibility/record-stores.js RELEASE/apps/cli/dist/main.js
import { spawn } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createDatabase, createTopic, testServers } from '../servers/index.js';
import { runProgram } from '../servers/programs.js';
import { apiOf, eventually } from '../support/api.js';
import { kafkaClients } from '../support/kafka.js';
import { cleanEnvironment, launchNode } from '../support/node.js';
import { membersOf, scimOf } from '../support/scim.js';

const POLICY = {
  roles: {
    viewer: { verbs: ['read'] },
    editor: {
      includes: ['viewer'],
      verbs: ['write', { verb: 'delete', when: 'resource.properties.owner == principal.id' }],
    },
    admin: { includes: ['editor'], verbs: ['invite'] },
  },
  budgets: [{ verbs: ['invite'], max: 1, per: '30d' }],
};

const place = (resource, parent, more) => [
  'resource.upserted',
  { resource, type: 'folder', parent, ...more },
];
const grant = (principal, role, resource, more) => ['role.granted', { principal, role, resource, ...more }];

/** They leave a fact of every kind. */
const EVENTS = [
  ...[place('acme', null), place('globex', null), place('ws', 'acme'), place('old', 'acme')],
  ...[place('vault', 'ws', { inherit: false }), place('doc', 'ws', { properties: { owner: 'bo' } })],
  ['resource.deleted', { resource: 'old' }],
  ['role.defined', { role: 'reviewer', verbs: ['read', 'write'], under: 'globex' }],
  ['role.defined', { role: 'retired', verbs: ['read'] }],
  ...[
    grant('ann', 'admin', '*'),
    grant('bo', 'admin', 'ws'),
    grant('cy', 'viewer', 'ws'),
    grant('di', 'editor', 'ws'),
  ],
  ...[grant('ed', 'reviewer', 'globex'), grant('flo', 'retired', 'ws'), grant('gus', 'viewer', 'ws')],
  ...[grant('hal', 'viewer', 'vault'), grant('zoë', 'viewer', 'acme', { expiresAt: '2999-01-01T00:00:00Z' })],
  grant('flo', 'viewer', 'ws', { expiresAt: '2024-06-01T00:00:00Z' }),
  ['role.granted', { group: 'staff', role: 'viewer', resource: 'ws' }],
  ['role.granted', { group: 'Pushed', role: 'editor', resource: 'ws' }],
  ['member.added', { group: 'staff', subgroup: 'interns' }],
  ...['ivy', 'jo', 'kim'].map((principal) => ['member.added', { group: 'interns', principal }]),
  ['member.removed', { group: 'interns', principal: 'jo' }],
  ['role.changed', { principal: 'bo', role: 'editor', resource: 'ws' }],
  ['role.revoked', { principal: 'cy', role: 'viewer', resource: 'ws' }],
  ['role.deleted', { role: 'retired' }],
  ['access.revoked', { principal: 'di', resource: 'acme' }],
  ['workspace.migrated', { workspace: 'ws', to: 'globex' }],
  ['resource.deleted', { resource: 'old' }],
  ['grants.revoked', { resource: 'vault' }],
  ['access.blocked', { principal: 'ivy', resource: 'doc' }],
  ['principal.upserted', { principal: 'bo', properties: { level: 3 } }],
  ['principal.suspended', { principal: 'gus', hold: 'legal' }],
  ['principal.deleted', { principal: 'kim' }],
  ['sessions.revoked', { principal: 'ed' }],
  ['run.stopped', { run: 'halted' }],
].map(([type, data], index) => {
  return { type, data, source: 'hr', id: `${index}`, time: new Date(Date.UTC(2024, 0, 1, 0, index)) };
});

const agent = (principal, verb, more) => ({
  ...{ principal, verb, resource: 'ws' },
  delegation: { actor: 'assistant', scopes: [verb], issuedAt: '2023-01-01T00:00:00Z', ...more },
});

const CHECKS = [
  'ann',
  'bo',
  'cy',
  'di',
  'ed',
  'flo',
  'gus',
  'hal',
  'ivy',
  'jo',
  'kim',
  'zoë',
  'pushed',
  'inactive',
  'fed',
]
  .flatMap((principal) =>
    ['read', 'write', 'delete'].flatMap((verb) =>
      ['acme', 'ws', 'vault', 'doc', 'old'].map((resource) => ({ principal, verb, resource })),
    ),
  )
  .concat(agent('ed', 'read'), agent('ann', 'read', { run: 'halted' }));

function startRelease(env) {
  return launchNode(env, (settings) =>
    spawn(process.execPath, [process.argv[2], 'serve'], { env: { ...cleanEnvironment(), ...settings } }),
  );
}

async function fill(api, node) {
  await api.applyPolicy(POLICY);
  for (const event of EVENTS) await api.send(event);
  const keys = {};
  for (const name of ['check', 'write', 'revoked']) {
    const { id, key } = await api.ok('POST /v1/keys', { name, scopes: [name === 'write' ? name : 'check'] });
    if (name === 'revoked') await api.ok(`DELETE /v1/keys/${id}`);
    keys[name] = key;
  }
  const scim = scimOf(node);
  const users = [
    await scim.user({ externalId: 'pushed' }),
    await scim.user({ externalId: 'inactive', active: false }),
  ];
  await scim.group({ displayName: 'Pushed', members: membersOf(...users) });
  await scim.delete(await scim.user({ externalId: 'leaver' }));
  for (const spend of ['first', 'second'])
    await api.ok('POST /v1/check', agent('ann', 'invite', { spend, run: 'spending' }));
  await api.ok('POST /v1/approvals', { principal: 'bo', actor: 'assistant', verb: 'invite', count: 2 });
  return keys;
}

async function record(env) {
  const { kafkaBrokers } = testServers();
  const topic = await createTopic();
  const fed = await startRelease({
    ...env,
    SAYSO_KAFKA_BROKERS: kafkaBrokers.join(),
    SAYSO_KAFKA_TOPICS: topic,
  });
  const keys = await fill(apiOf(fed), fed);
  const kafka = kafkaClients(kafkaBrokers);
  const values = [
    'revoke ann',
    JSON.stringify({ type: 'role.granted', data: grant('fed', 'viewer', 'ws')[1] }),
  ];
  await (await kafka.producer()).send({ topic, messages: values.map((value) => ({ value })) });
  await kafka.close();
  await eventually(() => apiOf(fed).check('fed', 'read', 'ws', { waitForFeed: true }));
  await fed.stop();

  const node = await startRelease(env);
  const api = apiOf(node);
  await api.ok(`DELETE /v1/feed/topics/${topic}`);
  const { results } = await api.ok('POST /v1/check/batch', { checks: CHECKS });
  const pages = {};
  for (const path of ['/v1/audit?run=spending', '/v1/dead-letters', '/v1/policy'])
    pages[path] = await api.ok(`GET ${path}`);
  const directory = {
    Users: await scimOf(node).ok('GET /Users'),
    Groups: await scimOf(node).ok('GET /Groups'),
  };
  const exported = await (
    await fetch(`${node.url}/v1/export`, { headers: { authorization: `Bearer ${node.adminKey}` } })
  ).text();
  await node.stop();
  return { keys, results, pages, directory, exported };
}

const dataDir = await mkdtemp(join(tmpdir(), 'sayso-release-'));
const database = await createDatabase();
const shared = { SAYSO_PUBLIC_URL: 'https://sayso.example' };
const sqlite = await record({ ...shared, SAYSO_DATA_DIR: dataDir });
sqlite.file = await readFile(join(dataDir, 'sayso.db'), 'base64');
const postgres = await record({ ...shared, SAYSO_DATABASE_URL: database.url });
const dump = await runProgram('pg_dump', ['--inserts', '--no-owner', '--no-privileges', database.url]);
// Without comments, and the commands that only psql reads.
postgres.file = dump.replaceAll(/^(--|\\).*\n/gm, '');
await Promise.all([database.drop(), rm(dataDir, { recursive: true })]);

const stores = JSON.stringify({ checks: CHECKS, sqlite, postgres });
await writeFile(new URL('released/stores.json.gz', import.meta.url), gzipSync(stores));
