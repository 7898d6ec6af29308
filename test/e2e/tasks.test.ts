// Runs and approvals on the transports that are not Sayso's own JSON.
import { status } from '@grpc/grpc-js';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../support/api.js';
import { fromStruct, grpcOf, toStruct } from '../support/grpc.js';
import { startNode } from '../support/node.js';
import { asBot, digestOf, event, startReading, TASKS_POLICY, TASKS_WORLD } from '../support/tasks-world.js';

let node, api, grpc;

beforeAll(async () => {
  node = await startNode();
  [api, grpc] = [apiOf(node), grpcOf(node)];
  await api.applyPolicy(TASKS_POLICY);
  await api.send(...TASKS_WORLD);
});
afterAll(async () => {
  grpc.close();
  await node.stop();
});

describe('over gRPC', () => {
  const sendRunEvents = (...events) =>
    grpc.call('SendRunEvents', { events: events.map(({ type, data }) => ({ type, data: toStruct(data) })) });
  const reason = async (...asked) => (await grpc.call('Check', asBot(...asked))).reason;

  it('a run is started, bound to its token, and listed', async () => {
    const [token, expiresAt] = [digestOf('own'), '2099-01-01T00:00:00.000Z'];
    const { results } = await sendRunEvents(
      startReading('r', { expiresAt }),
      event('run.bound', { run: 'r', token, expiresAt }),
      startReading('idle', { actor: 'idler', limits: [] }),
    );
    expect(results).toMatchObject(Array(3).fill({ outcome: 'applied' }));
    await expect(sendRunEvents(TASKS_WORLD[0])).rejects.toMatchObject({ status: status.PERMISSION_DENIED });
    expect([
      await reason('read', 'a', { run: 'r', token }),
      await reason('read', 'b', { run: 'r', token }),
      await reason('read', 'b', { token }),
      await reason('read', 'a', { run: 'idle', actor: 'idler' }),
    ]).toEqual(['granted', 'outside_task', 'run_mismatch', 'outside_task']);

    await api.send(event('delegation.revoked', { principal: 'ann', actor: 'idler' }));
    expect(await grpc.call('ListAgents', { principal: 'ann' })).toMatchObject({
      complete: true,
      items: [
        {
          ...{ actor: 'bot', lastUsedAt: expect.any(String), revoked: false },
          runs: [{ run: 'r', expiresAt, limits: [{ limits: [{ verbs: ['read'], resource: 'a' }] }] }],
        },
        { actor: 'idler', revoked: true, runs: [{ run: 'idle', limits: [{ limits: [] }] }] },
      ],
    });
  });

  it('one call is asked for, shown, approved and used', async () => {
    const args = { to: ['bo', null], draft: { size: 1.5, urgent: true }, none: {} };
    const wipe = (delegation = {}) => asBot('wipe', 'a', delegation, { arguments: toStruct(args) });
    const { id } = (await grpc.call('Check', wipe())).approval;
    const stream = grpc.open('CheckStream', { id: '1', check: wipe() });
    expect([
      await api.ok('POST /v1/check', { ...wipe(), arguments: args }),
      (await grpc.call('CheckBatch', { checks: [wipe()] })).results[0],
      (await stream.toArray())[0].answer,
      await grpc.call('Explain', wipe()),
    ]).toMatchObject(Array(4).fill({ reason: 'approval_required', approval: { id } }));

    const { approval } = await grpc.call('GetApproval', { id });
    expect([approval.state, fromStruct(approval.arguments)]).toEqual(['pending', args]);
    const awaiting = async (principal) => (await grpc.call('ListAwaitingApproval', { principal })).calls;
    expect([await awaiting('ann'), await awaiting('bo')]).toEqual([[approval], []]);
    expect(await grpc.call('SettleApproval', { id, decision: 'approve', by: 'ann' })).toMatchObject({
      approval: { state: 'approved', settled: { key: 'admin', by: 'ann' } },
    });
    const allowed = [];
    for (const look of [true, false, false]) allowed.push((await grpc.call('Check', wipe({ look }))).allowed);
    expect(allowed).toEqual([true, true, false]);
    expect((await grpc.call('ListAudit', { allowed: true, limit: 1 })).items).toMatchObject([
      { approval: { id } },
    ]);
  });

  it('a search is denied for good', async () => {
    const search = () =>
      grpc.call('CheckDelegation', asBot('wipe', undefined, {}, { arguments: toStruct({ q: 'x' }) }));
    const { id } = (await search()).approval;
    const { approval } = await grpc.call('SettleApproval', { id, decision: 'deny' });
    expect([fromStruct(approval.arguments), (await search()).approval]).toMatchObject([
      { q: 'x' },
      { id, denied: true },
    ]);
    await expect(grpc.call('SettleApproval', { id, decision: 'approve' })).rejects.toMatchObject({
      status: status.ABORTED,
      code: 'already_settled',
    });
    await expect(grpc.call('GetApproval', { id: 'none' })).rejects.toMatchObject({
      status: status.NOT_FOUND,
    });
    await expect(grpc.call('SettleApproval', { id })).rejects.toMatchObject({
      status: status.INVALID_ARGUMENT,
    });
  });
});

describe('over AuthZEN', () => {
  const post = (path, name, id, context, more = {}) =>
    api.request(
      `POST /access/v1/${path}`,
      {
        ...{ subject: { type: 'user', id: 'bo' }, action: { name }, resource: { type: 'folder', id } },
        ...{ context: { agent: 'bot', ...context }, ...more },
      },
      { 'content-type': 'application/json' },
    );
  const answer = async (...asked) => (await post('evaluation', ...asked)).body.context;

  it('context.run bounds evaluations and searches', async () => {
    const run = 'zen';
    await api.send(startReading(run, { principal: 'bo' }));
    expect([await answer('read', 'a', { run }), await answer('read', 'b', { run })]).toMatchObject([
      { reason: 'granted' },
      { reason: 'outside_task' },
    ]);
    expect((await post('search/resource', 'read', undefined, { run })).body.results).toEqual([
      { type: 'folder', id: 'a' },
    ]);
    expect((await post('search/resource', 'send', undefined, { run })).body).toMatchObject({
      results: [],
      context: { reason: 'outside_task' },
    });
    expect((await post('evaluation', 'read', 'b', { run: 7 })).status).toBe(400);
  });

  it('a refusal names its approval, which allows that evaluation once', async () => {
    const context = { run: 'web', to: 'cy' };
    await answer('browse', 'a', context);
    const { approval } = await answer('send', 'a', context);
    const batch = await post('evaluations', 'send', 'a', context, { evaluations: [{}] });
    expect(batch.body.evaluations).toMatchObject([
      { decision: false, context: { approval: { id: approval.id } } },
    ]);
    expect(await api.ok(`POST /v1/approvals/${approval.id}`, { decision: 'approve' })).toMatchObject({
      run: 'web',
      arguments: { context: { to: 'cy' } },
    });
    const reasons = [];
    for (const to of ['eve', 'cy', 'cy'])
      reasons.push((await answer('send', 'a', { ...context, to })).reason);
    expect(reasons).toEqual(['approval_required', 'granted', 'approval_required']);
  });
});
