import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { MEMBERS_PER_STEP } from '../../apps/server/src/integrations/scim/members.js';
import { createDatabase, runSql } from '../servers/database.js';
import { apiOf } from '../support/api.js';
import { grant, read } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { pathOf, scimOf } from '../support/scim.js';

const SIZE = 2 * MEMBERS_PER_STEP + 10;

let database, node;
let api: ReturnType<typeof apiOf>;
let scim: ReturnType<typeof scimOf>;

const idsFrom = (first: number) => Array.from({ length: SIZE }, (_, at) => first + at);
const membersFrom = (first: number) => idsFrom(first).map((id) => ({ value: `scim-${id}` }));

beforeAll(async () => {
  database = await createDatabase();
  node = await startNode({ env: { SAYSO_DATABASE_URL: database.url } });
  [api, scim] = [apiOf(node), scimOf(node)];
  await api.applyPolicy();
  await runSql(
    database.url,
    `insert into scim_records select 'scim-' || n, '', 'User', 'u' || n, '{"active":true}', 0, 0
     from generate_series(0, ${2 * SIZE}) as n`,
  );
});
afterAll(async () => {
  await node?.stop();
  await database?.drop();
});

/** Makes the request while the store fails to add one member. */
async function breakingAt(id: number, request: () => Promise<{ status: number }>) {
  await runSql(
    database.url,
    `alter table scim_members add constraint broken check (member_id <> 'scim-${id}') not valid`,
  );
  expect((await request()).status).toBe(503);
  await runSql(database.url, 'alter table scim_members drop constraint broken');
}

async function readersOf(resource: string) {
  const ids = [...idsFrom(0), ...idsFrom(SIZE)];
  const { results } = await api.ok('POST /v1/check/batch', {
    checks: ids.map((id) => read(`u${id}`, resource)),
  });
  return ids.filter((id) => results[id].allowed);
}

async function groupThatReads(name: string, members = membersFrom(0)) {
  const group = await scim.group({ displayName: name, members });
  await api.send({ type: 'role.granted', data: { group: name, role: 'viewer', resource: name } });
  return group;
}

it('finishes a POST that broke off when it is repeated, and only then takes the name for taken', async () => {
  const post = () => scim.request('POST /Groups', { displayName: 'posted', members: membersFrom(0) });
  await breakingAt(SIZE - 1, post);
  expect((await groupThatReads('posted')).members).toHaveLength(SIZE);
  expect(await readersOf('posted')).toEqual(idsFrom(0));
  expect((await post()).status).toBe(409);
});

it('removes all who leave before it adds anyone, and does the rest when a PUT is repeated', async () => {
  const group = await groupThatReads('put');
  const put = () => scim.put(group, { members: membersFrom(SIZE) });
  await breakingAt(SIZE + MEMBERS_PER_STEP, put);
  expect(await readersOf('put')).toEqual(idsFrom(SIZE).slice(0, MEMBERS_PER_STEP));
  expect((await put()).status).toBe(200);
  expect(await readersOf('put')).toEqual(idsFrom(SIZE));
});

it('changes nothing if a large request is refused', async () => {
  const members = [...membersFrom(0), { value: 'stranger' }];
  expect((await scim.request('POST /Groups', { displayName: 'refused', members })).status).toBe(400);
  expect(await scim.find('Groups', 'displayName eq "refused"')).toEqual([]);
});

it("deletes a large group, and leaves its members the group's block", async () => {
  const group = await groupThatReads('deleted');
  await api.send({ type: 'access.blocked', data: { group: 'deleted', resource: 'vault' } });
  await api.send(...[0, SIZE].map((id) => grant(`u${id}`, 'vault')));
  await scim.delete(group);
  expect(await readersOf('deleted')).toEqual([]);
  expect(await readersOf('vault')).toEqual([SIZE]);
  expect((await scim.request(`GET ${pathOf(group)}`)).status).toBe(404);
});

it('removes a leaver who has been given another principal since the request began', async () => {
  const last = `scim-${2 * SIZE}`;
  const group = await groupThatReads('moved', [...membersFrom(0), { value: last }]);
  await api.send({ type: 'member.added', data: { group: 'moved', principal: 'successor' } });
  // What a change of hands leaves, once the request has worked out its steps.
  await runSql(
    database.url,
    `create function hand_over() returns trigger language plpgsql as
       $$ begin update scim_records set sayso_id = 'successor' where id = '${last}'; return null; end $$;
     create trigger hand_over after update on scim_records
       for each row when (new.id = '${group.id}') execute function hand_over()`,
  );
  expect((await scim.put(group, { members: [] })).status).toBe(200);
  expect(await api.check('successor', 'documents:read', 'moved')).toMatchObject({ allowed: false });
});
