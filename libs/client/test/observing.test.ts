import 'reflect-metadata';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { Controller, ForbiddenException, Get, Headers, Module, Param } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { createTestKit } from '@sayso/client/testing';
import express from 'express';
import Fastify from 'fastify';
import { eventually, POLICY } from '../../../test/support/api.js';
import { forExpress, forFastify, Guard } from '../src/guard/index.js';
import { Caller, Requires, SaysoModule } from '../src/nest/index.js';

const reading = (resource: string) => ({ verb: 'documents:read', resource });
const inPath = ({ params }) => reading(params.id);
const closers = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

/** In each, the old check goes by a header. `/strict` enforces, `/watched` observes, and `/` does as the guard says. */
const ROUTES = { '/:id': undefined, '/strict/:id': false, '/watched/:id': true };
const SERVICES = {
  async Express(guard) {
    const app = express();
    for (const [path, observeOnly] of Object.entries(ROUTES)) {
      app.get(path, forExpress(guard, inPath, { observeOnly }), ({ headers }, response) =>
        response.sendStatus(Number(headers.old)),
      );
    }
    const server = await new Promise<ReturnType<typeof app.listen>>((resolve) => {
      const listening = app.listen(0, '127.0.0.1', () => resolve(listening));
    });
    closers.push(() => server.close().closeAllConnections());
    return { guard, url: `http://127.0.0.1:${(server.address() as { port: number }).port}` };
  },
  async Fastify(guard) {
    const app = Fastify({ forceCloseConnections: true });
    for (const [path, observeOnly] of Object.entries(ROUTES)) {
      app.get(path, { preHandler: forFastify(guard, inPath, { observeOnly }) }, ({ headers }, reply) =>
        reply.code(Number(headers.old)).send(),
      );
    }
    closers.push(() => app.close());
    return { guard, url: await app.listen({ host: '127.0.0.1', port: 0 }) };
  },
  async Nest(_, options) {
    const controllers = Object.entries(ROUTES).map(([path, observeOnly]) => {
      @Controller()
      class Documents {
        @Get(path)
        @Requires(reading, { observeOnly })
        read(@Param('id') _id: string, @Headers('old') old: string) {
          if (old === '403') throw new ForbiddenException();
        }
      }
      return Documents;
    });
    @Module({ imports: [SaysoModule.forRoot(options)], controllers })
    class App {}
    const app = await NestFactory.create(App, { logger: false, forceCloseConnections: true });
    await app.listen(0, '127.0.0.1');
    closers.push(() => app.close());
    return { guard: app.get(Guard), url: await app.getUrl() };
  },
};

async function serve(framework: string, more = {}) {
  const events = [
    { type: 'role.granted', data: { principal: 'ann', role: 'viewer', resource: 'hers' } } as const,
  ];
  const kit = await createTestKit({
    policy: { ...POLICY, budgets: [{ verbs: ['documents:read'], max: 1, per: '1h' }] },
    events,
  });
  const [heard, onError] = [[], jest.fn()];
  const options = {
    ...kit.guardOptions,
    observeOnly: true,
    onDisagreement: (each) => heard.push(each),
    onError,
    ...more,
  };
  const { guard, url } = await SERVICES[framework](new Guard(options), options);
  const token = await kit.tokenFor('ann', { actor: 'assistant', scopes: ['documents:read'] });
  const statusOf = async (path, old, authorization = `Bearer ${token}`) =>
    (await fetch(url + path, { headers: { old: String(old), authorization } })).status;
  return { kit, guard, heard, onError, statusOf };
}

describe.each(Object.keys(SERVICES))('observing in %s', (framework) => {
  it('lets the old check decide, spends no budget, and reports each disagreement', async () => {
    const { guard, heard, statusOf } = await serve(framework);
    const requests = [
      ['/hers', 200],
      ['/hers', 200],
      ['/his', 403],
      ['/his?secret=1', 200],
      ['/hers', 403],
      ['/hers', 200, 'Bearer junk'],
    ] as const;
    for (const [path, old, authorization] of requests)
      expect(await statusOf(path, old, authorization)).toBe(old);
    await eventually(() => expect(guard.observed).toEqual({ agreed: 3, disagreed: 3, uncompared: 0 }));
    expect(heard.toSorted((left, right) => left.reason.localeCompare(right.reason))).toMatchObject([
      {
        route: 'GET /hers',
        wasAllowed: false,
        reason: 'granted',
        explanation: { grant: { role: 'viewer' } },
      },
      { wasAllowed: true, reason: 'invalid_token' },
      {
        route: 'GET /his',
        wasAllowed: true,
        principal: 'ann',
        actor: 'assistant',
        ...reading('his'),
        explanation: { cause: { kind: 'no_grant' } },
      },
    ]);
    expect(JSON.stringify(heard)).not.toContain('eyJ');
  });

  it('goes by the route, where that says otherwise than the guard', async () => {
    const [observing, enforcing] = [await serve(framework), await serve(framework, { observeOnly: false })];
    expect([
      await observing.statusOf('/strict/his', 200),
      await enforcing.statusOf('/watched/his', 200),
      await enforcing.statusOf('/his', 200),
    ]).toEqual([403, 200, 403]);
  });

  it('answers though Sayso is absent, and says so once', async () => {
    const { kit, guard, onError, statusOf } = await serve(framework);
    kit.setOutage(true);
    expect([await statusOf('/his', 200), await statusOf('/hers', 403)]).toEqual([200, 403]);
    await eventually(() => expect(guard.observed.uncompared).toBe(2));
    expect(onError).toHaveBeenCalledTimes(1);
  });
});

it('does not start a Nest application whose observed handler wants a caller', async () => {
  @Controller()
  class Documents {
    @Get()
    @Requires(reading('any'), { observeOnly: true })
    read(@Caller() caller: unknown) {
      return caller;
    }
  }
  @Module({
    imports: [SaysoModule.forRoot((await createTestKit({ policy: POLICY })).guardOptions)],
    controllers: [Documents],
  })
  class App {}
  await expect(NestFactory.create(App, { logger: false, abortOnError: false })).rejects.toThrow(
    'Documents.read has @Caller',
  );
});

it('never waits for Sayso, keeps a bounded number of questions, and survives its own callback', async () => {
  const check = jest.fn(() => new Promise(() => {}));
  const stalled = await serve('Express', {
    sayso: { check, checkBatch: check },
    authenticate: () => ({ principal: 'ann' }),
  });
  expect(await stalled.statusOf('/his', 200)).toBe(200);
  for (let request = 0; request < 1100; request++)
    stalled.guard.observe({ headers: {} }, reading('his'))(true);
  await eventually(() =>
    expect([check.mock.calls.length, stalled.guard.observed.uncompared]).toEqual([1000, 101]),
  );

  const { statusOf, onError } = await serve('Express', {
    onDisagreement: () => Promise.reject(new Error('broken')),
  });
  await statusOf('/his', 200);
  await eventually(() => expect(onError.mock.calls).toMatchObject([[{ message: 'broken' }]]));
});
