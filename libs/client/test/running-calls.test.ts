import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, jest } from '@jest/globals';
import { eventually } from '../../../test/support/api.js';
import { delegatedHeaders, NO_RESOURCE, UnavailableError } from '../src/agent/index.js';
import { on, READ, useAgentWorld } from './agent-world.js';

const world = useAgentWorld();

/** Starts a call that lasts until it is aborted or finished, and waits for its body to begin. */
async function start(run, { harness = world.harness, ...more } = {}) {
  let begin, finish;
  const begun = new Promise<AbortSignal>((resolve) => (begin = resolve));
  const tool = harness.tool({
    requires: on(READ),
    execute: (_args, { signal }) => {
      begin(signal);
      return Promise.race([
        once(signal, 'abort').then(() => 'a secret'),
        new Promise((resolve) => (finish = resolve)),
      ]);
    },
    ...more,
  });
  const outcome = run.call(tool, {}).catch((error) => error);
  return { signal: await begun, outcome, finish: () => (finish('done'), outcome) };
}

/** The real client, with some of its methods replaced. */
function harnessOver(replace: (sayso) => object) {
  const real = world.connect();
  const methods = Object.fromEntries(
    ['check', 'checkBatch', 'checkDelegation', 'watch'].map((name) => [name, real[name].bind(real)]),
  );
  return world.harnessWith({ sayso: { ...methods, ...replace(methods) } });
}

/** Runs `test` with the periodic recheck switched off, so that only the stream can stop a call. */
async function withoutRounds(test: () => Promise<void>) {
  const real = setInterval;
  const rounds: (() => void)[] = [];
  const spy = jest
    .spyOn(globalThis, 'setInterval')
    .mockImplementation((round) => (rounds.push(round as () => void), real(() => {}, 1e6)));
  await test().finally(() => {
    spy.mockRestore();
    // Two idle rounds close the stream.
    for (const round of rounds) [1, 2].forEach(() => round());
  });
}

async function* changesOnly(messages) {
  let first = true;
  for await (const message of messages) {
    if (first || message.type === 'change') yield message;
    first = false;
  }
}

describe('a running call', () => {
  it.each([
    ['originator_not_entitled', ({ grant }) => ({ type: 'role.revoked', data: grant })],
    ['principal_suspended', ({ principal }) => ({ type: 'principal.suspended', data: { principal } })],
    ['session_revoked', ({ principal }) => ({ type: 'sessions.revoked', data: { principal } })],
    ['run_stopped', (_user, run) => ({ type: 'run.stopped', data: { run: run.id } })],
    ['actor_suspended', () => ({ type: 'principal.suspended', data: { principal: 'middleman' } })],
  ])('is stopped by the stream alone as %s, and its result withheld', (reason, eventOf) =>
    withoutRounds(async () => {
      const harness = harnessOver(({ watch }) => ({ watch: (options) => changesOnly(watch(options)) }));
      const user = await world.user();
      const run = harness
        .run(user)
        .subAgent({ actor: reason === 'actor_suspended' ? 'middleman' : 'other' })
        .subAgent({ actor: 'worker' });
      const [call, bystander] = [
        await start(run, { harness }),
        await start(harness.run(await world.user()), { harness }),
      ];
      await world.sayso.send(eventOf(user, run) as never);
      expect(await call.outcome).toMatchObject({ denied: true, reason, interrupted: true });
      expect(call.signal.reason).toMatchObject({ name: 'NotEntitledError', reason });
      expect(await bystander.finish()).toBe('done');
    }),
  );

  it('is stopped by a change that names only a resource above it', () =>
    withoutRounds(async () => {
      const harness = harnessOver(({ watch }) => ({ watch: (options) => changesOnly(watch(options)) }));
      await world.sayso.send({
        type: 'resource.upserted',
        data: { resource: 'folder', type: 'folder', parent: 'ws' },
      });
      const call = await start(harness.run(await world.user()), { harness, requires: on(READ, 'folder') });
      await world.sayso.send({ type: 'workspace.migrated', data: { workspace: 'folder', to: 'elsewhere' } });
      expect(await call.outcome).toMatchObject({ denied: true });
    }));

  it('is stopped by a change that the stream gave while its own check was on the way', () =>
    withoutRounds(async () => {
      const [user, other] = [await world.user(), await world.user()];
      let heard = 0;
      const harness = harnessOver(({ watch, check }) => ({
        async *watch(options) {
          for await (const message of changesOnly(watch(options))) {
            yield message;
            heard = Number(message.revision);
          }
        },
        async check(question, options) {
          const answer = await check(question, options);
          if (question.principal === user.principal) {
            const { revision } = await user.revoke();
            await eventually(() => expect(heard).toBeGreaterThanOrEqual(Number(revision)));
          }
          return answer;
        },
      }));
      const keepsStreamOpen = await start(harness.run(other), { harness });
      expect(await (await start(harness.run(user), { harness })).outcome).toMatchObject({ denied: true });
      await keepsStreamOpen.finish();
    }));

  it('is stopped when its grant expires, though nothing is written', async () => {
    const user = await world.user();
    const call = await start(world.harness.run(user));
    await world.sayso.send({
      type: 'role.granted',
      data: { ...user.grant, expiresAt: new Date(Date.now() + 700) },
    });
    expect(await call.outcome).toMatchObject({ reason: 'originator_not_entitled', interrupted: true });
  });

  it('is stopped without the stream too', async () => {
    const harness = harnessOver(() => ({ watch: () => world.connect({ key: 'wrong' }).watch() }));
    const user = await world.user();
    const call = await start(harness.run(user), { harness });
    await user.revoke();
    expect(await call.outcome).toMatchObject({ denied: true });
  });

  it('that is a search is stopped with its run', async () => {
    const run = world.harness.run(await world.user());
    const call = await start(run, {
      requires: () => ({ verb: READ, resource: NO_RESOURCE }),
      filter: String,
    });
    await world.sayso.send({ type: 'run.stopped', data: { run: run.id } });
    expect(await call.outcome).toMatchObject({ reason: 'run_stopped' });
  });

  it('is stopped, and not denied, when Sayso stops answering', async () => {
    const harness = world.harnessWith({ sayso: world.connect(), maxUnconfirmedMs: 1000 });
    const call = await start(harness.run(await world.user()), { harness });
    world.node.pause();
    const error = await call.outcome.finally(world.node.resume);
    expect(error).toBeInstanceOf(UnavailableError);
    expect(error.code).toBe('unconfirmed');
    expect(call.signal.reason).toBe(error);
  });

  it('is asked about as it began, so that a tool that changes its arguments stops no call', async () => {
    const harness = world.harnessWith({ sayso: world.connect(), maxUnconfirmedMs: 1500 });
    const run = harness.run(await world.user());
    const context = { notes: '' };
    const changing = await start(run, { harness, requires: () => ({ ...on(READ)(), context }) });
    const bystander = await start(run, { harness });
    context.notes = 'x'.repeat(20_000);
    await sleep(2200);
    expect([await bystander.finish(), await changing.finish()]).toEqual(['done', 'done']);
  });

  it('has its request cut off', async () => {
    const user = await world.user();
    const tool = world.harness.tool({
      audience: world.workspaces.audience,
      requires: on(READ),
      execute: async (_args, { fetch, signal }) => {
        await Promise.all([once(signal, 'abort'), user.revoke()]);
        await fetch('/after');
      },
    });
    const before = world.workspaces.requests.length;
    expect(await world.harness.run(user).call(tool, {})).toMatchObject({ interrupted: true });
    expect(world.workspaces.requests).toHaveLength(before);
  });

  it('hears of its end outside the credential of the call that began the watch', async () => {
    const harness = world.harnessWith({ sayso: world.connect() });
    const outer = world.harness.tool({
      audience: world.workspaces.audience,
      requires: on(READ),
      execute: async (_args, call) => {
        const nested = await start(call.run, { harness });
        await victimHeard;
        return nested.finish();
      },
    });
    let hear;
    const victimHeard = new Promise((resolve) => (hear = resolve));
    const [first, victim] = [await world.user(), await world.user()];
    const running = harness.run(first).call(outer, {});
    await eventually(() => expect(world.exchangesOf(first)).toHaveLength(1));
    await sleep(200);

    const call = await start(harness.run(victim), { harness });
    call.signal.addEventListener('abort', () => hear(delegatedHeaders(world.workspaces.url)));
    await victim.revoke();
    expect(await victimHeard).toEqual({});
    await running;
  });
});

describe('the stream', () => {
  it('is one for all calls and harnesses, and is closed once they are over', async () => {
    const sayso = world.connect();
    const watch = jest.spyOn(sayso, 'watch');
    const user = await world.user();
    const harnesses = [world.harnessWith({ sayso }), world.harnessWith({ sayso })];
    const calls = await Promise.all(
      Array.from({ length: 20 }, (_, index) => {
        const harness = harnesses[index % 2]!;
        return start(harness.run(user), { harness });
      }),
    );
    await user.revoke();
    expect(await Promise.all(calls.map(({ outcome }) => outcome))).toMatchObject(
      calls.map(() => ({ denied: true })),
    );
    expect(watch).toHaveBeenCalledTimes(1);
    await eventually(() => expect(watch.mock.calls[0]![0]!.signal!.aborted).toBe(true));
  });
});

describe('a streaming tool', () => {
  it('keeps its credential between parts, and ends with the denial', async () => {
    const user = await world.user();
    const cleanedUp = jest.fn();
    const tool = world.harness.streamingTool({
      audience: world.workspaces.audience,
      requires: on(READ),
      async *execute(_args, { fetch, signal }) {
        try {
          yield await (await fetch('/')).json();
          yield await (await fetch('/')).json();
          await Promise.all([once(signal, 'abort'), user.revoke()]);
          yield 'a secret';
        } finally {
          cleanedUp();
        }
      },
    });
    const parts: unknown[] = [];
    for await (const part of world.harness.run(user).stream(tool, {})) parts.push(part);
    expect(parts).toMatchObject([{ user: user.principal }, { user: user.principal }, { interrupted: true }]);
    expect(cleanedUp).toHaveBeenCalledTimes(1);
  });
});
