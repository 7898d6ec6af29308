// History over gRPC, held against HTTP. What the answers should be is in support/history-suite.ts.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { apiOf } from '../support/api.js';
import { fromStruct, grpcOf, toStruct } from '../support/grpc.js';
import { startNode } from '../support/node.js';

const ANN = { principal: 'ann', role: 'viewer', resource: 'ws' };
const CHECK = { principal: 'ann', verb: 'read', resource: 'ws' };
const delegation = { actor: 'bot', scopes: ['read'], issuedAt: new Date().toISOString() };
const when = 'context.amount < 9 && resource.properties.open';

let node, http, grpc, granted, entry;

/** As HTTP would spell it, which leaves out what is empty here and there. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== 'object') return value;
  if (value.fields) return plain(fromStruct(value));
  const fields = Object.entries(value).filter(([, each]) => each && each.length !== 0);
  return Object.fromEntries(fields.map(([name, each]) => [name, plain(each)]));
}

beforeAll(async () => {
  node = await startNode();
  http = apiOf(node);
  const headers = { 'sayso-by': encodeURIComponent('Zoë'), 'sayso-reason': 'a%20ticket' };
  grpc = grpcOf(node, { headers });
  const document = JSON.stringify({ roles: { viewer: { verbs: ['read', { verb: 'pay', when }] } } });
  await grpc.call('PutPolicy', { document });
  await http.send({ type: 'resource.upserted', data: { resource: 'ws', type: 'folder' } });
  const send = (type, envelope) =>
    grpc.call('SendEvents', { events: [{ type, data: toStruct(ANN), ...envelope }] });
  granted = (await send('role.granted', { by: 'cy', reason: 'onboarding' })).revision;
  await http.ok('POST /v1/check', {
    ...{ ...CHECK, verb: 'pay', delegation: { ...delegation, scopes: ['pay'] } },
    ...{ context: { amount: 5 }, properties: { resource: { open: true } } },
    facts: [{ type: 'member.added', data: { principal: 'ann', group: 'staff' } }],
  });
  [entry] = (await http.ok('GET /v1/audit')).items;
  await send('role.revoked');
});
afterAll(() => (grpc.close(), node.stop()));

it.each([
  ['Check', 'check', CHECK],
  ['CheckDelegation', 'check/delegation', { principal: 'ann', verb: 'read', delegation }],
  ['CheckBatch', 'check/batch', { checks: [CHECK] }],
  ['Explain', 'explain', CHECK],
  ['Snapshot', 'snapshot', { principal: 'ann' }],
  ['ListResources', 'list/resources', { principal: 'ann', verb: 'read' }],
  ['ListPrincipals', 'list/principals', { verb: 'read', resource: 'ws' }],
  ['ListGroups', 'list/groups', { verb: 'read', resource: 'ws' }],
  ['ListVerbs', 'list/verbs', { principal: 'ann', resource: 'ws' }],
])('%s answers about the past', async (method, path, question) => {
  const expected = plain(await http.ok(`POST /v1/${path}`, { ...question, atRevision: granted }));
  expect(expected).toMatchObject({ past: true, revision: granted });
  expect(plain(await grpc.call(method, { ...question, atRevision: granted }))).toEqual(expected);
  await expect(grpc.call(method, { ...question, at: '2020-01-01T00:00:00Z' })).rejects.toMatchObject({
    code: 'revision_gone',
  });
});

it('lists changes, with the authors that an event or the metadata named', async () => {
  const { items } = plain(await grpc.call('ListHistory', { principal: 'ann', limit: 5 }));
  expect(items).toEqual((await http.ok('GET /v1/history?principal=ann')).items);
  expect(items).toMatchObject([
    { type: 'role.revoked', data: ANN, key: 'admin', by: 'Zoë', reason: 'a ticket' },
    { type: 'role.granted', by: 'cy', reason: 'onboarding' },
  ]);
});

it('finds flips', async () => {
  const { flips } = plain(await grpc.call('FindFlips', { ...CHECK, sinceRevision: granted }));
  expect(flips).toMatchObject([{ before: 'granted', change: { type: 'role.revoked', data: ANN } }]);
  expect(flips).toEqual(
    (await http.ok('POST /v1/history/flips', { ...CHECK, sinceRevision: granted })).flips,
  );
});

it('replays an entry', async () => {
  const { explanation, ...rest } = plain(await grpc.call('ExplainEntry', { id: entry.id }));
  expect({ ...explanation, ...rest }).toEqual(plain(await http.ok(`GET /v1/audit/${entry.id}`)));
  expect(rest).toMatchObject({
    reproduced: true,
    entry: { reason: 'granted', basis: { context: { amount: 5 }, facts: [{ data: { group: 'staff' } }] } },
  });
});

it('writes a review', async () => {
  const query = { under: 'ws', atRevision: granted };
  const page = plain(await grpc.call('Review', query));
  expect(page).toEqual(await http.ok('POST /v1/review', query));
  expect(page.items).toMatchObject([{ principal: 'ann', name: 'viewer', event: { by: 'cy' } }]);
});
