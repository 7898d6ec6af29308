import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Sayso } from '#client';
import { apiOf, POLICY } from '../support/api.js';
import { grant, read, revoke } from '../support/grants.js';
import { grpcOf, toStruct } from '../support/grpc.js';
import { startNode } from '../support/node.js';

const verb = 'documents:read';
const agent = { actor: 'bot', scopes: [verb] };
const place = (resource, type, parent) => ({ type: 'resource.upserted', data: { resource, type, parent } });

let node, api, sayso, grpc;

beforeAll(async () => {
  node = await startNode();
  [api, sayso, grpc] = [apiOf(node), new Sayso({ url: node.url, key: node.adminKey }), grpcOf(node)];
  await api.applyPolicy({
    roles: {
      ...POLICY.roles,
      visitor: {
        verbs: [
          { verb, when: 'context.open' },
          { verb: 'match', when: 'context.ids.all(id, id in context.ids)' },
        ],
      },
    },
  });
  await api.send(
    ...[place('org', 'organization'), place('ws', 'workspace', 'org'), place('doc', 'document', 'ws')],
    ...[grant('ann', 'org', 'editor'), grant('bo'), grant('gone'), revoke('gone')],
    { type: 'role.granted', data: { group: '*', role: 'visitor', resource: 'doc' } },
    { type: 'run.stopped', data: { run: 'stopped' } },
  );
});
afterAll(async () => {
  grpc.close();
  await node.stop();
});

const inProtobuf = ({ context, events, ...rest }) => ({
  ...rest,
  context: context && toStruct(context),
  events: events?.map((event) => ({ ...event, data: toStruct(event.data) })),
});

it('refuses a batch whose conditions would hold up other checks, and answers its checks one by one', async () => {
  const check = {
    principal: 'stranger',
    verb: 'match',
    resource: 'doc',
    context: { ids: [...Array(200).keys()] },
  };
  const { status, body } = await api.request('POST /v1/check/batch', { checks: Array(100).fill(check) });
  expect([status, body.detail]).toEqual([413, expect.stringMatching(/conditions and rules take over/)]);
  expect(await api.ok('POST /v1/check', check)).toMatchObject({ allowed: true });
  expect(await api.ok('POST /v1/list/resources', { ...check, resource: undefined })).toMatchObject({
    items: ['doc'],
  });
});

describe.each([
  ['the client', (method, request) => sayso[method[0].toLowerCase() + method.slice(1)](request)],
  ['gRPC', (method, request) => grpc.call(method, inProtobuf(request))],
])('through %s', (_, call) => {
  it.each([
    ['ListResources', { principal: 'ann', verb }, ['doc', 'org', 'ws']],
    ['ListResources', { principal: 'ann', verb, under: 'ws', type: 'document', delegation: agent }, ['doc']],
    ['ListResources', { principal: 'stranger', verb, context: { open: true } }, ['doc']],
    ['ListResources', { principal: 'ann', verb: 'fly' }, []],
    ['ListPrincipals', { verb, resource: 'new', parent: 'ws' }, ['ann', 'bo']],
    ['ListVerbs', { principal: 'ann', resource: 'doc' }, [verb, 'documents:write']],
    ['ListVerbs', { principal: 'ann', resource: 'doc', delegation: agent }, [verb]],
  ])('%s %j pages to its end', async (method, request, expected) => {
    const items = [];
    for (let page; !page || page.cursor;) {
      page = await call(method, { ...request, limit: 1, cursor: page?.cursor });
      items.push(page.items);
    }
    expect(items).toEqual(expected.length > 0 ? expected.map((item) => [item]) : [[]]);
  });

  it('says when everyone is allowed, and lists those whom a live fact names', async () => {
    const page = await call('ListPrincipals', { verb, resource: 'doc', context: { open: true } });
    expect(page).toMatchObject({ items: ['ann', 'bo'], everyone: true });
    expect((await call('ListPrincipals', { verb, resource: 'doc' })).everyone).toBeFalsy();
  });

  it.each([
    ['ListResources', { principal: 'ann', verb, delegation: { actor: 'bot', scopes: [] } }, 'scope_missing'],
    ['ListPrincipals', { verb, resource: 'ws', delegation: { ...agent, run: 'stopped' } }, 'run_stopped'],
    [
      'ListVerbs',
      { principal: 'ann', resource: 'ws', delegation: { ...agent, run: 'stopped' } },
      'run_stopped',
    ],
    ['ListResources', { principal: 'ann', verb, limit: 0 }, 'invalid_request'],
    ['ListResources', { principal: 'ann', verb, cursor: 'made up' }, 'invalid_request'],
    ['Preview', {}, 'invalid_request'],
    ['Preview', { events: [grant('ann', 'ws', 'typo')] }, 'unknown_role'],
    ['Preview', { policy: 'roles: { a: { includes: [b] } }' }, 'invalid_policy'],
  ])('%s %j is refused as %s', (method, request, code) =>
    expect(call(method, request)).rejects.toMatchObject({ code }),
  );

  it('gives a cursor that does not show the id that it stands for', async () => {
    const { items, cursor } = await call('ListResources', { principal: 'ann', verb, limit: 1 });
    const decoded = cursor.split('.').map((part) => Buffer.from(part, 'base64url').toString());
    expect(decoded.join()).not.toContain(items[0]);
  });

  it('refuses the cursor of another question', async () => {
    const { cursor } = await call('ListResources', { principal: 'ann', verb, limit: 1 });
    await expect(call('ListResources', { principal: 'bo', verb, cursor })).rejects.toThrow(
      /cursor: is not from/,
    );
  });

  it('explains', async () => {
    expect(await call('Explain', read('ann', 'doc'))).toMatchObject({
      allowed: true,
      grant: { role: 'editor', resource: 'org', event: { time: expect.any(String) } },
      roles: [{ role: 'editor' }, { role: 'viewer', event: { time: expect.any(String) } }],
    });
    expect(await call('Explain', read('gone'))).toMatchObject({
      cause: { kind: 'no_grant' },
      nearMisses: [{ kind: 'grant_ended' }],
    });
  });

  it('previews events under a new policy', async () => {
    const policy = 'roles: { viewer: { verbs: [documents:read] }, reader: { includes: [viewer] } }';
    const { results, gained, lost } = await call('Preview', {
      policy,
      events: [grant('cy', 'ws', 'reader')],
    });
    expect([results[0].outcome, Number(gained.total), Number(lost.total)]).toEqual(['applied', 2, 6]);
    expect(lost.sample).toMatchObject([
      { principal: 'ann', verbs: [verb, 'documents:write'], resource: 'org', count: 3 },
    ]);
  });
});

it('answers a delegation that does not stand with a 403 and its reason, and audits that', async () => {
  const delegation = { ...agent, actor: 'lister', run: 'stopped' };
  expect(await api.request('POST /v1/list/resources', { principal: 'ann', verb, delegation })).toMatchObject({
    status: 403,
    body: { code: 'run_stopped', reason: 'run_stopped' },
  });
  expect((await sayso.audit({ actor: 'lister' })).items).toMatchObject([
    { verb, resource: null, reason: 'run_stopped' },
  ]);
});

it('leaves no trace of a previewed event, not even its id', async () => {
  const event = { ...grant('dee', 'elsewhere'), source: 'hr', id: '1' };
  await sayso.preview({ events: [event] });
  expect((await api.send(event)).results).toEqual([{ outcome: 'applied' }]);
  expect(await sayso.preview({ events: [event] })).toMatchObject({
    results: [{ outcome: 'duplicate' }],
    gained: { total: 0 },
  });
});

it("evicts one record when a customer's role is edited", async () => {
  const define = (role, verbs) => ({ type: 'role.defined', data: { role, verbs } });
  await api.send(
    define('mine', [verb]),
    define('yours', [verb]),
    grant('me', 'ws', 'mine'),
    grant('you', 'ws', 'yours'),
  );
  const allowed = () => Promise.all(['me', 'you'].map((principal) => sayso.has(principal, verb, 'ws')));
  expect(await allowed()).toEqual([true, true]);
  const records = await api.metric('sayso_cache_records');
  await api.send(define('mine', []));
  await api.ok('POST /v1/check', read('you'));
  expect([await api.metric('sayso_cache_records'), await allowed()]).toEqual([records - 1, [false, true]]);
});
