import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import {
  delegatedFetch,
  delegatedHeaders,
  NO_RESOURCE,
  NotEntitledError,
  SignInRequiredError,
} from '../src/agent/index.js';
import { INVITE, on, READ, useAgentWorld, WRITE } from './agent-world.js';

const world = useAgentWorld();

const asking = (verb: string, more = {}, harness = world.harness) =>
  harness.tool({
    audience: world.workspaces.audience,
    requires: on(verb),
    execute: async (path: string, { fetch }) => (await fetch(path)).json(),
    ...more,
  });
const lastRequest = () => world.workspaces.requests.at(-1)!;

describe('a delegated call', () => {
  it("gets a token for its one audience and its own scopes, beside the run's headers", async () => {
    const user = await world.user();
    const run = world.harness.run(user, { id: 'run 1/é' });
    expect(await run.call(asking(INVITE), '/')).toEqual({ user: user.principal });
    expect(lastRequest()).toMatchObject({
      claims: { aud: 'workspaces', scope: INVITE, act: { sub: 'assistant' } },
      'sayso-run': 'run%201%2F%C3%A9',
      'sayso-prior-actors': 'assistant',
    });
  });

  it('is denied in words for the model, before any token is asked for', async () => {
    const viewer = await world.user({ role: 'viewer' });
    const run = world.harness.run(viewer);
    const whenDenied = 'An admin must invite into this workspace.';
    const reason = 'originator_not_entitled';
    expect(await run.call(asking(INVITE, { whenDenied }), '/')).toEqual({
      denied: true,
      reason,
      message: whenDenied,
    });
    await expect(asking(INVITE)('/', run)).rejects.toBeInstanceOf(NotEntitledError);
    expect(world.exchangesOf(viewer)).toEqual([]);
  });

  it('does not tell the model of a block', async () => {
    const user = await world.user();
    await world.sayso.send({ type: 'access.blocked', data: { principal: user.principal, resource: 'ws' } });
    expect(await world.harness.run(user).call(asking(READ), '/')).toEqual({
      denied: true,
      reason: 'originator_not_entitled',
      message: 'The user does not have the permission documents:read on "ws".',
    });
  });

  it.each([
    ['refuses', [READ], on(INVITE)],
    ['leaves out', [READ], () => [on(READ)(), on(INVITE)()]],
  ])('is denied if the provider %s a required scope', async (_how, scopes, requires) => {
    const execute = jest.fn();
    const run = world.harness.run(await world.user({ scopes }));
    await expect(asking(INVITE, { requires, execute })('/', run)).rejects.toMatchObject({
      reason: 'provider_refused',
      verb: INVITE,
      interrupted: false,
    });
    expect(execute).not.toHaveBeenCalled();
  });

  it('takes the optional scopes that both the run and the provider grant', async () => {
    const tool = asking(READ, { optionalScopes: [WRITE, INVITE], execute: (_path, { scopes }) => scopes });
    const scopesOf = async (user, options = {}) => world.harness.run(await user, options).call(tool, '/');
    expect(await scopesOf(world.user())).toEqual([READ, WRITE, INVITE]);
    expect(await scopesOf(world.user({ scopes: [READ, INVITE] }))).toEqual([READ, INVITE]);
    expect(await scopesOf(world.user(), { scopes: [READ, WRITE] })).toEqual([READ, WRITE]);
  });

  it('finds that subset at a provider that refuses a whole request for one scope', async () => {
    const user = await world.user();
    const exchange = (request) =>
      request.scopes.includes(WRITE) ? 'refused' : world.provider.exchange(request);
    const harness = world.harnessWith({ provider: { exchange } });
    const tool = asking(
      READ,
      { optionalScopes: [WRITE, INVITE], execute: (_path, { scopes }) => scopes },
      harness,
    );
    expect(await harness.run({ ...user, refreshToken: undefined }).call(tool, '/')).toEqual([READ, INVITE]);
  });

  it.each([{ principal: 'ann' }, undefined])('is refused for %j, which is no run', async (caller) => {
    await expect(asking(READ)('/', caller!)).rejects.toMatchObject({ code: 'invalid_request' });
  });
});

describe('tokens', () => {
  it('are shared by the calls of one user, audience and scope', async () => {
    const [ann, bob] = [await world.user(), await world.user()];
    const calls = [
      asking(READ),
      asking(READ),
      asking(WRITE),
      asking(READ, { audience: world.files.audience }),
    ];
    await Promise.all(
      [ann, ann, bob].flatMap((user) => calls.map((tool) => tool('/', world.harness.run(user)))),
    );
    expect([ann, bob].map((user) => world.exchangesOf(user).length)).toEqual([3, 3]);
  });

  it('are not used without a new allow, and are dropped by a denial', async () => {
    const user = await world.user();
    const run = world.harness.run(user);
    await run.call(asking(READ), '/');
    const before = world.workspaces.requests.length;
    await user.revoke();
    expect(await run.call(asking(READ), '/')).toMatchObject({ denied: true });
    expect(world.workspaces.requests).toHaveLength(before);

    await world.sayso.send({ type: 'role.granted', data: user.grant });
    await run.call(asking(READ), '/');
    expect(world.exchangesOf(user)).toHaveLength(2);
  });

  it('are dropped when the audience refuses one', async () => {
    const user = await world.user();
    const run = world.harness.run(user);
    for (const path of ['/?status=500', '/?status=401', '/']) await run.call(asking(READ), path);
    expect(world.exchangesOf(user)).toHaveLength(2);
  });

  it('are renewed within a call that outlives one', async () => {
    const exchange = async (request) => ({
      ...((await world.provider.exchange(request)) as object),
      expiresAt: new Date(Date.now() + 40),
    });
    const harness = world.harnessWith({ provider: { ...world.provider, exchange } });
    const execute = async (path, { fetch }) => {
      const tokens = new Set();
      for (let turn = 0; turn < 2; turn++, await sleep(50))
        tokens.add((await fetch(path)) && lastRequest().token);
      return tokens.size;
    };
    expect(await harness.run(await world.user()).call(asking(READ, { execute }, harness), '/')).toBe(2);
  });
});

describe('the credential', () => {
  it('goes to no other origin, directly or by a redirect', async () => {
    const { workspaces, files } = world;
    const user = await world.user();
    const get = (path: string) => world.harness.run(user).call(asking(READ), path);
    expect(await get('/?to=/moved')).toEqual({ user: user.principal });
    expect(await get(files.url)).toEqual({ user: null });
    expect(files.requests.at(-1)).not.toHaveProperty('sayso-run');
    expect(await get(files.url.replace('http:', ''))).toEqual({ user: null });
    expect(await get(`/?to=${files.url}`)).toEqual({ user: null });
    expect(await get(`/?to=${files.url}?to=${workspaces.url}`)).toEqual({ user: null });
  });

  it("reaches a shared client, which never sees another run's", async () => {
    const users = await Promise.all([world.user(), world.user(), world.user()]);
    const execute = async (delay) => {
      await sleep(delay);
      return (await delegatedFetch(new Request(world.workspaces.url))).json();
    };
    const tool = asking(READ, { execute });
    const turns = Array.from({ length: 30 }, (_, turn) => ({
      user: users[turn % 3]!,
      delay: (turn * 7) % 11,
    }));
    const answers = await Promise.all(
      turns.map(({ user, delay }) => tool(delay as never, world.harness.run(user))),
    );
    expect(answers).toEqual(turns.map(({ user }) => ({ user: user.principal })));
  });

  it('is hidden from an undelegated tool, even one nested in a delegated tool', async () => {
    const { url } = world.workspaces;
    const inner = world.harness.tool({
      requires: on(READ),
      execute: async (outerFetch: typeof fetch, call) => [
        await delegatedHeaders(url),
        await (await delegatedFetch(url)).json(),
        await (await call.fetch(url)).json(),
        await outerFetch(url).catch((error) => error.code),
      ],
    });
    const outer = asking(READ, {
      execute: async (_path, call) => [
        ...(await inner(call.fetch, call)),
        Object.keys(await delegatedHeaders(url)),
      ],
    });
    expect(await world.harness.run(await world.user()).call(outer, '/')).toEqual([
      ...[{}, { user: null }, { user: null }, 'invalid_request'],
      ['authorization', 'sayso-run', 'sayso-prior-actors', 'sayso-scopes'],
    ]);
  });

  it('is of no use to work that the call left behind', async () => {
    let resume, leftover;
    const execute = () =>
      void (leftover = new Promise((resolve) => (resume = resolve)).then(() => delegatedFetch('/')));
    await world.harness.run(await world.user()).call(asking(READ, { execute }), '/');
    resume();
    await expect(leftover).rejects.toThrow('the tool call is over');
  });

  it('is not among the keys of a result', async () => {
    const execute = async () => ({ [(await delegatedHeaders(world.workspaces.url)).authorization!]: 1 });
    const run = world.harness.run(await world.user());
    expect(await run.call(asking(READ, { execute }), '/')).toEqual({ 'Bearer [token]': 1 });
  });

  it('is in no result, error, run or harness', async () => {
    const user = await world.user();
    const run = world.harness.run(user);
    const echoed = await run.call(asking(READ), '/?echo');
    expect(echoed).toMatchObject({ authorization: 'Bearer [token]' });

    let told;
    const execute = async (_path, call) => {
      told = call;
      const headers = await delegatedHeaders(world.workspaces.url);
      throw new Error('the request failed', {
        cause: { config: new Map([['headers', new Headers(headers)]]) },
      });
    };
    const error = await run.call(asking(READ, { execute }), '/').catch((thrown) => thrown);
    expect(error.message).toBe('the request failed');
    const shown = inspect([echoed, error, told, run, world.harness, world.provider], {
      depth: null,
      showHidden: true,
    });
    const { clientSecret } = world.idp.credentialsOf('assistant');
    for (const secret of [lastRequest().token, user.accessToken, user.refreshToken, clientSecret]) {
      expect(shown).not.toContain(secret);
    }
  });
});

describe("a run that outlives the user's token", () => {
  // A token this short is renewed at its first use.
  const fading = () => world.user({ seconds: 1 });

  it('refreshes it once, for all its calls and sub-agents', async () => {
    const refresh = jest.fn(world.provider.refresh);
    const harness = world.harnessWith({ provider: { ...world.provider, refresh } });
    const user = await fading();
    const run = harness.run(user);
    const runs = [run, run, run.subAgent({ actor: 'helper' })];
    const answers = await Promise.all(runs.map((each) => each.call(asking(READ, {}, harness), '/')));
    expect(answers).toEqual(runs.map(() => ({ user: user.principal })));
    expect(refresh).toHaveBeenCalledTimes(1);
  });

  it("takes new tokens from the application's own hook, which do not undo sessions.revoked", async () => {
    const { principal, accessToken } = await fading();
    const issuedAt = new Date(Date.now() - 60_000);
    const run = world.harness.run({
      principal,
      accessToken,
      issuedAt,
      refresh: () => world.idp.signIn(principal),
    });
    expect(await run.call(asking(READ), '/')).toEqual({ user: principal });
    await world.sayso.send({
      type: 'sessions.revoked',
      time: new Date(Date.now() - 30_000),
      data: { principal },
    });
    expect(await run.call(asking(READ), '/')).toMatchObject({ reason: 'session_revoked' });
  });

  it.each([
    ['was signed out', (user) => (world.idp.signOut(user.principal), user)],
    ['has no refresh token', (user) => ({ ...user, refreshToken: undefined, expiresAt: new Date(0) })],
  ])('ends with "sign in again" if the user %s', async (_why, spoil) => {
    const run = world.harness.run(spoil(await fading()));
    const undelegated = world.harness.tool({ requires: on(READ), execute: () => 'ran' });
    await expect(run.call(asking(READ), '/')).rejects.toBeInstanceOf(SignInRequiredError);
    await expect(run.call(undelegated, {})).rejects.toBeInstanceOf(SignInRequiredError);
    expect(run.signal.reason).toBeInstanceOf(SignInRequiredError);
  });
});

describe("a user's token that the provider calls stale before its expiry", () => {
  async function runWith(more: object, isStale = (token, user) => token === user.accessToken) {
    const user = await world.user();
    const exchange = (request) =>
      isStale(request.subjectToken, user) ? 'stale' : world.provider.exchange(request);
    const harness = world.harnessWith({ provider: { ...world.provider, exchange } });
    const run = harness.run({ ...user, ...more });
    const tool = asking(READ, { optionalScopes: [WRITE] }, harness);
    return { user, run, call: () => run.call(tool, '/') };
  }

  it('is refreshed once, for all the calls that found it so', async () => {
    const { user, call } = await runWith({});
    expect(await Promise.all([call(), call()])).toEqual([{ user: user.principal }, { user: user.principal }]);
  });

  it.each([
    ['there is no refresh token', { refreshToken: undefined }, undefined],
    ['the refresh is refused', { refreshToken: 'ended' }, undefined],
    ['the new one is stale too', {}, () => true],
  ])('ends the run with "sign in again" if %s', async (_why, more, isStale) => {
    const { run, call } = await runWith(more, isStale);
    await expect(call()).rejects.toBeInstanceOf(SignInRequiredError);
    expect(run.signal.reason).toBeInstanceOf(SignInRequiredError);
  });
});

describe('a sub-agent', () => {
  it("can only narrow its parent's run, and names the chain", async () => {
    const run = world.harness.run(await world.user(), { scopes: [READ, WRITE] });
    const child = run.subAgent({ actor: 'researcher', scopes: [READ, INVITE] });
    const grandchild = child.subAgent({ actor: 'reader, first' });
    for (const verb of [WRITE, INVITE]) {
      expect(await grandchild.call(asking(verb), '/')).toMatchObject({ reason: 'scope_missing' });
    }
    await grandchild.call(asking(READ), '/');
    expect(lastRequest()).toMatchObject({
      'sayso-run': run.id,
      'sayso-prior-actors': 'reader%2C%20first, researcher, assistant',
    });
    expect(() => (child.scopes as string[]).push(INVITE)).toThrow();
  });

  it('in another process narrows the delegation that it was called with', async () => {
    const delegation = { actor: 'planner', scopes: [READ], run: 'planned' };
    const run = world.harness.run(
      { ...(await world.user()), delegation },
      { id: 'mine', scopes: [READ, WRITE] },
    );
    expect(run).toMatchObject({
      id: 'planned',
      actor: 'assistant',
      priorActors: ['planner'],
      scopes: [READ],
    });
    await world.sayso.send({ type: 'principal.suspended', data: { principal: 'planner' } });
    expect(await run.call(asking(READ), '/')).toMatchObject({ reason: 'actor_suspended' });
  });
});

describe("a run for a guard's caller", () => {
  it.each([new Date(1e12), new Date(1e12).toISOString()])(
    "keeps its delegation's sign-in at %j",
    async (issuedAt) => {
      const { principal } = await world.user();
      await world.sayso.send({
        type: 'sessions.revoked',
        time: new Date(Date.now() - 5000),
        data: { principal },
      });
      const run = world.harness.run({
        principal,
        delegation: { actor: 'api-key', scopes: [READ], issuedAt },
      });
      const tool = world.harness.tool({ requires: on(READ), execute: () => 'ran' });
      expect(await run.call(tool, {})).toMatchObject({ reason: 'session_revoked' });
    },
  );
});

describe('a search', () => {
  const search = (rows, more = {}) =>
    world.harness.tool({
      requires: () => ({ verb: READ, resource: NO_RESOURCE }),
      filter: (row: { id: string; in: string }) => ({ resource: row.id, parent: row.in }),
      execute: (): { id: string; in: string }[] => rows,
      ...more,
    });

  it('gives only the rows that the user may see, however many', async () => {
    const rows = Array.from({ length: 2500 }, (_, index) => ({
      id: `doc_${index % 1200}`,
      in: index % 3 ? 'other' : 'ws',
    }));
    const found = await world.harness.run(await world.user()).call(search(rows), {});
    expect(found).toEqual(rows.filter((row) => row.in === 'ws'));
  });

  it('is denied, not empty, if the run does not stand', async () => {
    const execute = jest.fn(() => []);
    const run = world.harness.run(await world.user(), { scopes: [] });
    expect(await run.call(search([], { execute }), {})).toMatchObject({ reason: 'scope_missing' });
    expect(execute).not.toHaveBeenCalled();
  });

  it.each([
    ['has no filter', { filter: undefined }],
    ['gives no array', { execute: () => ({ rows: [] }) }],
    ['gives a row with no resource', { execute: () => [{}] }],
    [
      'is only a null among the arguments',
      { requires: () => ({ verb: READ, resource: null }), filter: undefined },
    ],
  ])('fails if it %s', async (_fault, more) => {
    const calling = world.harness.run(await world.user()).call(search([], more), {});
    await expect(calling).rejects.toMatchObject({ name: 'RefusedError' });
  });
});
