// The stores and their answers come from the last release. See test/compatibility/record-stores.js.
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { SqlStore } from '#store';
import { cliOf } from '../../apps/cli/test/cli.js';
import { createDatabase, runSql } from '../servers/database.js';
import { apiOf } from '../support/api.js';
import { afterTest, scratchFolder } from '../support/feed.js';
import { scimOf } from '../support/scim.js';
import { startNode } from '../support/node.js';

const { checks, ...released } = JSON.parse(
  gunzipSync(readFileSync('test/compatibility/released/stores.json.gz')).toString(),
);

const TABLES = [
  ...['facts', 'resources', 'changes', 'seen_events', 'dead_letters', 'audit', 'audit_actors'],
  ...['scim_records', 'scim_terms', 'scim_members', 'scim_leavers', 'budget_accounts', 'budget_spends'],
];

const PLACES = {
  async sqlite(file: string) {
    const dataDir = await scratchFolder();
    await writeFile(join(dataDir, 'sayso.db'), file, 'base64');
    const database = new Sqlite(join(dataDir, 'sayso.db'));
    afterTest(() => database.close());
    const query = async (text: string) => database.prepare(text).all();
    return { location: { dataDir }, env: { SAYSO_DATA_DIR: dataDir }, query };
  },
  async postgres(file: string) {
    const { url, drop } = await createDatabase();
    afterTest(drop);
    await runSql(url, file);
    const client = new pg.Client(url);
    await client.connect();
    afterTest(() => client.end());
    const query = async (text: string) => (await client.query(text)).rows;
    return { location: { databaseUrl: url }, env: { SAYSO_DATABASE_URL: url }, query };
  },
};

async function start(env = {}) {
  const node = await startNode({
    env: {
      ...env,
      SAYSO_PUBLIC_URL: 'https://sayso.example',
      SAYSO_AUDIT_RETENTION: '36500d',
    },
  });
  afterTest(node.release);
  return { ...node, ...apiOf(node) };
}

describe.each(['sqlite', 'postgres'] as const)('a %s store of the last release', (kind) => {
  const { file, keys, results, pages, directory, exported } = released[kind];

  it('keeps every row, and answers as it did', async () => {
    const { location, env, query } = await PLACES[kind](file);
    // Keys gain a scope, and a definition its place as a qualifier.
    const rowsOf = async (table: string) =>
      (await query(`select * from ${table} ${table === 'facts' ? "where kind <> 'apiKey'" : ''}`)).map(
        (row) => (row.kind === 'definition' ? { ...row, qualifier: '' } : row),
      );
    const [{ revision, token, era, feed, ...lock }] = await rowsOf('head');
    const before: object[][] = [];
    for (const table of TABLES) before.push(await rowsOf(table));
    expect(await query('select distinct kind from facts')).toHaveLength(20);
    await (await SqlStore.open(location)).close();
    expect(await rowsOf('head')).toMatchObject([lock]);
    expect(await rowsOf('heads')).toEqual([{ revision, token, era, feed }]);
    for (const [index, table] of TABLES.entries()) {
      expect(before[index]).not.toEqual([]);
      expect(await rowsOf(table)).toEqual(
        expect.arrayContaining(before[index]!.map((row) => expect.objectContaining(row))),
      );
    }

    // So that the unit that was spent is within its window, whenever this runs.
    await query(`update budget_spends set spent_at = ${Date.now()} returning id`);
    await query(`update budget_accounts set touched_at = ${Date.now()} returning id`);
    const node = await start(env);
    expect((await apiOf(node, keys.check).ok('POST /v1/check/batch', { checks })).results).toMatchObject(
      results,
    );
    for (const [path, page] of Object.entries<object>(pages))
      expect(await node.ok(`GET ${path}`)).toMatchObject(page);
    for (const [kinds, page] of Object.entries<object>(directory))
      expect(await scimOf(node).ok(`GET /${kinds}`)).toMatchObject(page);
    const delegation = { actor: 'assistant', scopes: ['invite'], spend: 'third' };
    expect(await node.check('ann', 'invite', 'ws', { delegation })).toMatchObject({
      reason: 'approval_required',
    });

    expect((await node.ok('GET /v1/dead-letters')).items).toMatchObject([{ holds: [] }]);
    const statuses = [keys.check, keys.write, keys.revoked].map(
      async (key) => (await apiOf(node, key).request('GET /v1/audit')).status,
    );
    expect(await Promise.all(statuses)).toEqual([200, 403, 401]);
  });

  it('has a history from the upgrade on', async () => {
    const upgradedAt = Date.now();
    const node = await start((await PLACES[kind](file)).env);
    const { revision, results: answers } = await node.ok('POST /v1/check/batch', { checks });
    const { earliest } = await node.ok('GET /v1/history');
    expect(Date.parse(earliest)).toBeGreaterThanOrEqual(upgradedAt);
    const { items } = await node.ok('GET /v1/audit?limit=1000');
    await node.send({ type: 'principal.deleted', data: { principal: 'ann' } });

    const reasonsAt = async (moment) =>
      (await node.ok('POST /v1/check/batch', { checks, ...moment })).results.map(({ reason }) => reason);
    expect(await reasonsAt({ atRevision: revision })).toEqual(answers.map(({ reason }) => reason));
    expect(await reasonsAt({})).not.toEqual(answers.map(({ reason }) => reason));
    for (const moment of [{ atRevision: '1' }, { at: new Date(upgradedAt - 1) }]) {
      expect((await node.request('POST /v1/check/batch', { checks, ...moment })).body).toMatchObject({
        code: 'revision_gone',
        detail: expect.stringContaining(`history goes back only to ${earliest}`),
      });
    }
    const older = items.filter(({ basis }) => !basis);
    expect(older).not.toEqual([]);
    for (const { id } of older) {
      expect((await node.request(`GET /v1/audit/${id}`)).body).toMatchObject({
        code: 'revision_gone',
        detail: expect.stringMatching(/history goes back only to|from before history was kept/),
      });
    }
  });

  it('lists the agents of its audit log', async () => {
    const node = await start((await PLACES[kind](file)).env);
    const { items } = await node.ok('GET /v1/audit?limit=1000');
    const uses = items.filter(({ actor, allowed }) => actor && allowed);
    expect(uses).not.toEqual([]);
    for (const principal of new Set(items.map((entry) => entry.principal))) {
      const lastUses = uses
        .filter((use) => use.principal === principal)
        .flatMap(({ actor, priorActors, time }) => [actor, ...priorActors].map((agent) => [agent, time]));
      const agents = (await node.ok('POST /v1/list/agents', { principal })).items;
      expect(new Map(agents.map(({ actor, lastUsedAt }) => [actor, lastUsedAt]))).toEqual(
        new Map(lastUses.toReversed()),
      );
    }
  });

  it("gives a customer none of a dropped role's grants, and keeps a confined role to its place", async () => {
    const { env, query } = await PLACES[kind](file);
    await query(
      "update facts set qualifier = 'legacy' where owner = 'principal:ann' and kind = 'grant' returning owner",
    );
    const node = await start(env);
    await node.send(
      { type: 'role.defined', data: { role: 'legacy', verbs: ['read'] } },
      { type: 'role.defined', data: { role: 'reviewer', verbs: [], under: 'acme' } },
    );
    expect([
      (await node.check('ann', 'read', 'ws')).allowed,
      (await node.check('ed', 'write', 'ws')).allowed,
    ]).toEqual([false, true]);
  });

  it("keeps a stored grant to its customer's role when it moves to another's", async () => {
    const { env, query } = await PLACES[kind](file);
    const [{ owner }] = await query(
      "select owner from facts where kind = 'definition' and value like '%under%'",
    );
    const role = owner.slice('role:'.length);
    await query(
      `update facts set qualifier = '${role}', target = 'resource:ws' where owner = 'principal:ann' and kind = 'grant' returning owner`,
    );
    const node = await start(env);
    await node.send(
      { type: 'role.defined', data: { role, verbs: ['read'], under: 'rival' } },
      { type: 'workspace.migrated', data: { workspace: 'ws', to: 'rival' } },
    );
    expect((await node.ok('POST /v1/snapshot', { principal: 'ann' })).grants).toContainEqual({
      role,
      resource: 'ws',
      verbs: [],
    });
  });

  it('has an export that gives the same answers', async () => {
    const node = await start();
    const path = join(await scratchFolder(), 'export.jsonl');
    await writeFile(path, exported);
    expect(await cliOf(node)(['import', path])).toMatchObject({ code: 0 });
    expect((await node.ok('POST /v1/check/batch', { checks })).results).toMatchObject(results);
  });
});
