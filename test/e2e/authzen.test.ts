import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf, POLICY } from '../support/api.js';
import { grant } from '../support/grants.js';
import { startNode } from '../support/node.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const [subject, action] = [{ type: 'user', id: 'ann' }, { name: 'documents:read' }];
const document = (id) => ({ type: 'document', id });
const ALLOWED = { subject, action, resource: document('a') };

let node, api;
const post = (path, body, headers = JSON_TYPE) => api.request(`POST /access/v1/${path}`, body, headers);
const ask = async (path, body) => (await post(path, body)).body;

beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
  const when = 'principal.properties.p && resource.properties.r && action.properties.a && context.c';
  await api.applyPolicy({ roles: { ...POLICY.roles, picky: { verbs: [{ verb: action.name, when }] } } });
  await api.send(
    ...['a', 'b', 'c'].map((resource) => ({
      type: 'resource.upserted',
      data: { resource, type: 'document', parent: 'ws' },
    })),
    ...[grant('ann', 'ws', 'editor'), grant('bo'), grant('cy', 'a'), grant('dee', 'a', 'picky')],
    { type: 'principal.suspended', data: { principal: 'rogue' } },
  );
});
afterAll(() => node.stop());

describe('an evaluation', () => {
  const picky = {
    subject: { type: 'user', id: 'dee', properties: { p: true } },
    action: { ...action, properties: { a: true } },
    resource: { ...document('a'), properties: { r: true } },
  };

  it.each([
    ['an allow', {}, 'granted'],
    ['unknown fields', { subject: { ...subject, more: 1 }, more: 1 }, 'granted'],
    ['a resource of another type', { resource: { type: 'folder', id: 'a' } }, 'originator_not_entitled'],
    ['any type for an unregistered one', { resource: { type: 'anything', id: 'ws' } }, 'granted'],
    ['an unknown action', { action: { name: 'fly' } }, 'unknown_verb'],
    ['all that a condition needs', { ...picky, context: { c: true } }, 'granted'],
    ['less than that', picky, 'originator_not_entitled'],
    ['a suspended agent', { context: { agent: 'rogue' } }, 'actor_suspended'],
    [
      'a suspended agent as an object',
      { context: { agent: { type: 'agent', id: 'rogue' } } },
      'actor_suspended',
    ],
  ])('is a 200 for %s', async (_, more, reason) => {
    const body = { decision: reason === 'granted', context: { reason } };
    expect(await post('evaluation', { ...ALLOWED, ...more })).toMatchObject({ status: 200, body });
  });

  it('takes the time of the sign-in, and needs it after a sign-out', async () => {
    await api.send({ type: 'sessions.revoked', time: '2020-01-01T00:00:00Z', data: { principal: 'bo' } });
    const at = (issuedAt, path = 'evaluation') =>
      ask(path, { ...ALLOWED, subject: { type: 'user', id: 'bo' }, context: { agent: 'other', issuedAt } });
    const missing = { context: { reason: 'session_revoked', message: expect.stringContaining('issuedAt') } };
    expect([await at(undefined), await at(undefined, 'search/action')]).toMatchObject([missing, missing]);
    expect([await at(1), await at('2021-01-01T00:00:00Z')]).toMatchObject([
      { decision: false },
      { decision: true },
    ]);
    expect(await at('noon')).toMatch(/^context.issuedAt: /);
  });

  it('lets no property overrule a stored one', async () => {
    const described = { type: 'principal.upserted', data: { principal: 'eve', properties: { p: false } } };
    await api.send(described, grant('eve', 'b', 'picky'));
    const request = {
      ...picky,
      subject: { ...picky.subject, id: 'eve' },
      resource: { ...picky.resource, id: 'b' },
      context: { c: true },
    };
    expect(await ask('evaluation', request)).toMatchObject({ decision: false });
    expect(await ask('search/resource', request)).toMatchObject({ results: [] });
  });

  it('records the agent as the actor', async () => {
    await post('evaluation', { ...ALLOWED, context: { agent: 'helper' } });
    expect((await api.ok('GET /v1/audit?actor=helper')).items).toMatchObject([
      { principal: 'ann', resource: 'a', allowed: true },
    ]);
  });

  it.each([
    ['no subject', { ...ALLOWED, subject: undefined }, /^subject: is required/],
    ['no type', { ...ALLOWED, resource: { id: 'a' } }, /^resource.type: is required/],
    ['a name that is a number', { ...ALLOWED, action: { name: 1 } }, /^action.name: must be a string/],
    [
      'an agent that cannot be read',
      { ...ALLOWED, context: { agent: ['rogue'] } },
      /^context.agent: must be/,
    ],
    ['an empty body', '', /not valid JSON/],
    ['another media type', ALLOWED, /^Content-Type/, { 'content-type': 'text/plain' }],
  ])('is a 400 with a message for %s', async (...[, request, message, headers]) => {
    expect(await post('evaluation', request, headers)).toMatchObject({
      status: 400,
      body: expect.stringMatching(message),
    });
  });

  it("returns the request's id with an answer, a refusal and a 401", async () => {
    const headers = { ...JSON_TYPE, 'x-request-id': 'any text' };
    const answers = [
      await post('evaluation', ALLOWED, headers),
      await post('search/action', {}, headers),
      await apiOf(node, '').request('POST /access/v1/evaluation', ALLOWED, headers),
    ];
    expect(answers.map((each) => [each.status, each.headers.get('x-request-id')])).toEqual(
      [200, 400, 401].map((status) => [status, 'any text']),
    );
    expect(answers[2].headers.get('www-authenticate')).toMatch(/^Bearer/);
  });
});

describe('a batch', () => {
  const [yes, no, bad] = [{}, { resource: document('z') }, { resource: { id: 'a' } }];

  it.each([
    [undefined, [no, bad, yes, null], [false, false, true, false]],
    ['execute_all', [yes, no, yes], [true, false, true]],
    ['deny_on_first_deny', [yes, no, yes], [true, false]],
    ['deny_on_first_deny', [yes, bad, yes], [true, false]],
    ['deny_on_first_deny', [yes, yes], [true, true]],
    ['permit_on_first_permit', [bad, no, yes, no, bad], [false, false, true]],
    ['permit_on_first_permit', [bad], [false]],
  ])('with %s takes %j', async (semantic, evaluations, decisions) => {
    const answer = await ask('evaluations', {
      ...ALLOWED,
      evaluations,
      options: { evaluations_semantic: semantic },
    });
    expect(answer).toEqual({
      evaluations: decisions.map((decision) => ({ decision, context: expect.any(Object) })),
    });
  });

  it("says what is wrong with a bad item, whose key replaces the default's whole", async () => {
    const { evaluations } = await ask('evaluations', { ...ALLOWED, evaluations: [bad] });
    expect(evaluations[0].context.error).toEqual({ status: 400, message: 'resource.type: is required' });
  });

  it.each([undefined, []])('is a single evaluation if its items are %j', async (evaluations) => {
    expect(await ask('evaluations', { ...ALLOWED, evaluations })).toEqual(await ask('evaluation', ALLOWED));
  });

  it('audits only what it answers', async () => {
    const options = { evaluations_semantic: 'deny_on_first_deny' };
    await post('evaluations', { ...ALLOWED, context: { agent: 'batcher' }, evaluations: [no, yes], options });
    expect((await api.ok('GET /v1/audit?actor=batcher')).items).toMatchObject([{ resource: 'z' }]);
  });

  it('refuses an unknown semantic', async () => {
    expect(
      (
        await post('evaluations', {
          ...ALLOWED,
          evaluations: [yes],
          options: { evaluations_semantic: 'any' },
        })
      ).status,
    ).toBe(400);
  });
});

describe('a search', () => {
  it.each([
    ['subject', ['ann', 'bo', 'cy'].map((id) => ({ type: 'user', id }))],
    ['resource', ['a', 'b', 'c'].map(document)],
    ['action', [{ name: 'documents:read' }, { name: 'documents:write' }]],
  ])('for each %s ignores the one that was sent, and pages', async (sought, results) => {
    expect(await ask(`search/${sought}`, ALLOWED)).toMatchObject({ page: { next_token: '' }, results });
    const first = await ask(`search/${sought}`, { ...ALLOWED, page: { limit: 1 } });
    const rest = await ask(`search/${sought}`, { ...ALLOWED, page: { token: first.page.next_token } });
    expect([first.page.count, [...first.results, ...rest.results], rest.page.next_token]).toEqual([
      1,
      results,
      '',
    ]);
    const changed = { ...ALLOWED, context: { other: 1 }, page: { token: first.page.next_token } };
    expect((await post(`search/${sought}`, changed)).status).toBe(400);
  });

  it.each([
    ['subject', { subject: { type: 'spaceship' } }],
    ['subject', { resource: { type: 'folder', id: 'a' } }],
    ['resource', { resource: { type: 'spaceship' } }],
    ['resource', { subject: { type: 'user', id: 'nobody' } }],
    ['action', { resource: { type: 'folder', id: 'a' } }],
    ...['subject', 'resource', 'action'].map((sought) => [sought, { context: { agent: 'rogue' } }]),
  ])('for a %s finds nothing with %j', async (sought, more) => {
    expect(await post(`search/${sought}`, { ...ALLOWED, ...more })).toMatchObject({
      status: 200,
      body: { results: [] },
    });
  });
});

it('publishes its endpoints under the origin that was asked, or the one that is set', async () => {
  const line = 'GET /.well-known/authzen-configuration';
  const { policy_decision_point: base, ...endpoints } = await apiOf(node, '').ok(line);
  expect([base, Object.keys(endpoints).length]).toEqual([node.url, 5]);
  for (const url of Object.values(endpoints))
    await api.ok(`POST ${url.slice(base.length)}`, ALLOWED, JSON_TYPE);

  const proxied = await startNode({ env: { SAYSO_PUBLIC_URL: 'https://pdp.example/' } });
  expect(await apiOf(proxied).ok(line)).toMatchObject({ policy_decision_point: 'https://pdp.example' });
  await proxied.stop();
});
