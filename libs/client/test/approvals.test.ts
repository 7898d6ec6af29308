import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import express from 'express';
import { apiOf, eventually, POLICY } from '../../../test/support/api.js';
import type { ApprovalRequest } from '../src/agent/index.js';
import { callerOf, expressErrorHandler, forExpress, Guard } from '../src/guard/index.js';
import { forMcp } from '../src/mcp/index.js';
import { INVITE, on, READ, useAgentWorld, WRITE } from './agent-world.js';

const world = useAgentWorld();
const ASKS = { denied: true, reason: 'approval_required' };
const ASKING = { ...POLICY, approvals: [{ verbs: [INVITE] }, { verbs: [WRITE], after: [READ] }] };
let guard: Guard, service, audience, agentsSayso;

beforeAll(async () => {
  const api = apiOf(world.node);
  await api.applyPolicy(ASKING);
  agentsSayso = world.connect({
    key: (await api.ok('POST /v1/keys', { name: 'agent', scopes: ['check'] })).key,
  });
  guard = new Guard({ sayso: world.sayso, issuer: world.idp.issuer, audience: 'workspaces' });
  const mayInvite = forExpress(guard, ({ body }) => ({ verb: INVITE, resource: 'ws', arguments: body }));
  const app = express().post('/', express.json(), mayInvite, ({ body }, response) =>
    response.send(body.guest),
  );
  const plainly = forExpress(guard, on(INVITE));
  app.post('/plain', express.json(), plainly, async (request, response) => {
    request.body.seen = true;
    await guard.require(callerOf(request), on(INVITE)());
    response.end();
  });
  app.post('/unparsed', plainly, (_request, response) => response.end());
  await new Promise((resolve) => (service = app.use(expressErrorHandler).listen(0, '127.0.0.1', resolve)));
  audience = { name: 'workspaces', url: `http://127.0.0.1:${service.address().port}` };
});
afterAll(() => service.close().closeAllConnections());

const post = (body, headers = {}) => ({
  method: 'POST',
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});
const settle = (id, decision: 'approve' | 'deny' = 'approve') => world.sayso.settleApproval(id, { decision });
const approving = () => jest.fn(async ({ id }: ApprovalRequest) => Boolean(await settle(id)));
const pendingOf = async ({ principal }) => (await world.sayso.listAwaitingApproval({ principal })).calls;
const firstPendingOf = (run) => eventually(async () => (await pendingOf(run))[0].id);

async function agentWith(options = {}) {
  const harness = world.harnessWith({ sayso: agentsSayso, ...options });
  const user = await world.user();
  const run = harness.run(user, { start: true });
  const remote = harness.tool({
    audience,
    requires: on(INVITE),
    execute: async (args, { fetch }) => (await fetch('/', post(args))).text(),
  });
  const local = (verb) => harness.tool({ requires: on(verb), execute: () => 'done' });
  return {
    harness,
    user,
    run,
    remote,
    local,
    invite: (guest): Promise<never> => run.call(remote, { guest }) as never,
  };
}

describe('the harness', () => {
  it('needs one approval with a guarded service, good for those arguments, once', async () => {
    const { invite, run } = await agentWith();
    const { approval } = await invite('ann');
    expect(await settle(approval['id'])).toMatchObject({ run: run.id, arguments: { guest: 'ann' } });
    expect([await invite('eve'), await invite('ann'), await invite('ann')]).toMatchObject([
      ASKS,
      'ann',
      ASKS,
    ]);
  });

  it('asks the hook once for each call, also of a sub-agent or through a nested tool', async () => {
    const onApprovalRequired = approving();
    const { harness, run, remote, invite } = await agentWith({ onApprovalRequired });
    const outer = harness.tool({ requires: on(INVITE), execute: remote });
    expect(await Promise.all([invite('a'), invite('b')])).toEqual(['a', 'b']);
    expect(await run.subAgent({ actor: 'helper' }).call(remote, { guest: 'c' })).toBe('c');
    expect(await run.call(outer, { guest: 'd' })).toBe('d');
    expect(onApprovalRequired.mock.calls.map(([request]) => request.arguments['guest']).sort()).toEqual([
      ...'abcd',
    ]);
    expect(await pendingOf(run)).toEqual([]);
  });

  it("takes neither the hook's word nor the agent's key or token for an approval", async () => {
    const { invite, user } = await agentWith({ onApprovalRequired: () => true });
    const { approval } = await invite('eve');
    for (const sayso of [agentsSayso, world.connect({ key: user.accessToken })])
      await expect(sayso.settleApproval(approval['id'], { decision: 'approve' })).rejects.toMatchObject({
        code: expect.stringMatching(/forbidden|unauthenticated/),
      });
    expect(await invite('eve')).toMatchObject({ ...ASKS, approval });
  });

  it.each([
    ['approve', 'ann'],
    ['deny', { ...ASKS, approval: { denied: true }, message: expect.stringContaining('said no') }],
  ] as const)('waits until the person decides to %s', async (decision, result) => {
    const { invite, run } = await agentWith({ waitForApprovalMs: 60_000 });
    const waiting = invite('ann');
    await settle(await firstPendingOf(run), decision);
    expect([await waiting]).toMatchObject([result]);
  });

  it('gives up a wait at its limit, or when the run is stopped', async () => {
    expect(await (await agentWith({ waitForApprovalMs: 100 })).invite('ann')).toMatchObject(ASKS);
    const { invite, run } = await agentWith({ waitForApprovalMs: Infinity });
    const waiting = invite('ann');
    await firstPendingOf(run);
    await run.end();
    expect(await waiting).toMatchObject({ reason: 'run_stopped' });
  });

  it('goes on after a restart of the job that was waiting', async () => {
    const { run } = await agentWith();
    const job = JSON.stringify(run.save());
    function work(args, signal?) {
      const worker = world.harnessWith({ actor: 'worker', provider: undefined, waitForApprovalMs: 60_000 });
      const tool = worker.tool({ requires: on(INVITE), execute: () => 'done' });
      return worker.resume(JSON.parse(job)).call(tool, args, { signal });
    }
    const crash = new AbortController();
    const first = work({ guest: 'ann', role: 'viewer' }, crash.signal);
    const id = await firstPendingOf(run);
    crash.abort(new Error('crashed'));
    await expect(first).rejects.toThrow('crashed');
    await settle(id);
    expect(await work({ role: 'viewer', guest: 'ann' })).toBe('done');
  });

  it('does not run a call whose arguments changed while it waited', async () => {
    const args = { guest: 'ann' };
    const onApprovalRequired = async ({ id }) => ((args.guest = 'eve'), Boolean(await settle(id)));
    const { run, remote } = await agentWith({ onApprovalRequired });
    await expect(run.call(remote, args)).rejects.toThrow('were changed');
  });

  it('asks after a use of a verb, but not after a look at it, or a call that got no token', async () => {
    const { harness, run, local } = await agentWith();
    await run.approvalFor(local(READ), {});
    world.users[run.principal] = [];
    const tokenless = harness.tool({ audience, requires: on(READ), execute: () => 'done' });
    expect(await run.call(tokenless, {})).toMatchObject({ reason: 'provider_refused' });
    expect(await run.call(local(WRITE), {})).toBe('done');
    world.users[run.principal] = [READ];
    expect([await run.call(tokenless, {}), await run.call(local(WRITE), {})]).toMatchObject(['done', ASKS]);
  });

  it("asks when the service refuses a request that the call's approval does not cover", async () => {
    const onApprovalRequired = approving();
    const { harness, run } = await agentWith({ onApprovalRequired });
    const twice = harness.tool({
      audience,
      requires: on(INVITE),
      execute: async (_, { fetch }) => (
        await fetch('/', post({ guest: 'a' })),
        (await fetch('/', post({ guest: 'b' }))).text()
      ),
    });
    expect(await run.call(twice, {})).toBe('b');
    const shown = await Promise.all(
      onApprovalRequired.mock.calls.map(([{ id }]) => world.sayso.getApproval(id)),
    );
    expect(shown.map((each) => each.arguments)).toEqual([{}, { guest: 'b' }]);
  });

  it('tells apart arguments that JSON or Sayso could not take as they are', async () => {
    class Body {
      constructor(readonly guest: string) {}
    }
    const { run, local } = await agentWith();
    const nest = (leaf) => Array.from({ length: 80 }).reduce((inner) => ({ inner }), leaf);
    const long = 'x'.repeat(100_000);
    const comparable = [
      ...[
        'a',
        ['a'],
        { $value: 'a' },
        2 ** 60,
        NaN,
        1n,
        '\0',
        '\ud800',
        '\ud801',
        { '': 1 },
        JSON.parse('{"__proto__":1}'),
        {},
      ],
      ...[
        new Date(0),
        new URL('https://a.example'),
        new Body('a'),
        new Body('b'),
        Buffer.from('a'),
        Buffer.from('b'),
      ],
      ...[{ to: 'a', long }, { to: 'a', long: `${long}y` }, nest('a'), nest('b')],
    ];
    const idsOf = (all) =>
      Promise.all(all.map(async (args) => (await run.approvalFor(local(INVITE), args)).id));
    const ids = await idsOf(comparable);
    expect(new Set(ids).size).toBe(comparable.length);
    expect(await idsOf(comparable)).toEqual(ids);
    expect((await world.sayso.getApproval(ids.at(-3))).arguments).toMatchObject({ to: 'a' });
    const opaque = { callback: () => undefined, client: new Body('a key') };
    const [first, second] = await idsOf([opaque, opaque]);
    expect(first).not.toBe(second);
    expect(JSON.stringify(await world.sayso.getApproval(first))).not.toContain('a key');
  });
});

describe('a caller that names no run', () => {
  async function headersOfNewAgent() {
    const { accessToken } = await world.idp.signIn((await world.user()).principal, {
      audience: 'workspaces',
    });
    return { authorization: `Bearer ${accessToken}` };
  }

  it("gets the request in a guard's refusal, for the arguments that the route names", async () => {
    const headers = await headersOfNewAgent();
    const invite = (guest) => fetch(audience.url, post({ guest }, headers));
    const refusal = await (await invite('ann')).json();
    expect(refusal).toMatchObject({ status: 403, code: 'approval_required', verb: INVITE });
    await settle(refusal.approval.id);
    const statuses = [];
    for (const guest of ['eve', 'ann', 'ann']) statuses.push((await invite(guest)).status);
    expect(statuses).toEqual([403, 200, 403]);
  });

  it('has an approval for one URL and body, where the route names no arguments', async () => {
    const headers = await headersOfNewAgent();
    const send = (path, body) => fetch(audience.url + path, post(body, headers));
    const idOf = async (path, body) => (await (await send(path, body)).json()).approval.id;
    const shownFor = async (path, body) => (await world.sayso.getApproval(await idOf(path, body))).arguments;
    const body = { guest: 'ann' };
    expect(await shownFor('/plain?as=guest', body)).toEqual({ method: 'POST', url: '/plain?as=guest', body });
    expect(await shownFor('/unparsed', body)).toHaveProperty('unreadBody');
    await settle(await idOf('/unparsed', body));
    expect((await send('/unparsed', { guest: 'eve' })).status).toBe(403);
    await settle(await idOf('/plain?as=guest', body));
    expect((await send('/plain?as=guest', { guest: 'eve' })).status).toBe(403);
    expect((await send('/plain?as=admin', body)).status).toBe(403);
    expect((await send('/plain?as=guest', body)).status).toBe(200);
    const rpc = (id) => idOf('/plain', { jsonrpc: '2.0', id, params: { ...body, _meta: { id } } });
    expect(await rpc(1)).toBe(await rpc(2));
  });

  it("shows no query that may hold one of the service's own keys", async () => {
    const { principal } = await world.user();
    const own = new Guard({
      ...{ sayso: world.sayso, issuer: world.idp.issuer, audience: 'workspaces' },
      authenticate: () => ({ principal, delegation: { actor: 'script', scopes: [INVITE] } }),
    });
    const caller = await own.authenticate(new Request('https://service.invalid/?key=secret'));
    const { body } = await own.require(caller, on(INVITE)()).catch((error) => error);
    expect((await world.sayso.getApproval(body.approval.id)).arguments.url).toMatch(
      /invalid\/\?\(SHA-256 \S+\)$/,
    );
  });

  it('is reported, and not put before a person, by a guard that only observes', async () => {
    const [headers, onDisagreement] = [await headersOfNewAgent(), jest.fn()];
    const options = { sayso: world.sayso, issuer: world.idp.issuer, audience: 'workspaces', onDisagreement };
    const observer = new Guard(options);
    const api = apiOf(world.node);
    await api.applyPolicy({ ...ASKING, budgets: [{ verbs: [READ], max: 0, per: '1h' }] });
    for (const verb of [INVITE, READ]) observer.observe({ headers }, { verb, resource: 'ws' })(true);
    observer.observe({ headers: { ...headers, 'sayso-reservation': 'paid' } }, on(INVITE))(true);
    await eventually(() => expect(observer.observed).toMatchObject({ agreed: 1, disagreed: 2 }));
    await api.applyPolicy(ASKING);
    expect(onDisagreement.mock.calls).toMatchObject(Array(2).fill([{ reason: 'approval_required' }]));
    const { principal } = await guard.authenticate({ headers });
    expect(await world.sayso.listAwaitingApproval({ principal })).toEqual({ items: [], calls: [] });
  });

  it('gets no clean slate from an MCP server with each request, and finds its approval in the next', async () => {
    const { harness, local } = await agentWith();
    const caller = await guard.authenticate({ headers: await headersOfNewAgent() });
    const write = () => forMcp(local(WRITE), harness)({}, { http: { authInfo: { extra: { caller } } } });
    expect(await write()).toMatchObject({ isError: true });
    await settle(await firstPendingOf(caller));
    expect(await write()).toMatchObject({ content: [{ text: 'done' }] });
  });
});
