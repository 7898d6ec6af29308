/**
 * The requests and expected decisions of the OpenID AuthZEN interop, from https://github.com/openid/authzen at
 * e287920eed84 (MIT). The policies here say in Sayso's terms what its scenarios describe.
 */
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../support/api.js';
import { grant } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { outsideData } from './data.js';

const todo = JSON.parse(outsideData('authzen-todo', 'decisions-authorization-api-1_0-02.json'));
const gateway = JSON.parse(outsideData('authzen-gateway', 'decisions.json'));

/** By the start of their ids. */
const USERS = {
  CiRmZDA2: ['rick@the-citadel.com', 'admin', 'evil_genius'],
  CiRmZDE2: ['morty@the-citadel.com', 'editor'],
  CiRmZDI2: ['summer@the-smiths.com', 'editor'],
  CiRmZDM2: ['beth@the-smiths.com', 'viewer'],
  CiRmZDQ2: ['jerry@the-smiths.com', 'viewer'],
};

const when = 'resource.properties.ownerID == principal.properties.email';
const POLICY = {
  roles: {
    viewer: { verbs: ['can_read_user', 'can_read_todos', 'GET'] },
    editor: {
      includes: ['viewer'],
      verbs: [
        'can_create_todo',
        { verb: 'can_update_todo', when },
        { verb: 'can_delete_todo', when },
        'POST',
        'PUT',
        'DELETE',
      ],
    },
    admin: { includes: ['editor'], verbs: ['can_delete_todo'] },
    evil_genius: { includes: ['editor'], verbs: ['can_update_todo'] },
  },
};

let node, api;

beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
  await api.applyPolicy(POLICY);
  for (const principal of new Set(
    [todo, gateway].flatMap(({ evaluation }) => evaluation.map(({ request }) => request.subject.id)),
  )) {
    const [email, ...roles] = USERS[principal.slice(0, 8)];
    const described = { type: 'principal.upserted', data: { principal, properties: { email } } };
    await api.send(described, ...roles.map((role) => grant(principal, '*', role)));
  }
});
afterAll(() => node?.stop());

const ask = (path, request) =>
  api.ok(`POST /access/v1/${path}`, request, { 'content-type': 'application/json' });

it('has all the published cases', () => {
  expect([todo.evaluation, todo.evaluations, gateway.evaluation].map(({ length }) => length)).toEqual([
    40, 3, 25,
  ]);
});

describe.each([
  ['Todo', todo],
  ['gateway', gateway],
])('the %s scenario', (_, { evaluation }) => {
  it.each(evaluation)('case $#: $request.action.name', async ({ request, expected }) => {
    expect(await ask('evaluation', request)).toMatchObject({ decision: expected });
  });
});

it.each(todo.evaluations)('Todo batch $#', async ({ request, expected }) => {
  expect(await ask('evaluations', request)).toMatchObject({ evaluations: expected });
});
