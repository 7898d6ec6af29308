import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import express from 'express';
import { apiOf, POLICY } from '../../../test/support/api.js';
import { delegatedHeaders, NO_RESOURCE } from '../src/agent/index.js';
import { callerOf, expressErrorHandler, forExpress, Guard } from '../src/guard/index.js';
import { INVITE, on, READ, useAgentWorld, WRITE } from './agent-world.js';

const world = useAgentWorld();
const invitation = { verb: INVITE, resource: 'ws' };
const OVER_BUDGET = { denied: true, reason: 'approval_required' };
let guard: Guard, service, audience;

beforeAll(async () => {
  await apiOf(world.node).applyPolicy({ ...POLICY, budgets: [{ verbs: [INVITE, READ], max: 2, per: '1h' }] });
  guard = new Guard({ sayso: world.sayso, issuer: world.idp.issuer, audience: 'workspaces' });
  const app = express().post('/', forExpress(guard, invitation), express.text(), (request, response) =>
    response.send(request.body),
  );
  app.post('/bulk', forExpress(guard, invitation), async (request) => {
    for (let item = 0; item < 2; item++) await guard.require(callerOf(request), invitation, { newUse: true });
  });
  app.use(expressErrorHandler);
  await new Promise((resolve) => (service = app.listen(0, '127.0.0.1', resolve)));
  audience = { name: 'workspaces', url: `http://127.0.0.1:${service.address().port}` };
});
afterAll(() => service.close().closeAllConnections());

/** Gives a function that authenticates one more request of a new admin's agent. */
async function newRequests() {
  const { accessToken } = await world.idp.signIn((await world.user()).principal, { audience: 'workspaces' });
  return () => guard.authenticate({ headers: { authorization: `Bearer ${accessToken}` } });
}

const approve = ({ principal, actor = 'assistant', verb = INVITE }, count = 1) =>
  world.sayso.approve({ principal, actor, verb, count });

describe('the guard', () => {
  it('spends once for a request, though its token is the same, and again for a new use', async () => {
    const request = await newRequests();
    const caller = await request();
    for (let check = 0; check < 3; check++) await guard.require(caller, invitation);
    await guard.require(await request(), invitation);
    const refusal = { status: 403, headers: {}, body: { code: 'approval_required', verb: INVITE } };
    await expect(guard.require(await request(), invitation)).rejects.toMatchObject(refusal);
    await expect(guard.require(caller, invitation, { newUse: true })).rejects.toMatchObject(refusal);
  });

  it('spends nothing on a request that fails another requirement, and names that one', async () => {
    const request = await newRequests();
    const both = [invitation, { verb: WRITE, resource: 'elsewhere' }];
    const refusal = { code: 'originator_not_entitled' };
    await expect(guard.require(await request(), both)).rejects.toMatchObject(refusal);
    for (let use = 0; use < 2; use++) await guard.require(await request(), invitation);
    await expect(guard.require(await request(), both)).rejects.toMatchObject(refusal);
  });

  it('counts a search once, whatever its rows, and whether or not it was required first', async () => {
    const request = await newRequests();
    const rows = ['a', 'b', 'c'];
    const filter = (caller) => guard.filter(caller, READ, rows, (resource) => ({ resource, parent: 'ws' }));
    expect(await filter(await request())).toEqual(rows);
    const caller = await request();
    await guard.require(caller, { verb: READ, resource: NO_RESOURCE });
    expect(await filter(caller)).toEqual(rows);
    await expect(filter(await request())).rejects.toMatchObject({ code: 'approval_required' });
  });
});

describe('the harness', () => {
  async function agentWith(options = {}) {
    const harness = world.harnessWith(options);
    const run = harness.run(await world.user());
    const tool = harness.tool({
      audience,
      requires: on(INVITE),
      async execute(body: string, { fetch }) {
        return (await fetch('/', { method: 'POST', body })).text();
      },
    });
    return { harness, run, tool, invite: (guest = 'done') => run.call(tool, guest) };
  }

  it('counts a call once, though the guard sees it too, and tells the model when none is left', async () => {
    const { invite } = await agentWith();
    expect([await invite(), await invite()]).toEqual(['done', 'done']);
    expect(await invite()).toMatchObject({
      ...OVER_BUDGET,
      message: expect.stringContaining('must approve'),
    });
  });

  const tenOf = async (call) =>
    (await Promise.all(Array.from({ length: 10 }, call))).filter((result) => !result.denied).length;

  it('counts a tool that acts in the process, also in the hands of sub-agents', async () => {
    const { harness, run } = await agentWith();
    const local = harness.tool({ requires: on(INVITE), execute: () => 'done' });
    const race = () => tenOf((_, index) => run.subAgent({ actor: `helper ${index}` }).call(local, {}));
    expect(await race()).toBe(2);
    await approve(run);
    expect(await race()).toBe(1);
  });

  it('counts a call of a service that has no guard, and one that never uses its credential', async () => {
    const { harness, run } = await agentWith();
    const { audience, requests } = world.files;
    const remote = harness.tool({ audience, requires: on(INVITE), execute: (_, { fetch }) => fetch('/') });
    expect([await tenOf(() => run.call(remote, {})), requests.length]).toEqual([2, 2]);
    const execute = jest.fn(() => 'done');
    const idle = harness.tool({ audience, requires: on(READ), execute });
    await tenOf(() => run.call(idle, {}));
    expect(execute).toHaveBeenCalledTimes(2);
  });

  it('counts a call that is given up before it uses its credential', async () => {
    const { harness, run } = await agentWith();
    const execute = jest.fn((stop: AbortController) => stop.abort());
    const tool = harness.tool({ audience, requires: on(INVITE), execute });
    for (const stop of [1, 2, 3].map(() => new AbortController()))
      await run.call(tool, stop, stop).catch(() => {});
    expect(execute).toHaveBeenCalledTimes(2);
  });

  it('lets no agent use a reservation twice', async () => {
    const { harness, run } = await agentWith();
    const answers = await run.call(
      harness.tool({
        audience,
        requires: on(INVITE),
        execute: () => delegatedHeaders(audience.url).then(send),
      }),
      {},
    );
    async function send(headers) {
      const statuses = [];
      for (let use = 0; use < 3; use++)
        statuses.push((await fetch(audience.url, { method: 'POST', headers })).status);
      return statuses;
    }
    expect(answers).toEqual([200, 200, 403]);
  });

  it('takes the first nested call for the same use, and each further one for another', async () => {
    const { harness, run, tool } = await agentWith();
    const outer = harness.tool({
      requires: on(INVITE),
      execute: async (_, call) => [
        await tool('a', call),
        await tool('b', call),
        await tool('c', call).catch(({ reason }) => reason),
      ],
    });
    expect(await run.call(outer, {})).toEqual(['a', 'b', 'approval_required']);
  });

  it('takes no unit for a call that gets no token', async () => {
    const { run, invite } = await agentWith();
    world.users[run.principal] = [];
    expect([await invite(), await invite()]).toMatchObject(Array(2).fill({ reason: 'provider_refused' }));
    world.users[run.principal] = [INVITE];
    expect([await invite(), await invite()]).toEqual(['done', 'done']);
  });

  it('asks the human and goes on, but takes nobody at their word', async () => {
    const onApprovalRequired = jest
      .fn()
      .mockReturnValueOnce(false)
      .mockReturnValueOnce(true)
      .mockImplementationOnce(async (request) => Boolean(await approve(request)));
    const { run, invite } = await agentWith({ onApprovalRequired });
    await Promise.all([invite(), invite()]);
    expect([await invite(), await invite(), await invite()]).toMatchObject([
      OVER_BUDGET,
      OVER_BUDGET,
      'done',
    ]);
    const id = expect.stringMatching(/^apr_/);
    const request = {
      principal: run.principal,
      actor: 'assistant',
      ...invitation,
      run,
      id,
      arguments: 'done',
    };
    expect(onApprovalRequired.mock.calls).toEqual([[request], [request], [request]]);
  });

  it('asks once for calls that find the budget used up together, and lets each go on', async () => {
    const guests = ['a', 'b', 'c', 'd', 'e', 'f'];
    const onApprovalRequired = jest.fn(async (request: { principal: string }) => {
      while ((await world.sayso.audit({ principal: request.principal, allowed: false })).items.length < 4)
        await sleep(20);
      await sleep(200);
      return Boolean(await approve(request, 3));
    });
    const { invite } = await agentWith({ onApprovalRequired });
    const results = await Promise.all(guests.map(invite));
    expect(results.filter((result, index) => result !== guests[index])).toMatchObject([OVER_BUDGET]);
    expect(onApprovalRequired).toHaveBeenCalledTimes(1);
  });

  it('asks the human when the service refuses a further request, and sends that again', async () => {
    const onApprovalRequired = jest.fn(async (request: { principal: string }) =>
      Boolean(await approve(request)),
    );
    const { harness, run } = await agentWith({ onApprovalRequired });
    const thrice = harness.tool({
      audience,
      requires: on(INVITE),
      async execute(_, { fetch }) {
        for (let request = 0; request < 2; request++) await fetch('/', { method: 'POST' });
        return (await fetch('/', { method: 'POST' })).status;
      },
    });
    expect([await run.call(thrice, {}), onApprovalRequired.mock.calls.length]).toEqual([200, 1]);
  });

  it('does not send a request again that the service had begun on', async () => {
    const onApprovalRequired = jest.fn(() => true);
    const { harness, run } = await agentWith({ onApprovalRequired });
    const bulk = harness.tool({
      audience,
      requires: on(INVITE),
      execute: (_, { fetch }) => fetch('/bulk', { method: 'POST' }),
    });
    expect(await run.call(bulk, {})).toMatchObject({ ...OVER_BUDGET, interrupted: true });
    expect(onApprovalRequired).not.toHaveBeenCalled();
  });

  it('stops waiting for the human when the run is given up', async () => {
    const stop = new AbortController();
    const onApprovalRequired = () => new Promise(() => stop.abort(new Error('given up')));
    const { harness, run, invite } = await agentWith({ onApprovalRequired });
    await Promise.all([invite(), invite()]);
    const tool = harness.tool({ requires: on(INVITE), execute: () => 'ran' });
    await expect(run.call(tool, {}, stop)).rejects.toThrow('given up');
  });

  it('lets a call that took the last unit go on, through any number of rechecks', async () => {
    const { harness, run, invite } = await agentWith({ sayso: world.connect(), maxUnconfirmedMs: 1500 });
    await invite();
    const slow = harness.tool({
      requires: on(INVITE),
      execute: (_, { signal }) => sleep(2000, 'done', { signal }),
    });
    expect(await run.call(slow, {})).toBe('done');
    expect((await world.sayso.audit({ principal: run.principal, allowed: false })).items).toEqual([]);
  });
});
