import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Harness, NotEntitledError } from '../../libs/client/src/agent/index.js';
import { Guard } from '../../libs/client/src/guard/index.js';
import { Sayso } from '../../libs/client/src/index.js';
import { grant } from '../support/grants.js';
import { fromStruct, grpcOf, toStruct } from '../support/grpc.js';
import { startGuardedWorld } from '../support/guarded.js';
import { EDITORS, event, link, loadRelations, SMALL, unlink } from '../support/relations-world.js';
import { membersOf, newDirectory } from '../support/scim.js';

const READ = 'documents:read';
let world, api, grpc;

beforeAll(async () => {
  world = await startGuardedWorld();
  [api, grpc] = [world.api, grpcOf(world.node)];
  await loadRelations(api);
  await api.send(
    event('role.granted', { group: 'idp/clerks', role: 'viewer', resource: 'memo' }),
    event('access.blocked', { group: 'idp/temps', resource: 'memo' }),
  );
});
afterAll(async () => {
  grpc.close();
  await world.stop();
});

describe('over gRPC', () => {
  it('facts count for a check, a batch and a list', async () => {
    const facts = [{ type: 'member.added', data: toStruct({ group: 'idp/clerks', principal: 'cy' }) }];
    const check = { principal: 'cy', verb: READ, resource: 'memo' };
    expect(await grpc.call('Check', { ...check, facts })).toMatchObject({ allowed: true });
    expect(await grpc.call('CheckBatch', { checks: [{ ...check, facts }, check] })).toMatchObject({
      results: [{ allowed: true }, { allowed: false }],
    });
    expect((await grpc.call('ListResources', { principal: 'cy', verb: READ, facts })).items).toEqual([
      'memo',
    ]);
    const removal = [{ ...facts[0], type: 'member.removed' }];
    await expect(grpc.call('Check', { ...check, facts: removal })).rejects.toMatchObject({
      code: 'invalid_request',
    });
  });

  it('groups are listed', async () => {
    expect((await grpc.call('ListGroups', { verb: READ, resource: 'memo' })).items).toEqual(['idp/clerks']);
  });

  it('a snapshot and an explanation have terms, holders, links, steps and parents', async () => {
    const { grants, links } = await grpc.call('Snapshot', { principal: 'ann' });
    const payer = grants.find(({ label }) => label === 'petty');
    expect([payer.startsAt, fromStruct(payer.condition.params)]).toEqual([
      '2020-01-01T00:00:00.000Z',
      SMALL.params,
    ]);
    expect(grants.find(({ resource }) => resource === 'memo').holders).toMatchObject(EDITORS);
    expect(links).toEqual([{ resource: 'doc', link: 'owner' }]);

    const explain = (verb, amount = 0) =>
      grpc.call('Explain', { principal: 'ann', verb, resource: 'doc', context: toStruct({ amount }) });
    const [allowed, denied, ruled] = await Promise.all([
      explain('pay', 5),
      explain('pay', 500),
      explain('publish'),
    ]);
    for (const { condition } of [allowed.grant, denied.nearMisses[0].grant])
      expect(fromStruct(condition.params)).toEqual(SMALL.params);
    expect(ruled.ancestors[0].parents).toEqual(['folder', 'project']);
    expect(ruled.steps.at(-1)).toMatchObject({ resource: 'acme', outcome: 'met', link: { name: 'org' } });
  });
});

describe("a guard that sends a token's groups", () => {
  const groups = { claim: 'groups', prefix: 'idp/' };
  const PERSON = { client_id: 'web-app', amr: ['pwd'] };
  async function outcomeOf(sub, claims) {
    const guard = new Guard({ ...world.options, groups });
    try {
      const caller = await guard.authenticate({ headers: await world.headersFor(sub, READ, claims) });
      const found = await guard.filter(caller, READ, ['doc', 'memo'], (id) => id);
      return [
        found,
        await guard.require(caller, { verb: READ, resource: 'memo' }).then(
          () => 'allowed',
          ({ code }) => code,
        ),
      ];
    } catch (error) {
      return error.code;
    }
  }
  const [ALLOWED, DENIED] = [
    [['memo'], 'allowed'],
    [[], 'originator_not_entitled'],
  ];

  it.each([
    ['an agent', {}],
    ['a person', PERSON],
  ])('gives %s their grants and their blocks', async (_, claims) => {
    expect(await outcomeOf('di', { ...claims, groups: ['clerks'] })).toEqual(ALLOWED);
    expect(await outcomeOf('di', { ...claims, groups: 'clerks' })).toEqual(ALLOWED);
    expect(await outcomeOf('di', { ...claims, groups: ['clerks', 'temps'] })).toEqual(DENIED);
    expect(await outcomeOf('di', claims)).toEqual(DENIED);
  });

  it('goes by when the token was issued, against a removal', async () => {
    const now = Math.floor(Date.now() / 1000);
    const time = new Date((now - 100) * 1000).toISOString();
    await api.send({ ...event('member.removed', { group: 'idp/clerks', principal: 'ed' }), time });
    const issued = (iat) => outcomeOf('ed', { groups: ['clerks'], auth_time: now - 300, iat });
    expect([await issued(now - 200), await issued(now - 50)]).toEqual([DENIED, ALLOWED]);
  });

  it.each([
    { groups: ['clerks', 7] },
    { groups: Array.from({ length: 257 }, (_, index) => `g${index}`) },
    { _claim_names: { groups: 'src1' } },
    { hasgroups: true },
  ])('refuses a token whose groups it cannot all read (%#)', async (claims) => {
    expect(await outcomeOf('ann', claims)).toBe('invalid_token');
  });

  it('trusts no worker, whose token lacks them', () => {
    expect(() => new Guard({ ...world.options, groups, trustedWorkers: ['jobs'] })).toThrow(/trustedWorkers/);
  });
});

it('AuthZEN goes by rules in evaluations and searches', async () => {
  await api.send(grant('flo', 'project', 'editor'), grant('flo', 'doc', 'banned'));
  const [subject, resource] = [
    { type: 'user', id: 'flo' },
    { type: 'doc', id: 'doc' },
  ];
  const ask = (path, body) => api.ok(`POST /access/v1/${path}`, body, { 'content-type': 'application/json' });
  const found = async (kind, body) =>
    (await ask(`search/${kind}`, body)).results.map(({ id, name }) => id ?? name);
  for (const action of [{ name: 'publish' }, { name: 'comment' }]) {
    const evaluations = ['ann', 'flo'].map((id) => ({ subject: { ...subject, id } }));
    expect((await ask('evaluations', { action, resource, evaluations })).evaluations).toMatchObject([
      { decision: true },
      { decision: false },
    ]);
    expect(await found('subject', { subject: { type: 'user' }, action, resource })).toEqual(['ann']);
  }
  expect(
    await found('resource', { subject, action: { name: 'comment' }, resource: { type: 'doc' } }),
  ).toEqual(['memo']);
  expect(await found('action', { subject, resource })).toEqual([READ, 'documents:write']);
});

it("SCIM's removals end what comes by a link or to holders", async () => {
  const scim = await newDirectory(world.node);
  const user = await scim.user();
  const group = await scim.group({ members: membersOf(user) });
  const principal = user.saysoId;
  await api.send(
    link('deed', 'owner', principal),
    event('role.granted', { group: group.saysoId, role: 'editor', resource: 'site' }),
    event('role.granted', {
      holders: { resource: 'site', role: 'editor' },
      role: 'viewer',
      resource: 'deed',
    }),
  );
  const verbs = async () => (await api.ok('POST /v1/list/verbs', { principal, resource: 'deed' })).items;
  expect(await verbs()).toEqual(['archive', 'comment', READ]);
  await scim.patch(group, { op: 'remove', path: 'members' });
  expect(await verbs()).toEqual(['archive']);
  await scim.patch(user, { op: 'replace', path: 'active', value: false });
  expect((await api.check(principal, 'archive', 'deed')).allowed).toBe(false);
});

describe('a running call', () => {
  function call(principal, verb, meanwhile) {
    const harness = new Harness({ sayso: new Sayso({ url: world.node.url, key: world.node.adminKey }) });
    const tool = harness.tool({
      requires: () => ({ verb, resource: 'vault' }),
      execute: (_, { signal }) => Promise.all([once(signal, 'abort'), meanwhile()]),
    });
    return tool({}, { principal }).catch((error) => error);
  }

  it('is stopped when a link is removed', async () => {
    await api.send(link('vault', 'org', 'globex'), grant('gil', 'globex', 'admin'));
    const error = await call('gil', 'archive', () => api.send(unlink('vault', 'org', 'globex')));
    expect(error).toBeInstanceOf(NotEntitledError);
    expect(error.interrupted).toBe(true);
  });

  it("is stopped when its grant's condition on the clock lapses", async () => {
    const condition = { name: 'before', params: { time: new Date(Date.now() + 2000).toISOString() } };
    await api.send(event('role.granted', { ...grant('hu', 'vault').data, condition }));
    expect(await call('hu', READ, () => undefined)).toMatchObject({ interrupted: true });
  });
});
