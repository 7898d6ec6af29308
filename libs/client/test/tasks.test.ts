import { once } from 'node:events';
import { describe, expect, it, jest } from '@jest/globals';
import { delegatedHeaders, Harness, NO_RESOURCE } from '@sayso/client/agent';
import { Guard } from '@sayso/client/guard';
import { createTestKit } from '@sayso/client/testing';

const READ = 'documents:read';
const ROLES = { roles: { reader: { verbs: [READ] } } };
const limits = [{ verbs: [READ], resource: 'reports' }];
const audience = { name: 'files', url: 'https://files.invalid' };
const reading = (resource: string) => ({ verb: READ, resource });
const place = (resource, parent) =>
  ({ type: 'resource.upserted', data: { resource, type: 'item', parent } }) as const;

async function setUp({ policy = {}, guard = {} } = {}) {
  const kit = await createTestKit({
    policy: { ...ROLES, ...policy },
    guard,
    events: [
      ...[place('reports', 'ws'), place('report', 'reports'), place('payroll', 'ws')],
      { type: 'role.granted', data: { principal: 'ann', role: 'reader', resource: 'ws' } },
    ],
  });
  const { sayso, provider } = kit;
  const harness = new Harness({ sayso, provider, actor: 'assistant' });
  const user = { principal: 'ann', accessToken: await kit.tokenFor('ann') };
  const read = harness.tool({ requires: reading, execute: () => 'read' });
  const headersOf = (run, by = harness) =>
    run
      .call(
        by.tool({
          audience,
          requires: reading,
          execute: () => delegatedHeaders(audience.url).then((headers) => () => headers),
        }),
        'report',
      )
      .then((get) => get());
  return {
    ...{ kit, sayso, harness, user, read, headersOf },
    reach: (run) =>
      Promise.all(
        ['report', 'payroll'].map((id) => run.call(read, id).then((result) => result.reason ?? result)),
      ),
    served: (headers, resource = 'report', by = kit.guard) =>
      by
        .authenticate({ headers })
        .then((caller) => by.require(caller, reading(resource)))
        .then(
          () => 'served',
          ({ code }) => code,
        ),
  };
}

const AS_SENT = { actor: 'sender', scopes: [READ] };
const WITHIN = ['read', 'outside_task'];

/** The kit's client, with its own way to send events about runs. */
const sendingBy = (sayso, sendRunEvents) =>
  ({
    ...Object.fromEntries(
      ['check', 'checkBatch', 'checkDelegation', 'watch'].map((name) => [name, sayso[name].bind(sayso)]),
    ),
    sendRunEvents,
  }) as never;

describe('a task', () => {
  it('holds from the first call, and for sub-agents, until it is ended', async () => {
    const { harness, user, reach, sayso } = await setUp();
    const run = harness.run(user, { limits });
    expect(await Promise.all([reach(run), reach(run.subAgent({ actor: 'helper' }))])).toEqual([
      WITHIN,
      WITHIN,
    ]);
    expect((await sayso.listAgents('ann')).items[0]).toMatchObject({ runs: [{ run: run.id }] });
    await run.end();
    expect(await reach(run)).toEqual(['run_stopped', 'run_stopped']);
  });

  it('allows no call while its start fails, and sends that again', async () => {
    const { sayso, user } = await setUp();
    const send = jest
      .fn((events: never) => sayso.sendRunEvents(events))
      .mockRejectedValueOnce(new Error('lost'));
    const harness = new Harness({ sayso: sendingBy(sayso, send), actor: 'assistant' });
    const read = harness.tool({ requires: reading, execute: () => 'read' });
    const run = harness.run(user, { limits });
    await expect(run.call(read, 'payroll')).rejects.toThrow('lost');
    expect(await run.call(read, 'payroll')).toMatchObject({ reason: 'outside_task' });
  });

  it('holds for a job, whether or not its start had arrived when it was saved', async () => {
    const { harness, sayso, user, reach } = await setUp();
    const cutOff = new Harness({
      sayso: sendingBy(sayso, () => Promise.reject(new Error('lost'))),
      actor: 'assistant',
    });
    const early = JSON.parse(JSON.stringify(cutOff.run(user, { limits }).save()));
    expect(await reach(new Harness({ sayso, actor: 'worker' }).resume(early))).toEqual(WITHIN);

    const run = harness.run(user, { limits });
    await run.started();
    expect(await reach(cutOff.resume(run.save()))).toEqual(WITHIN);
    expect(await reach(cutOff.resume({ ...run.save(), id: 'another' }))).toContain('run_required');
  });

  it('holds for searches and lists, in the harness and in the guard', async () => {
    const { kit, harness, sayso, user, headersOf } = await setUp();
    const run = harness.run(user, { limits });
    const rows = ['payroll', 'report'];
    const requires = () => ({ verb: READ, resource: NO_RESOURCE }) as const;
    const search = harness.tool({ requires, filter: (id: string) => id, execute: () => rows });
    expect(await run.call(search, {})).toEqual(['report']);
    const listFor = async ({ principal, delegation }) =>
      (await sayso.listResources({ principal, verb: READ, delegation })).items;
    const list = harness.tool({ requires: reading, execute: (_, call) => listFor(call) });
    expect(await run.call(list, 'reports')).toEqual(['report', 'reports']);

    const caller = await kit.guard.authenticate({ headers: await headersOf(run) });
    expect(await kit.guard.filter(caller, READ, rows, (id) => id)).toEqual(['report']);
    expect(await listFor(caller as never)).toEqual(['report', 'reports']);
  });

  it('can be started without limits, as a policy may require', async () => {
    const { kit, harness, user, reach, served } = await setUp({ policy: { requireRun: ['*'] } });
    expect(await reach(harness.run(user))).toEqual(['run_required', 'run_required']);
    expect(await reach(harness.run(user, { start: true }))).toEqual(['read', 'read']);
    expect(await served({ authorization: `Bearer ${await kit.tokenFor('ann')}` })).toBe('served');
    expect((await kit.sayso.audit({ allowed: false })).items).toHaveLength(2);
    expect(await reach(harness.run({ ...user, delegation: { ...AS_SENT, requireRun: false } }))).toEqual([
      'run_required',
      'run_required',
    ]);
  });

  it.each([
    [{ limits: limits[0] }, 'limits: must be'],
    [{ limits: null }, 'limits: must be'],
    [{ expiresAt: '2099-01-01' }, 'expiresAt: must be a Date'],
    [{ limit: limits }, 'limit'],
    [{ limits, unnamed: true }, 'unnamed: does not go'],
  ])('refuses the options %j', async (options, message) => {
    const { harness, user } = await setUp();
    expect(() => harness.run(user, options as never)).toThrow(message);
  });

  const event = (type, data) => (kit, run) =>
    kit.sayso.send({ type, data: typeof data === 'function' ? data(run) : data });
  it.each([
    [
      'outside_task',
      event('run.started', (run) => ({ run, principal: 'ann', actor: 'assistant', limits: [] })),
    ],
    ['run_expired', (kit) => kit.clock.advance(120_000)],
    ['delegation_revoked', event('delegation.revoked', { principal: 'ann', actor: 'assistant' })],
    ['blocked', event('access.blocked', { principal: 'assistant', resource: 'reports' })],
  ])('aborts a running call with %s', async (reason, end) => {
    const { kit, harness, user } = await setUp();
    const run = harness.run(user, { limits, expiresAt: new Date(Date.now() + 60_000) });
    const slow = harness.tool({
      requires: reading,
      execute: (_, { signal }) => Promise.all([once(signal, 'abort'), end(kit, run.id)]),
    });
    await expect(slow('report', run.subAgent({ actor: 'helper' }))).rejects.toMatchObject({
      reason,
      interrupted: true,
    });
  });
});

describe('a running call that rests on a relation', () => {
  const link = (type, resource, to) =>
    ({ type: `link.${type}`, data: { resource, link: 'up', to } }) as never;
  const policy = {
    links: ['up'],
    rules: { [READ]: `granted or ${READ} of up` },
    conditions: { until: 'now < timestamp(params.end)' },
  };
  async function running(resource, harness, user, signal?) {
    let begin;
    const begun = new Promise((resolve) => (begin = resolve));
    const execute = (_, call) => (begin(), once(call.signal, 'abort').then(() => 'ended'));
    const tool = harness.tool({ requires: reading, execute });
    const outcome = harness
      .run(user)
      .call(tool, resource, { signal })
      .catch((error) => error);
    await begun;
    return { outcome };
  }

  it('is aborted when its link is removed, or its condition lapses', async () => {
    const { kit, sayso, harness, user } = await setUp({ policy });
    const condition = { name: 'until', params: { end: new Date(Date.now() + 60_000).toISOString() } };
    await sayso.send([
      link('added', 'linked', 'ws'),
      { type: 'role.granted', data: { principal: 'ann', role: 'reader', resource: 'lent', condition } },
    ]);
    const [linked, lent] = [await running('linked', harness, user), await running('lent', harness, user)];
    await sayso.send(link('removed', 'linked', 'ws'));
    expect(await linked.outcome).toMatchObject({ interrupted: true });
    kit.clock.advance(120_000);
    expect(await lent.outcome).toMatchObject({ interrupted: true });
  });

  it('is aborted when its principal is erased', async () => {
    const { sayso, harness, user } = await setUp({ policy });
    const { outcome } = await running('report', harness, user);
    await sayso.send({ type: 'principal.erased', data: { principal: 'ann' } });
    expect(await outcome).toMatchObject({ interrupted: true });
  });

  it('takes no other with it when its check grows past a limit', async () => {
    const { sayso, harness, user } = await setUp({ policy });
    await sayso.send(link('added', 'c0', 'ws'));
    const finish = new AbortController();
    const plain = await running('report', harness, user, finish.signal);
    const deep = await running('c0', harness, user);
    const chain = Array.from({ length: 120 }, (_, n) => link('added', `c${n}`, `c${n + 1}`));
    await sayso.send([...chain, link('removed', 'c0', 'ws')]);
    expect(await deep.outcome).toMatchObject({ code: 'unconfirmed', cause: { code: 'too_large' } });
    finish.abort();
    expect(await plain.outcome).toBe('ended');
  });
});

describe("a started run's token", () => {
  it.each(['the harness', 'a backend'])('is its alone, if %s started it', async (starter) => {
    const { harness, sayso, user, headersOf, served } = await setUp();
    const plain = await headersOf(harness.run(user));
    if (starter === 'a backend')
      await sayso.send({
        type: 'run.started',
        data: { run: 'task', principal: 'ann', actor: 'assistant', limits },
      });
    const headers = await headersOf(
      harness.run(user, { id: 'task', ...(starter === 'the harness' && { limits }) }),
    );
    const other = await headersOf(harness.run(user, { start: true }));
    const { authorization } = headers;
    expect([
      await served(headers),
      await served(headers, 'payroll'),
      await served({ ...other, authorization }, 'payroll'),
      await served({ authorization }, 'payroll'),
      await served(other, 'payroll'),
      await served({ authorization: plain.authorization }, 'payroll'),
    ]).toEqual(['served', 'outside_task', 'run_mismatch', 'run_mismatch', 'served', 'served']);
  });

  it("does not become the person's own where its client is a first party", async () => {
    const { kit, harness, user, headersOf, served } = await setUp();
    const guard = new Guard({ ...kit.guardOptions, firstParty: ['assistant'] });
    const headers = await headersOf(harness.run(user, { limits }));
    expect(await served(headers, 'report', guard)).toBe('served');
    expect(await served({ authorization: headers.authorization }, 'payroll', guard)).toBe('run_mismatch');
  });

  it('cannot start another run at the next agent, or in its job', async () => {
    const { kit, harness, user, headersOf, reach } = await setUp();
    const headers = await headersOf(harness.run(user, { limits }));
    const next = new Harness({ sayso: kit.sayso, actor: 'next' });
    expect(await reach(next.run(await kit.guard.authenticate({ headers })))).toEqual(WITHIN);
    const escaped = next.run(
      await kit.guard.authenticate({ headers: { authorization: headers.authorization } }),
    );
    for (const run of [escaped, next.resume(escaped.save())])
      expect(await reach(run)).toEqual(['run_mismatch', 'run_mismatch']);
  });

  it('is given to no tool if the provider gave it to another run too', async () => {
    const { kit, sayso, user, headersOf } = await setUp();
    const issued = kit.provider.exchange({
      subjectToken: user.accessToken,
      audience: 'files',
      scopes: [READ],
    });
    const harness = new Harness({
      sayso,
      actor: 'assistant',
      provider: { ...kit.provider, exchange: () => issued },
    });
    await headersOf(harness.run(user, { limits }), harness);
    await expect(headersOf(harness.run(user, { limits }), harness)).rejects.toThrow('the same token');
  });
});

it("a worker's token serves many runs, and a guard can make it name a started one", async () => {
  const { kit, harness, user, headersOf, served } = await setUp({ guard: { trustedWorkers: ['assistant'] } });
  const jobOf = (options) => headersOf(harness.resume(harness.run(user, options).save()));
  const [first, second, unstarted] = [await jobOf({ limits }), await jobOf({ start: true }), await jobOf({})];
  expect(second.authorization).toBe(first.authorization);
  const answersOf = (guard) =>
    Promise.all([first, second, unstarted].map((headers) => served(headers, 'payroll', guard)));
  expect(await answersOf(kit.guard)).toEqual(['outside_task', 'served', 'served']);
  const strict = new Guard({ ...kit.guardOptions, requireRun: ['assistant'] });
  expect(await answersOf(strict)).toEqual(['outside_task', 'served', 'run_required']);
});
