import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import express from 'express';
import { apiOf, POLICY } from '../../../test/support/api.js';
import { NO_RESOURCE } from '../src/agent/index.js';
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
  /** `before` runs between the harness's look and the service's spending. */
  async function agentWith(options = {}, before = async () => {}) {
    const harness = world.harnessWith(options);
    const run = harness.run(await world.user());
    const tool = harness.tool({
      audience,
      requires: on(INVITE),
      async execute(body: string, { fetch }) {
        await before();
        return (await fetch('/', { method: 'POST', body })).text();
      },
    });
    return { harness, run, invite: (guest = 'done') => run.call(tool, guest) };
  }

  it('only looks, and tells the model when the service has used the budget up', async () => {
    const { harness, run, invite } = await agentWith();
    const local = harness.tool({ requires: on(INVITE), execute: () => 'looked' });
    for (let call = 0; call < 3; call++) expect(await run.call(local, {})).toBe('looked');
    expect([await invite(), await invite()]).toEqual(['done', 'done']);
    expect(await invite()).toEqual({ ...OVER_BUDGET, message: expect.stringContaining('must approve') });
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
    const request = { principal: run.principal, actor: 'assistant', ...invitation, run };
    expect(onApprovalRequired.mock.calls).toEqual([[request], [request], [request]]);
  });

  it('asks once for calls that the service refuses together, and sends each again', async () => {
    const guests = ['a', 'b', 'c', 'd', 'e', 'f'];
    let [looked, allHaveLooked] = [0, () => {}];
    const together = new Promise<void>((resolve) => (allHaveLooked = resolve));
    const onApprovalRequired = jest.fn(async (request: { principal: string }) => {
      while ((await world.sayso.audit({ principal: request.principal, allowed: false })).items.length < 4)
        await sleep(20);
      await sleep(200);
      return Boolean(await approve(request, 3));
    });
    const { invite } = await agentWith({ onApprovalRequired }, () => {
      if (++looked === guests.length) allHaveLooked();
      return together;
    });
    const results = await Promise.all(guests.map(invite));
    expect(results.filter((result, index) => result !== guests[index])).toMatchObject([OVER_BUDGET]);
    expect(onApprovalRequired).toHaveBeenCalledTimes(1);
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
      execute: (_, { signal }) => invite().then((result) => sleep(2000, result, { signal })),
    });
    expect(await run.call(slow, {})).toBe('done');
    expect((await world.sayso.audit({ principal: run.principal, allowed: false })).items).toEqual([]);
  });
});
