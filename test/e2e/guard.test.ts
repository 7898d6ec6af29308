import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import express from 'express';
import Fastify from 'fastify';
import { Sayso } from '#client';
import {
  callerOf,
  expressErrorHandler,
  fastifyErrorHandler,
  forExpress,
  forFastify,
  Guard,
  installInExpress,
  installInFastify,
  NO_RESOURCE,
  publicRoute,
} from '../../libs/client/src/guard/index.js';
import { eventually } from '../support/api.js';
import { call, DOCUMENTS, itGuardsRoutes, type World } from '../support/guarded-routes.js';
import { grant, startGuardedWorld } from '../support/guarded.js';

const INVITE = { verb: 'members:invite', resource: 'ws_finance' };
const SEARCH = { verb: 'documents:read', resource: NO_RESOURCE };
const WRITE = { verb: 'documents:write', resource: 'ws_finance' };

let world: World;
let guard: Guard;
const invited: unknown[] = [];

beforeAll(async () => {
  world = await startGuardedWorld();
  guard = new Guard(world.options);
});
beforeEach(() => {
  world.reset();
  invited.length = 0;
});
afterAll(() => world.stop());

async function agentOf(sub: string, scope?: string, claims = {}, headers = {}) {
  return guard.authenticate({ headers: { ...(await world.headersFor(sub, scope, claims)), ...headers } });
}
const person = (sub: string, headers = {}) =>
  agentOf(sub, 'openid', { client_id: 'web-app', amr: ['pwd'] }, headers);
const refusalOf = (attempt: Promise<unknown>) =>
  attempt.then(
    () => 'allowed',
    (error) => error,
  );
const codeOf = async (attempt: Promise<unknown>) => (await refusalOf(attempt)).code ?? 'allowed';

describe('require', () => {
  it('asks only entitlement of a person, and scope too of an agent', async () => {
    const callers = [
      person('u_admin'),
      person('u_read'),
      agentOf('u_admin'),
      agentOf('u_read'),
      agentOf('u_admin', ''),
    ];
    expect(
      await Promise.all(callers.map(async (caller) => codeOf(guard.require(await caller, INVITE)))),
    ).toEqual([
      'allowed',
      'originator_not_entitled',
      'allowed',
      'originator_not_entitled',
      'insufficient_scope',
    ]);
  });

  it("holds a machine to its own grants and its token's scopes", async () => {
    const machine = (scope) => agentOf('billing-job', scope, { client_id: 'billing-job' });
    expect(await codeOf(guard.require(await machine('members:invite'), INVITE))).toBe(
      'originator_not_entitled',
    );
    await world.api.send(grant('svc_billing', 'admin', 'ws_finance'));
    expect(await codeOf(guard.require(await machine('members:invite'), INVITE))).toBe('allowed');
    expect(await codeOf(guard.require(await machine(''), INVITE))).toBe('insufficient_scope');
  });

  it('needs all of several, asks in one batch, and names every scope', async () => {
    const caller = await agentOf('u_admin');
    expect(await codeOf(guard.require(caller, [INVITE, { ...INVITE, resource: 'ws_legal' }]))).toBe(
      'originator_not_entitled',
    );
    expect(world.asked).toHaveLength(1);
    expect((await refusalOf(guard.require(caller, [INVITE, INVITE, WRITE, SEARCH]))).headers).toEqual({
      'WWW-Authenticate':
        'Bearer error="insufficient_scope", scope="members:invite documents:write documents:read"',
    });
  });

  it('keeps a verb that is no scope out of the challenge', async () => {
    await world.api.applyPolicy({
      roles: { ...(await world.api.ok('GET /v1/policy')).roles, odd: { verbs: ['say "é"'] } },
    });
    const refusal = await refusalOf(
      guard.require(await agentOf('u_admin'), [WRITE, { ...WRITE, verb: 'say "é"' }]),
    );
    expect(refusal.headers['WWW-Authenticate']).toBe(
      'Bearer error="insufficient_scope", scope="documents:write"',
    );
  });

  it('lets no requirement say who asks, or how freshly', async () => {
    const body = {
      principal: 'u_admin',
      delegation: undefined,
      waitForFeed: false,
      maxStaleMs: 9e6,
      recheck: true,
    };
    expect(await codeOf(guard.require(await person('u_read'), { ...INVITE, ...body }))).toBe(
      'originator_not_entitled',
    );
    expect(world.asked.map(({ body }) => body)).toContainEqual({
      ...INVITE,
      principal: 'u_read',
      waitForFeed: true,
      maxStaleMs: 0,
    });
    expect(await codeOf(guard.require(await agentOf('u_admin', ''), { ...INVITE, ...body }))).toBe(
      'insufficient_scope',
    );
  });

  it.each<[string, unknown]>([
    ['an empty list', []],
    ['a list with a hole', new Array(1)],
    ['nothing', undefined],
    ['an undefined resource', { verb: 'members:invite' }],
    ['a null resource', { ...INVITE, resource: null }],
    ['a long resource', { ...INVITE, resource: 'é'.repeat(257) }],
    ['a control character', { ...INVITE, resource: 'ws_finance\n' }],
    ['half a surrogate pair', { ...INVITE, parent: '\ud800' }],
    ['too large a context', { ...INVITE, context: { text: 'x'.repeat(20_000) } }],
    ['more than a batch holds', new Array(1001).fill(INVITE)],
  ])('answers 400 to %s', async (_name, requirements) => {
    const refusal = await refusalOf(guard.require(await agentOf('u_admin'), requirements as never));
    expect(refusal).toMatchObject({ status: 400, code: 'invalid_request' });
  });

  it('answers the same for a blocked, a foreign and a missing resource', async () => {
    await world.api.send(grant('u_blocked', 'admin', 'ws_audit'), {
      type: 'access.blocked',
      data: { principal: 'u_blocked', resource: 'ws_audit' },
    });
    const caller = await agentOf('u_blocked');
    const [blocked, ...others] = await Promise.all(
      ['ws_audit', 'ws_finance', 'ws_none'].map((resource) =>
        refusalOf(guard.require(caller, { ...INVITE, resource })),
      ),
    );
    expect(blocked).toMatchObject({ status: 403, reason: 'blocked' });
    expect(others.map(({ body }) => body)).toEqual([blocked.body, blocked.body]);
  });

  it.each([
    ['run_stopped', { type: 'run.stopped', data: { run: 'run 7/é' } }, { 'sayso-run': 'run%207%2F%C3%A9' }],
    [
      'actor_suspended',
      { type: 'principal.suspended', data: { principal: 'a,b' } },
      { 'sayso-prior-actors': 'a%2Cb' },
    ],
  ])('answers a plain 403 %s for what a header names', async (code, event, headers) => {
    const caller = await agentOf('u_admin', undefined, {}, headers);
    await guard.require(caller, INVITE);
    await world.api.send(event);
    const refusal = await refusalOf(guard.require(caller, INVITE));
    expect([refusal.status, refusal.code, refusal.headers]).toEqual([403, code, {}]);
    expect(await codeOf(guard.require(caller, SEARCH))).toBe(code);
    expect(await codeOf(guard.filter(caller, 'documents:read', DOCUMENTS, (row) => row))).toBe(code);
    expect(await codeOf(guard.filter(caller, 'documents:read', [], String))).toBe(code);
  });

  it('sends an agent to sign in again after sessions.revoked, which leaves a refreshed first-party token alone', async () => {
    const now = Math.floor(Date.now() / 1000);
    await world.api.send(grant('u_out', 'admin', 'ws_finance'), {
      type: 'sessions.revoked',
      time: new Date((now - 100) * 1000).toISOString(),
      data: { principal: 'u_out' },
    });
    const signedInAt = (auth_time, client_id = 'assistant') =>
      agentOf('u_out', undefined, { auth_time, client_id });
    expect(await refusalOf(guard.require(await signedInAt(now - 200), INVITE))).toMatchObject({
      status: 401,
      code: 'session_revoked',
      headers: { 'WWW-Authenticate': 'Bearer error="invalid_token"' },
    });
    expect(await codeOf(guard.require(await signedInAt(now - 50), INVITE))).toBe('allowed');
    expect(await codeOf(guard.require(await signedInAt(now - 200, 'web-app'), INVITE))).toBe('allowed');
  });

  it("ends a first party's token that was issued before sessions.revoked, or whose client is suspended", async () => {
    await world.api.send(grant('u_stolen', 'admin', 'ws_finance'));
    const caller = await person('u_stolen');
    const attempts = (who) =>
      Promise.all(
        [guard.require(who, INVITE), guard.filter(who, INVITE.verb, ['ws_finance'], String)].map(codeOf),
      );
    expect(await attempts(caller)).toEqual(['allowed', 'allowed']);
    expect((await world.api.ok('GET /v1/audit?principal=u_stolen')).items).toEqual([]);
    await world.api.send({ type: 'sessions.revoked', data: { principal: 'u_stolen' } });
    expect(await attempts(caller)).toEqual(['session_revoked', 'session_revoked']);

    const data = { principal: 'web-app' };
    await world.api.send({ type: 'principal.suspended', data });
    const whileSuspended = await attempts(await person('u_admin'));
    await world.api.send({ type: 'principal.reinstated', data });
    expect(whileSuspended).toEqual(['actor_suspended', 'actor_suspended']);
  });

  it('leaves even a missing scope in the audit log, with its run and chain', async () => {
    const headers = { 'sayso-run': 'audited', 'sayso-prior-actors': 'assistant, planner' };
    await refusalOf(guard.require(await agentOf('u_admin', '', {}, headers), INVITE));
    await eventually(async () => {
      expect((await world.api.ok('GET /v1/audit?run=audited')).items).toMatchObject([
        {
          ...INVITE,
          principal: 'u_admin',
          actor: 'assistant',
          priorActors: ['planner'],
          reason: 'scope_missing',
        },
      ]);
    });
  });

  it('keeps a suspended person from a route that filters', async () => {
    const caller = await person('u_gone');
    await guard.require(caller, SEARCH);
    await world.api.send({ type: 'principal.suspended', data: { principal: 'u_gone' } });
    expect(await refusalOf(guard.require(caller, SEARCH))).toMatchObject({
      status: 403,
      reason: 'principal_suspended',
    });
  });

  it('gives the grants of group * only to a token that is marked as a person', async () => {
    await world.api.send({ type: 'role.granted', data: { group: '*', role: 'viewer', resource: 'lobby' } });
    const rows = ['lobby', 'ws_finance'];
    const seenWith = async (claims) =>
      guard.filter(await agentOf('u_read', 'documents:read', claims), 'documents:read', rows, (row) => row);
    expect([await seenWith({ sid: 's' }), await seenWith({})]).toEqual([rows, ['ws_finance']]);
    const inLobby = { verb: 'documents:read', resource: 'lobby' };
    expect(await codeOf(guard.require(await agentOf('uuid', 'documents:read'), inLobby))).toBe(
      'originator_not_entitled',
    );
  });

  it('refuses a field or an option that it does not know', async () => {
    const caller = await agentOf('u_admin');
    await expect(guard.require(caller, { ...INVITE, parnet: 'ws' })).rejects.toThrow('parnet: is not one of');
    await expect(guard.require(caller, INVITE, { newuse: true })).rejects.toThrow('newuse: is not one of');
    const rows = [{ resource: 'doc', parentId: 'ws' }];
    await expect(guard.filter(caller, INVITE.verb, rows, (row) => row)).rejects.toThrow(
      'did you mean parent?',
    );
    expect(() => forExpress(guard, INVITE, { observe: true })).toThrow('observe: is not one of');
    expect(() => forFastify(guard, INVITE, { observeOnly: 'false' })).toThrow('must be true or false');
  });

  it('refuses a caller whose token has expired since', async () => {
    const caller = { ...(await agentOf('u_admin')), expiresAt: new Date(Date.now() - 6000) };
    expect(await codeOf(guard.require(caller, INVITE))).toBe('invalid_token');
    expect(await codeOf(guard.filter(caller, 'documents:read', DOCUMENTS, (row) => row))).toBe(
      'invalid_token',
    );
  });

  it("takes a wrong Sayso key for an outage, and tells only the service's log", async () => {
    const misconfigured = new Guard({
      ...world.options,
      sayso: new Sayso({ url: world.node.url, key: 'wrong' }),
    });
    const refusal = await refusalOf(misconfigured.require(await agentOf('u_admin'), INVITE));
    expect(refusal.body).toMatchObject({
      status: 503,
      detail: 'authority cannot be confirmed at the moment',
    });
    expect(world.errors).toMatchObject([{ code: 'unauthenticated' }]);
  });
});

describe('filter', () => {
  it('keeps the order of any number of rows, and asks about each resource once', async () => {
    const rows = Array.from({ length: 2400 }, (_, index) => ({
      index,
      resource: `doc_${index % 1200}`,
      parent: index % 3 ? 'ws_legal' : 'ws_finance',
    }));
    const visible = await guard.filter(await person('u_read'), 'documents:read', rows, (row) => row);
    expect(visible).toEqual(rows.filter(({ parent }) => parent === 'ws_finance'));
    expect(world.asked.flatMap(({ body }) => body.checks?.length ?? [])).toEqual([1000, 200]);
  });

  it('tells apart one id under two parents', async () => {
    const parents = ['ws_legal', 'ws_finance'];
    const placed = (parent) => ({ resource: 'doc_1', parent });
    expect(await guard.filter(await agentOf('u_read'), 'documents:read', parents, placed)).toEqual([
      'ws_finance',
    ]);
  });

  it('rejects, and gives no empty list, for a missing scope, a bad id or an outage', async () => {
    const filter = async (scope, rows) =>
      codeOf(guard.filter(await agentOf('u_read', scope), 'documents:read', rows, (row: string) => row));
    expect(await filter('', ['ws_finance'])).toBe('insufficient_scope');
    expect(await filter('documents:read', [7])).toBe('invalid_request');
    world.isCutOff = true;
    expect(await filter('documents:read', ['ws_finance'])).toBe('unavailable');
  });
});

const inviteByPath = (request) => ({ verb: 'members:invite', resource: request.params.id });
const inviteByBody = (request) => ({ verb: 'members:invite', resource: request.body.workspace });
const throwNothing = () => Promise.reject(undefined);

const ROUTES = [
  ['post', '/workspaces/:id/members', inviteByPath, invite],
  ['post', '/members', inviteByBody, invite],
  ['post', '/broken', throwNothing, invite],
  [
    'get',
    '/documents',
    SEARCH,
    (request) => guard.filter(callerOf(request), 'documents:read', DOCUMENTS, (row) => row),
  ],
  ['post', '/documents', () => SEARCH, (request) => guard.require(callerOf(request), WRITE)],
] as const;

async function invite(request) {
  invited.push(request.params.id ?? request.body.workspace);
  return { by: request.caller.principal };
}

async function serveExpress() {
  const handle = (_request, response) => response.json(invited.push('unchecked'));
  const app = installInExpress(guard, express().get('/earlier', handle)).use(express.json());
  app.get('/open', publicRoute, handle).get('/forgotten', handle);
  app.get('/late', handle, forExpress(guard, INVITE));
  app.route('/half').get(publicRoute, handle).post(handle);
  app.all('/nested/*rest', publicRoute).use('/nested', express.Router().get('/forgotten', handle));
  app.use('/area', forExpress(guard, INVITE), express().get('/inside', handle));
  for (const [method, path, declared, handle] of ROUTES) {
    app[method](path, forExpress(guard, declared), async (request, response) =>
      response.json(await handle(request)),
    );
  }
  const server = app.use(expressErrorHandler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => once(server.close(), 'close'),
  };
}

async function serveFastify() {
  const handle = async () => invited.push('unchecked');
  const app = installInFastify(guard, Fastify().get('/earlier', handle)).setErrorHandler(fastifyErrorHandler);
  app.get('/open', { preHandler: publicRoute }, handle).get('/forgotten', handle);
  app.get('/late', handle);
  app.get('/half', { preHandler: publicRoute }, handle).post('/half', handle);
  app.register(async (nested) => nested.get('/nested/forgotten', handle));
  app.register(async (area) =>
    area.addHook('preHandler', forFastify(guard, INVITE)).get('/area/inside', handle),
  );
  // A refusal that is still on its way out must not let the handler start.
  app.addHook('onSend', () => nextTurn());
  for (const [method, path, declared, handle] of ROUTES) {
    app[method](path, { preHandler: forFastify(guard, declared) }, handle);
  }
  return { url: await app.listen({ host: '127.0.0.1', port: 0 }), stop: () => app.close() };
}

describe.each([
  ['Express', serveExpress],
  ['Fastify', serveFastify],
])('%s', (_name, serve) => {
  let service;
  beforeAll(async () => void (service = await serve()));
  afterAll(() => service.stop());

  itGuardsRoutes(() => ({ world, url: service.url, invited }));

  it('refuses a route that declares nothing, wherever it was added', async () => {
    const headers = await world.headersFor('u_admin');
    const statusesOf = (...lines) =>
      Promise.all(lines.map(async (line) => (await call(service.url, line, headers)).status));
    expect((await call(service.url, 'GET /forgotten', headers)).body).toMatchObject({ code: 'undeclared' });
    expect(await statusesOf('GET /earlier', 'POST /half', 'GET /nested/forgotten')).toEqual([403, 403, 403]);
    expect((await fetch(`${service.url}/late`)).status).toBe(403);
    expect((await fetch(`${service.url}/forgotten`, { method: 'HEAD' })).status).toBe(403);
    expect(invited).toEqual([]);
    expect(await statusesOf('GET /open', 'GET /half', 'GET /area/inside', 'GET /none')).toEqual([
      200, 200, 200, 404,
    ]);
  });

  it('sends a refusal as a problem document', async () => {
    const { headers } = await call(service.url, 'GET /documents');
    expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
  });

  it('does not go on when a declaration throws something falsy', async () => {
    expect((await call(service.url, 'POST /broken', await world.headersFor('u_admin'))).status).toBe(500);
    expect(invited).toEqual([]);
  });
});

describe('Express, outside the last handler of a route', () => {
  const handle = (_request, response) => response.json(invited.push('unchecked'));
  const answering = (request, response, next) =>
    request.query.skip ? next() : response.set('x-secret', 'secret').send('secret');
  let server, url;

  beforeAll(async () => {
    const app = installInExpress(guard, express());
    app.use((request, response, next) => (request.method === 'OPTIONS' ? response.sendStatus(204) : next()));
    app.use('/files', express.static('examples/world'));
    app.use('/public', publicRoute, express.static('examples/world'));
    app.use('/public/other', handle);
    app.all('/used', publicRoute).use('/used', handle);
    app.use('/mounted', express().use(handle));
    app.use('/answering', answering);
    app.use('/redirecting', (request, response, next) =>
      request.secure ? next() : response.redirect('/secret'),
    );
    app.get('/early', handle, forExpress(guard, INVITE), handle);
    app.get('/early/answering', answering, forExpress(guard, INVITE), handle);
    app.get('/parsed', express.json(), forExpress(guard, INVITE), answering);
    app.use('/checked', forExpress(guard, INVITE), express.static('examples/world'));
    await once((server = app.listen(0, '127.0.0.1')), 'listening');
    url = `http://127.0.0.1:${server.address().port}`;
  });
  afterAll(() => server.close().closeAllConnections());

  it.each([
    '/files/policy.yaml',
    '/public/other',
    '/used',
    '/mounted',
    '/answering',
    '/redirecting',
    '/early',
    '/early/answering',
  ])('refuses %s', async (path) => {
    const response = await fetch(url + path, { redirect: 'manual' });
    expect([response.status, await response.json()]).toMatchObject([403, { code: 'undeclared' }]);
    expect([...response.headers].join()).not.toContain('secret');
    expect(invited).toEqual([]);
  });

  it('serves what is declared, a preflight and an error', async () => {
    const headers = await world.headersFor('u_admin');
    const statusOf = async (path, method = 'GET') => (await fetch(url + path, { method, headers })).status;
    for (const path of ['/public/policy.yaml', '/checked/policy.yaml', '/parsed'])
      expect(await statusOf(path)).toBe(200);
    expect([await statusOf('/parsed', 'OPTIONS'), await statusOf('/files/none')]).toEqual([204, 404]);
  });

  it('leaves an application without the guard alone', async () => {
    const plain = express().use(handle).listen(0, '127.0.0.1');
    await once(plain, 'listening');
    const { status } = await fetch(`http://127.0.0.1:${(plain.address() as AddressInfo).port}`);
    plain.close().closeAllConnections();
    expect(status).toBe(200);
  });
});
