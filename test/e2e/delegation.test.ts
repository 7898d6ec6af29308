import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import { Sayso } from '#client';
import { SqlStore } from '#store';
import type { Transport } from '../../libs/client/src/http/transport.js';
import { entryAt } from '../../libs/store/test/audit-contract.js';
import { apiOf, eventually } from '../support/api.js';
import { grant, read } from '../support/grants.js';
import { grpcOf } from '../support/grpc.js';
import { startNode } from '../support/node.js';
import { TRANSPORTS } from '../support/transports.js';

const folder = mkdtempSync(join(tmpdir(), 'sayso-audit-'));
const nodes: { kill(): Promise<unknown> }[] = [];
afterAll(async () => {
  await Promise.all(nodes.map((node) => node.release()));
  rmSync(folder, { recursive: true });
});

const containing = (text: string) => expect.stringContaining(text);
const intent = (more = {}) => ({
  principal: 'u_read',
  verb: 'documents:read',
  delegation: { actor: 'assistant', scopes: ['documents:read'], issuedAt: '2021-01-01T00:00:00Z', ...more },
});
const delegated = (more = {}, resource = 'ws') => ({ ...intent(more), resource });

async function start(name: string, env = {}) {
  const node = await startNode({ env: { SAYSO_DATA_DIR: join(folder, name), ...env } });
  nodes.push(node);
  const api = apiOf(node);
  await api.applyPolicy();
  await api.send(grant('u_read'));
  return { ...node, ...api };
}

/** Behind the node's back. */
function inFileOf<Result>({ dataDir }, use: (database: Sqlite.Database) => Result) {
  const database = new Sqlite(join(dataDir, 'sayso.db'));
  try {
    return use(database);
  } finally {
    database.close();
  }
}
const storedOf = (node, run: string) =>
  inFileOf(node, (database) => database.prepare('select count(*) from audit where run = ?').pluck().get(run));

describe('a node with the default settings', () => {
  let node;

  beforeAll(async () => {
    node = await start('default');
    await node.send(
      { type: 'principal.suspended', data: { principal: 'rogue' } },
      { type: 'run.stopped', data: { run: 'stopped' } },
      { type: 'sessions.revoked', time: '2020-01-01T00:00:00Z', data: { principal: 'u_read' } },
    );
  });

  describe.each(TRANSPORTS)('over $name', ({ name, connect, refusal }) => {
    let sayso: Transport;
    beforeAll(() => void (sayso = connect(node)));
    afterAll(() => sayso.close());

    it.each([
      [{ priorActors: ['planner'], run: 'other', spend: 'call-1' }, 'granted'],
      [{ scopes: ['', '\n', 'x'.repeat(600), 'documents:read'] }, 'granted'],
      [{ scopes: [] }, 'scope_missing'],
      [{ scopes: ['*', 'documents', 'Documents:read', 'documents:read documents:write'] }, 'scope_missing'],
      [{ actor: 'rogue' }, 'actor_suspended'],
      [{ priorActors: ['planner', 'rogue'] }, 'actor_suspended'],
      [{ run: 'stopped' }, 'run_stopped'],
      [{ issuedAt: '2020-01-01T01:00:00+01:00' }, 'session_revoked'],
      [{ issuedAt: '2020-01-01T00:00:00.000001Z' }, 'granted'],
      [{ issuedAt: new Date(Date.now() + 120_000).toISOString() }, 'granted'],
    ])('judges delegation %# the same alone, in a batch and without a resource', async (more, reason) => {
      const answers = [
        await sayso.check(delegated(more)),
        (await sayso.batch([delegated(more)])).results[0],
        await sayso.checkDelegation(intent(more)),
      ];
      expect(answers).toMatchObject(Array(3).fill({ allowed: reason === 'granted', reason }));
    });

    it('refuses a delegation without issuedAt after a sign-out, and names the field', async () => {
      const [check, more] = [delegated({ issuedAt: undefined }), intent({ issuedAt: undefined })];
      const answers = [
        await sayso.check(check),
        (await sayso.batch([check])).results[0],
        await sayso.checkDelegation(more),
      ];
      expect(answers).toMatchObject(
        Array(3).fill({ reason: 'session_revoked', message: containing('issuedAt is missing') }),
      );
      expect((await node.request('POST /v1/list/resources', more)).body.detail).toContain(
        'issuedAt is missing',
      );
    });

    it('leaves out the grants of group * if told to', async () => {
      await node.send({ type: 'role.granted', data: { group: '*', role: 'viewer', resource: 'lobby' } });
      const ask = async (excludeEveryone) =>
        (await sayso.check({ ...read('guest', 'lobby'), excludeEveryone })).allowed;
      expect([await ask(false), await ask(true)]).toEqual([true, false]);
    });

    it('lets no scope stand in for a grant', async () => {
      expect(await sayso.check(delegated({}, 'vault'))).toMatchObject({ reason: 'originator_not_entitled' });
    });

    it.each([
      [intent({ actor: '' }), 'delegation.actor'],
      [intent({ run: '' }), 'delegation.run: must be 1 to 512'],
      [intent({ priorActors: Array(17).fill('a') }), 'delegation.priorActors: must hold at most 16'],
      [intent({ scopes: Array(1001).fill('a') }), 'delegation.scopes: must hold at most 1000'],
      [intent({ issuedAt: 'noon' }), 'delegation.issuedAt: "noon" is not an RFC 3339 time'],
      [intent({ issuedAt: '2999-01-01T00:00:00Z' }), 'over 5 minutes in the future'],
      [{ ...intent(), delegation: undefined }, 'delegation: is required'],
    ])('refuses bad delegation %#', async (check, detail) => {
      await expect(sayso.checkDelegation(check)).rejects.toMatchObject(
        refusal('invalid_request', containing(detail)),
      );
    });

    it('records delegated decisions, but no plain one and no recheck that allows', async () => {
      const principal = `${name} &+%/é`;
      const { revision } = await sayso.send(grant(principal));
      const ask = (resource: string, more = {}) => ({
        ...delegated({ priorActors: ['planner'], run: name }, resource),
        principal,
        ...more,
      });
      const since = new Date().toISOString();
      await sayso.check(ask('ws'));
      await sayso.check(read(principal));
      await sayso.check(ask('ws', { recheck: true }));
      await sayso.batch([read(principal), ask('ws', { recheck: true }), ask('vault', { recheck: true })]);
      await sayso.checkDelegation({ ...intent(), principal, recheck: true });
      await sayso.checkDelegation({ ...intent(), principal });

      const entry = {
        ...{ time: expect.any(String), principal, actor: 'assistant', priorActors: ['planner'], run: name },
        ...{ verb: 'documents:read', resource: 'ws', allowed: true, reason: 'granted', revision },
        id: expect.any(String),
        basis: { issuedAt: '2021-01-01T00:00:00.000000Z', scopes: ['documents:read'] },
      };
      const items = [
        { ...entry, priorActors: [], run: null, resource: null },
        { ...entry, resource: 'vault', allowed: false, reason: 'originator_not_entitled' },
        entry,
      ];
      expect(await sayso.audit({ principal, since })).toEqual({ items });
      expect(await sayso.audit({ principal, until: since })).toEqual({ items: [] });
      expect(await sayso.audit({ run: name, allowed: false })).toEqual({ items: [items[1]] });
      const query = { principal, actor: 'planner', limit: 1 };
      const { cursor } = await sayso.audit(query);
      expect(await sayso.audit({ ...query, cursor })).toEqual({ items: [entry] });
    });

    it.each([
      [{ limit: 0 }, 'limit: must be a whole number from 1 to 1000'],
      [{ limit: 1001 }, 'limit: must be'],
      [{ principal: '' }, 'principal: must be 1 to 512'],
      [{ since: 'today' }, 'since: "today" is not an RFC 3339 time'],
      [{ cursor: 'x' }, 'cursor: must be the cursor of an earlier page'],
    ])('refuses the audit query %j', async (query, detail) => {
      await expect(sayso.audit(query)).rejects.toMatchObject(refusal('invalid_request', containing(detail)));
    });
  });

  it("takes a JWT's seconds as issuedAt, and refuses milliseconds", async () => {
    const ask = async (issuedAt: number) =>
      (await node.request('POST /v1/check', delegated({ issuedAt }))).body;
    const revokedAt = Date.UTC(2020, 0, 1) / 1000;
    expect(await ask(revokedAt)).toMatchObject({ reason: 'session_revoked' });
    expect(await ask(revokedAt + 0.5)).toMatchObject({ reason: 'granted' });
    expect(await ask(revokedAt * 1000)).toMatchObject({
      status: 400,
      detail: containing('not milliseconds'),
    });
  });

  it('refuses a misspelt field of a delegation or a query, which could be the one that mattered', async () => {
    expect((await node.request('POST /v1/check', delegated({ runId: 'stopped' }))).body.detail).toMatch(
      /"runId"/,
    );
    expect((await node.request('GET /v1/audit?user=u_read')).body.detail).toMatch(/"user"/);
    expect((await node.request('GET /v1/audit?allowed=no')).body.detail).toBe(
      'allowed: must be true or false',
    );
  });

  it('judges and records a check on a stream, and the client reads it', async () => {
    const grpc = grpcOf(node);
    const { answer } = await grpc.call('CheckStream', { check: delegated({ actor: 'rogue', run: 'a&b=c' }) });
    grpc.close();
    const sayso = new Sayso({ url: node.url, key: node.adminKey });
    const page = await sayso.audit({ run: 'a&b=c', since: new Date(0), allowed: false, cursor: undefined });
    expect([answer, ...page.items]).toMatchObject(Array(2).fill({ reason: 'actor_suspended' }));
  });

  it('writes an entry though nobody reads the log, and makes no revision for it', async () => {
    const { revision } = await node.ok('POST /v1/check', delegated({ run: 'unread' }));
    await eventually(() => expect(storedOf(node, 'unread')).toBe(1));
    expect(await node.ok('POST /v1/check', read('u_read'))).toMatchObject({ revision });
  });

  it('on SIGTERM writes the entry of a request that it answers while stopping', async () => {
    const headers = { authorization: `Bearer ${node.adminKey}`, expect: '100-continue' };
    const unfinished = request(`${node.url}/v1/check`, { method: 'POST', headers });
    await once(unfinished, 'continue');
    const stopping = node.stop();
    await eventually(() => expect(node.request('GET /healthz')).rejects.toThrow('fetch failed'));
    const [response] = await once(unfinished.end(JSON.stringify(delegated({ run: 'last' }))), 'response');
    expect(await json(response)).toMatchObject({ allowed: true });
    expect(await stopping).toBe(0);
    expect(storedOf(node, 'last')).toBe(1);
  });
});

describe('a node of its own', () => {
  const refuseEntries = (node) =>
    inFileOf(node, (database) =>
      database.exec(
        "create trigger no_room before insert on audit begin select raise(abort, 'no room'); end",
      ),
    );

  it.concurrent(
    "gives an agent's allow only once its entry is committed, so that kill -9 loses none",
    async () => {
      const node = await start('durable', {});
      refuseEntries(node);
      const checks = [delegated({ run: 'refused' })];
      const { principal, verb, delegation } = checks[0]!;
      for (const [line, body] of [
        ['POST /v1/check', checks[0]],
        ['POST /v1/check/batch', { checks }],
        ['POST /v1/check/delegation', { principal, verb, delegation }],
        ['POST /v1/list/resources', { principal, verb, delegation }],
      ] as const) {
        expect((await node.request(line, body)).body).toMatchObject({ code: 'audit_unavailable' });
      }
      inFileOf(node, (database) => database.exec('drop trigger no_room'));

      await Promise.all(
        Array.from({ length: 20 }, () => node.ok('POST /v1/check', delegated({ run: 'killed' }))),
      );
      await node.kill();
      expect([storedOf(node, 'killed'), storedOf(node, 'refused')]).toEqual([20, 0]);
    },
  );

  it.concurrent(
    'that buffers all decisions answers nothing unrecorded while the store refuses entries',
    async () => {
      const node = await start('all', {
        SAYSO_AUDIT: 'all',
        SAYSO_AUDIT_BUFFERED: 'true',
        SAYSO_AUDIT_BUFFER_MB: '0.1',
      });
      const fill = (run: string) =>
        node.ok('POST /v1/check/batch', { checks: Array(1000).fill(delegated({ run })) });
      const audit = async () => (await node.ok('GET /v1/status')).audit;

      await node.ok('POST /v1/check', read('u_read'));
      expect((await node.ok('GET /v1/audit')).items).toMatchObject([
        { actor: null, priorActors: [], run: null },
      ]);

      refuseEntries(node);
      await node.ok('POST /v1/check', delegated({ run: 'held' }));
      expect((await node.request('GET /v1/audit')).status).toBe(503);
      expect(await audit()).toEqual({ state: 'failing', pending: 1, problem: containing('no room') });
      await fill('held');
      expect((await node.request('POST /v1/check', delegated({ run: 'held' }))).body).toMatchObject({
        status: 503,
        code: 'audit_unavailable',
        detail: containing('no room'),
      });
      expect(await node.ok('POST /v1/check', { ...delegated(), recheck: true })).toMatchObject({
        allowed: true,
      });
      expect(await audit()).toMatchObject({ state: 'full' });
      expect(await node.metric('sayso_audit_pending')).toBe(1001);
      expect(await node.metric('sayso_audit_refusals_total')).toBe(1);
      expect(await node.metric('sayso_audit_failures_total')).toBeGreaterThan(0);

      inFileOf(node, (database) => database.exec('drop trigger no_room'));
      await eventually(async () => expect(await audit()).toEqual({ state: 'ok', pending: 0 }));
      expect(storedOf(node, 'held')).toBe(1001);

      refuseEntries(node);
      await fill('logged');
      await node.stop();
      expect(node.log.find(({ count }) => count)).toMatchObject({ level: 'error', count: 1000 });
      expect(node.log.filter(({ entry }) => entry?.run === 'logged')).toHaveLength(1000);
    },
  );

  it.concurrent(
    'with SAYSO_AUDIT=none records nothing, and still prunes what is past retention',
    async () => {
      const daysAgo = (days: number) => entryAt(Date.now() - days * 86_400_000, { run: `${days}d` });
      const store = await SqlStore.open({ dataDir: join(folder, 'none') });
      await store.appendAudit([daysAgo(91), daysAgo(89)]);
      await store.close();

      const node = await start('none', { SAYSO_AUDIT: 'none' });
      await node.ok('POST /v1/check', delegated());
      await eventually(async () =>
        expect((await node.ok('GET /v1/audit')).items).toMatchObject([{ run: '89d' }]),
      );
    },
  );
});
