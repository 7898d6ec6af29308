import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, it } from '@jest/globals';
import { Sayso } from '@sayso/client';
import { cliOf } from '../../apps/cli/test/cli.js';
import { RoleTable, serviceAt } from '../../examples/adoption/service.js';
import { apiOf, eventually } from '../support/api.js';
import { startNode } from '../support/node.js';

const MAY_INVITE = { verbs: ['members:invite'] };
const BUSY = ['busy0', 'busy1', 'busy2'];
const MOST_ROUNDS = 20_000;

it('takes a service through backfill, shadow and enforcement, under traffic and role changes', async () => {
  const node = await startNode();
  const [api, sayso] = [apiOf(node), new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 30_000 })];
  const table = new RoleTable();
  for (const [user, role] of Object.entries({
    quiet: 'admin',
    leaver: 'admin',
    founder: 'owner',
    guest: 'viewer',
  })) {
    await table.set(user, 'ws', role);
  }

  const disagreements = [];
  const guard = {
    sayso,
    issuer: 'https://id.example',
    audience: 'a',
    onDisagreement: (each) => disagreements.push(each),
  };
  const parts = { table, userOf: ({ headers }) => headers['x-session'], guard };
  let deployed = serviceAt('own check', parts);
  const server = createServer((request, response) => deployed.app(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/workspaces/ws/members`;

  // Nobody's role changes during a request of theirs, so each has one right answer.
  const wrong = [];
  let [requests, isOver] = [0, false];
  async function visit(user) {
    const expected = ['admin', 'owner'].includes(table.roleOf(user, 'ws')) ? 201 : 403;
    const response = await fetch(url, { method: 'POST', headers: { 'x-session': user } });
    await response.text();
    if (response.status !== expected) wrong.push([user, response.status]);
    requests++;
  }
  async function trafficOf(user) {
    for (let round = 0; !isOver && round < MOST_ROUNDS; round++) {
      await table.set(user, 'ws', round % 2 ? 'admin' : 'viewer');
      for (const visitor of [user, 'quiet', 'founder', 'guest']) await visit(visitor);
    }
  }
  const moreTraffic = (until = requests + 60) => eventually(() => expect(requests).toBeGreaterThan(until));
  const traffic = Promise.all(BUSY.map(trafficOf));

  try {
    // The planted mistake: the policy has forgotten that owners may invite.
    await api.applyPolicy({ roles: { viewer: {}, admin: MAY_INVITE, owner: {} } });
    table.sayso = sayso;
    await moreTraffic();
    const [takenAt, dump] = [new Date(Date.now() - 1).toISOString(), table.dump()];
    await table.set('leaver', 'ws', 'viewer');
    for (let attempt = 0; attempt < 2; attempt++) {
      expect(
        await cliOf(node)(['import', '--format', 'csv', '--as-of', takenAt], { input: dump }),
      ).toMatchObject({
        code: 0,
        stderr: expect.stringMatching(/^(warning: row \d+: it would give back.*\n)+$/),
      });
    }

    deployed = serviceAt('observing', parts);
    await moreTraffic();
    await eventually(() => expect(deployed.guard.observed.agreed).toBeGreaterThan(20));
    // A busy user's role may change between the two checks, and so disagree for a moment.
    const lasting = () => disagreements.filter(({ principal }) => !BUSY.includes(principal));
    await eventually(() => expect(lasting()).not.toEqual([]));
    expect(new Set(lasting().map(({ principal }) => principal))).toEqual(new Set(['founder']));
    expect(lasting()[0]).toMatchObject({
      ...{ route: 'POST /workspaces/ws/members', wasAllowed: true, reason: 'originator_not_entitled' },
      explanation: { nearMisses: [{ kind: 'role_lacks_verb', grant: { role: 'owner' } }] },
    });

    await api.applyPolicy({ roles: { viewer: {}, admin: MAY_INVITE, owner: MAY_INVITE } });
    deployed = serviceAt('enforcing', parts);
    await moreTraffic();
    await visit('leaver');
  } finally {
    isOver = true;
    await traffic;
    server.close().closeAllConnections();
    await node.stop();
  }
  expect(wrong).toEqual([]);
}, 120_000);
