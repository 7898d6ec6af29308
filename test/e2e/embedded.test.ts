import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { RefusedError, Sayso, UnavailableError } from '#client';
import { Harness } from '../../libs/client/src/agent/index.js';
import { Guard } from '../../libs/client/src/guard/index.js';
import { createTestKit } from '../../libs/client/dist/esm/testing/index.js';
import { openSayso } from '../../libs/embedded/src/embedded.js';
import { settingsOf } from '../../libs/embedded/src/settings.js';
import { apiOf, POLICY } from '../support/api.js';
import { grant, read, revoke } from '../support/grants.js';
import { startNode } from '../support/node.js';

let dataDir, node, api, sayso;

beforeAll(async () => {
  dataDir = await mkdtemp(join(tmpdir(), 'sayso-embedded-'));
  sayso = await openSayso({ dataDir, by: 'the program' });
  await sayso.setPolicy(POLICY);
  node = await startNode({ env: { SAYSO_DATA_DIR: dataDir } });
  api = apiOf(node);
});
afterAll(async () => {
  await Promise.all([node.release(), sayso.close()]);
  await rm(dataDir, { recursive: true });
});

it("reflects a node's write at once, and the node reflects its own", async () => {
  for (const [event, allowed] of [
    [grant, true],
    [revoke, false],
  ] as const) {
    await api.send(event('u_read'));
    expect(await sayso.has('u_read', 'documents:read', 'ws')).toBe(allowed);
    await sayso.send(event('u_other'));
    expect(await api.ok('POST /v1/check', read('u_other'))).toMatchObject({ allowed });
  }
  expect((await sayso.history({ principal: 'u_other' })).items[0]).toMatchObject({
    key: 'embedded',
    by: 'the program',
  });
});

it("answers and refuses as the node's client does", async () => {
  const { revision } = await sayso.send([
    grant('u_read'),
    { type: 'resource.upserted', data: { resource: 'ws', type: 'workspace' } },
  ]);
  const delegation = { actor: 'assistant', scopes: ['documents:read'], issuedAt: new Date(0) };
  const calls = [
    (client) => client.has('u_read', 'documents:read', ''),
    (client) => client.has('u_read', 'documents:read', undefined),
    (client) => client.has('u_read', 'documents:read', 'ws', { delegation }),
    (client) => client.has('u_read', 'documents:read', 'ws', { atRevision: revision }),
    (client) => client.check({ ...read('u_read'), atRevision: revision }),
    (client) => client.check({ ...read('u_read'), context: { n: NaN } }),
    (client) => client.check(read('u_read'), { waitForFed: true }),
    (client) => client.check(read('u_read'), { signal: AbortSignal.abort(new Error('given up')) }),
    (client) => client.check(read('nobody'), { timeoutMs: 5000 }),
    (client) => client.checkBatch([read('u_read'), read('')]),
    (client) => client.checkDelegation({ principal: 'u_read', verb: 'documents:write', delegation }),
    (client) => client.snapshot('u_read'),
    (client) => client.explain(read('u_read')),
    (client) => client.listResources({ principal: 'u_read', verb: 'documents:read' }),
    (client) => client.preview({ events: [revoke('u_read')] }),
    (client) => client.send(grant('u_read', 'ws', 'misspelt')),
  ];
  const outcomeOf = (client, call) =>
    call(client).then(JSON.stringify, (error) => [
      error instanceof RefusedError,
      error.code,
      error.status,
      error.index,
      error.message,
    ]);
  const remote = new Sayso({ url: node.url, key: node.adminKey });
  for (const call of calls) expect(await outcomeOf(sayso, call)).toEqual(await outcomeOf(remote, call));
});

it('gives each of many checks in flight its own answer, or its own refusal', async () => {
  await sayso.send(grant('u_read'));
  const principals = Array.from({ length: 600 }, (_, index) => ['u_read', 'nobody', ''][index % 3]);
  const answers = principals.map((principal) =>
    sayso.has(principal, 'documents:read', 'ws').catch(({ code }) => code),
  );
  expect(await Promise.all(answers)).toEqual(
    principals.map((_, index) => [true, false, 'invalid_request'][index % 3]),
  );
});

it('is accepted by a guard and a harness, whose running call ends when a node revokes', async () => {
  const kit = await createTestKit({ policy: POLICY });
  await sayso.send(grant('u_agent'));
  const guard = new Guard({ ...kit.guardOptions, sayso });
  const token = await kit.tokenFor('u_agent', { actor: 'assistant', scopes: ['documents:read'] });
  const caller = await guard.authenticate({ headers: { authorization: `Bearer ${token}` } });
  const authorize = () => guard.require(caller, { verb: 'documents:read', resource: 'ws' });
  await authorize();

  const harness = new Harness({ sayso, actor: 'assistant' });
  const tool = harness.tool({
    requires: () => ({ verb: 'documents:read', resource: 'ws' }),
    async execute(_, { signal }) {
      await api.send(revoke('u_agent'));
      if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
      signal.throwIfAborted();
    },
  });
  expect(await harness.run({ principal: 'u_agent' }).call(tool, {})).toMatchObject({
    denied: true,
    interrupted: true,
  });
  await expect(authorize()).rejects.toMatchObject({ status: 403 });
});

it('answers nothing once it is closed', async () => {
  const other = await openSayso({ dataDir });
  await other.close();
  await expect(other.has('u_read', 'documents:read', 'ws')).rejects.toBeInstanceOf(UnavailableError);
});

it('needs a store, takes no setting of a server, and neither prunes nor consumes unless told', () => {
  expect(() => settingsOf({}, {})).toThrow('databaseUrl or dataDir: is required');
  for (const name of ['httpPort', 'databaseURL'])
    expect(() => settingsOf({ dataDir, [name]: '1' }, {})).toThrow(`${name}: is not a setting`);
  const environment = { SAYSO_DATABASE_URL: 'postgres://host/sayso', SAYSO_CHANGE_RETENTION: '1h' };
  expect(settingsOf({ kafkaBrokers: ['a:1', 'b:1'] }, environment)).toMatchObject({
    ...{ databaseUrl: 'postgres://host/sayso', kafkaBrokers: ['a:1', 'b:1'], kafkaConsume: false },
    ...{ changeRetention: 3_600_000, auditRetention: 36_500 * 86_400_000 },
  });
  expect(settingsOf({ dataDir }, environment).databaseUrl).toBeUndefined();
});
