import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import { Sayso } from '#client';
import { Guard } from '../../libs/client/src/guard/index.js';
import * as prisma from '../../libs/client/src/prisma/index.js';
import { whereOf } from '../../libs/client/src/sql/index.js';
import { POLICY } from '../support/api.js';
import { grpcOf } from '../support/grpc.js';
import { grant, startGuardedWorld } from '../support/guarded.js';
import { event, place } from '../support/relations-world.js';

const verb = 'documents:read';
const roleOn = (when: string) => ({ verbs: [{ verb, when }] });

let [world, sayso] = [];
const filterFor = (principal: string, more = {}) =>
  sayso.listFilter({ principal, verb, type: 'document', ...more });
const clausesFor = async (...asked) => (await filterFor(...asked)).clauses;

beforeAll(async () => {
  world = await startGuardedWorld();
  sayso = new Sayso({ url: world.node.url, key: world.node.adminKey });
  await world.api.applyPolicy({
    roles: {
      ...POLICY.roles,
      junior: roleOn('resource.properties.level < 2.5'),
      matcher: roleOn('context.open || resource.properties.title.matches("^a")'),
    },
    budgets: [{ verbs: ['members:invite'], max: 1, per: '1h' }],
  });
  await world.api.send(
    place('org', 'organization'),
    ...[
      place('dir_a', 'folder', 'org'),
      place('dir_b', 'folder', 'org'),
      place('dir_far', 'folder', 'other'),
    ],
    ...Array.from({ length: 300 }, (_, index) => place(`doc_${index}`, 'document', 'dir_a')),
    ...[grant('ann', 'viewer', 'dir_a'), grant('ann', 'viewer', 'doc_shared'), grant('bo', 'admin', 'org')],
    ...[grant('cy', 'junior', 'dir_b'), grant('di', 'matcher', 'dir_b')],
    event('access.blocked', { principal: 'ann', resource: 'doc_7' }),
    event('access.blocked', { principal: 'ann', resource: 'dir_far' }),
  );
});
afterAll(() => world.stop());

describe('a filter', () => {
  it('names parents, and only the rows that differ from theirs', async () => {
    expect(await clausesFor('ann', { parentTypes: ['folder'] })).toEqual([
      { parents: ['dir_a', 'doc_shared'], exceptIds: ['doc_7'] },
      { ids: ['doc_shared'], exceptParents: ['dir_far'] },
    ]);
    expect(await clausesFor('bo', { under: 'dir_b' })).toEqual([{ parents: ['dir_b'] }]);
    expect(await clausesFor('nobody')).toEqual([]);
  });

  it('keeps out a row that lags behind a move or a deletion, unless it is told that none does', async () => {
    await world.api.send(
      ...[place('dir_c', 'folder'), grant('eve', 'viewer', 'dir_c')],
      ...[place('doc_moved', 'document', 'dir_c'), place('doc_gone', 'document', 'dir_c')],
    );
    await world.api.send(
      place('doc_moved', 'document', 'dir_far'),
      event('resource.deleted', { resource: 'doc_gone' }),
    );
    expect(await clausesFor('eve')).toEqual([{ parents: ['dir_c'], exceptIds: ['doc_gone', 'doc_moved'] }]);
    expect(await clausesFor('eve', { assumeRowsAgree: true })).toEqual([{ parents: ['dir_c'] }]);
  });

  it('refuses a condition that it cannot express, but only where the answer depends on it', async () => {
    await expect(filterFor('di')).rejects.toMatchObject({
      code: 'invalid_request',
      message: expect.stringContaining('title.matches'),
    });
    expect(await clausesFor('di', { context: { open: true } })).toEqual([{ parents: ['dir_b'] }]);
  });

  it.each([{ properties: { resource: { level: 1 } } }, { type: undefined }, { at: '2020-01-01T00:00:00Z' }])(
    'refuses %j',
    (more) => expect(filterFor('ann', more)).rejects.toMatchObject({ code: 'invalid_request' }),
  );

  it('is refused to an agent that has no standing, and is in the audit log either way', async () => {
    const asAgent = (scopes) => filterFor('bo', { delegation: { actor: 'searcher', scopes } });
    await expect(asAgent([])).rejects.toMatchObject({ code: 'scope_missing', status: 403 });
    await asAgent([verb]);
    const { items } = await sayso.audit({ actor: 'searcher' });
    expect(items.map(({ reason, resource }) => [reason, resource])).toEqual([
      ['granted', null],
      ['scope_missing', null],
    ]);
  });

  it('comes over gRPC', async () => {
    const grpc = grpcOf(world.node);
    const { clauses } = await grpc.call('ListFilter', { principal: 'cy', verb, type: 'document' });
    grpc.close();
    const test = { field: 'properties.level', operator: '<', type: 'number', values: [{ numberValue: 2.5 }] };
    expect(clauses).toMatchObject([{ parents: ['dir_b'], when: [{ tests: [test] }] }]);
  });

  it('comes through the guard for its caller, whoever the query names, and counts as one use', async () => {
    const guard = new Guard(world.options);
    const callerOf = async (...token) => guard.authenticate({ headers: await world.headersFor(...token) });
    const query = { verb: 'members:invite', type: 'document', principal: 'bo' };
    expect((await guard.listFilter(await callerOf('cy'), query)).clauses).toEqual([]);
    await expect(guard.listFilter(await callerOf('bo', verb), query)).rejects.toMatchObject({
      code: 'insufficient_scope',
    });
    const caller = await callerOf('bo');
    for (const under of ['dir_a', 'dir_b'])
      expect((await guard.listFilter(caller, { ...query, under })).clauses).toEqual([{ parents: [under] }]);
    await expect(guard.listFilter(await callerOf('bo'), query)).rejects.toMatchObject({
      code: 'approval_required',
    });
  });
});

describe('an adapter', () => {
  const columns = { id: 'id', parent: 'folder' };
  const select = (clauses, given = columns) => {
    const database = new Sqlite(':memory:').exec(
      "create table t as select 7 as id, 'a' as folder union select 8, null",
    );
    const { text, values } = whereOf({ revision: '1', clauses }, given, { dialect: 'sqlite' });
    return database.prepare(`select id from t where ${text} order by id`).pluck().all(values);
  };

  it("turns Sayso's ids into a column's, and passes over those that no row can have", () => {
    const encode = (id) => (id.startsWith('doc_') ? Number(id.slice(4)) : undefined);
    const numbered = { ...columns, id: { column: 'id', encode } };
    expect(select([{ ids: ['doc_8', 'dir_a'] }], numbered)).toEqual([8]);
    expect(select([{ exceptIds: ['doc_8', 'doc_x', 'dir_a'] }], numbered)).toEqual([7]);
    expect(select([{ ids: ['dir_a'] }], numbered)).toEqual([]);
  });

  it('refuses what would widen the filter', async () => {
    const junior = await clausesFor('cy');
    expect(() => select(junior)).toThrow('properties.level: the filter reads it');
    expect(() => select(junior, { ...columns, properties: { level: 'id' } })).toThrow(
      'compares it with a number',
    );
    expect(() => select([{ when: [{ tests: [], unless: [] }] }])).toThrow('"unless"');
    const negated = { field: 'id', operator: 'isNotNull', values: [], negated: true };
    expect(() => select([{ when: [{ tests: [negated] }] }])).toThrow('"negated"');
    expect(() => select([{ exceptOwners: ['ann'] }])).toThrow('"exceptOwners"');
    expect(() => select([{ when: [{ tests: [{ field: 'id', operator: 'like', values: [] }] }] }])).toThrow(
      '"like"',
    );
    expect(() => select([{ exceptIds: ['doc_7'] }], { ...columns, id: 'misspelt' })).toThrow(
      'no such column',
    );
    expect(() => select([], { id: 'id' })).toThrow('parent: the filter reads it');
    expect(() => prisma.whereOf({ revision: '1', clauses: [] }, columns)).toThrow('{ column, nullable }');
  });
});
