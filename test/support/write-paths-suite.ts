// One person's grant, membership and block, under every way of writing them at once.
import { randomUUID } from 'node:crypto';
import { expect } from '@jest/globals';
import fc from 'fast-check';
import { Transport } from '#client/http';
import { Sync } from '../../apps/cli/src/sync/sync.js';
import { backfilled } from '../../apps/cli/src/transfer/backfill.js';
import { apiOf } from './api.js';
import { membersOf, newDirectory } from './scim.js';

// For a longer search: SAYSO_TEST_SEED=7 SAYSO_TEST_HISTORIES=2000
const seed = Number(process.env.SAYSO_TEST_SEED ?? 1);
const numRuns = Number(process.env.SAYSO_TEST_HISTORIES ?? 25);
export const TIMEOUT_MS = 60_000 + numRuns * 2000;

const THINGS = ['grant', 'membership', 'unblock'];

const anyOf = (...values) => fc.noBias(fc.constantFrom(...values));
const step = (weight, act, fields = {}) => ({
  weight,
  arbitrary: fc.record({ act: fc.constant(act), ...fields }),
});
const sending = {
  thing: anyOf(...THINGS),
  skew: anyOf(undefined, undefined, -25, -2, 25),
  byFeed: anyOf(false, true),
};

const stories = fc.noBias(
  fc.array(
    fc.oneof(
      step(3, 'give', sending),
      step(6, 'take', { ...sending, way: fc.nat() }),
      step(2, 'replay', { which: fc.nat() }),
      step(1, 'schedule'),
      step(2, 'import', { isDump: anyOf(false, true) }),
      step(3, 'sync', { lists: anyOf(true, true, true, false) }),
      step(1, 'backUp'),
      step(2, 'restore'),
      step(1, 'pushAgain'),
      step(1, 'recreate', { kind: anyOf('user', 'group') }),
    ),
    { minLength: 12, maxLength: 20 },
  ),
);

async function* linesOf(events) {
  for (const [number, event] of events.entries()) yield { number, event, text: JSON.stringify(event) };
}

async function storyOn(node, directory, publish, reached) {
  const api = apiOf(node);
  const transport = new Transport({ url: node.url, key: node.adminKey, timeoutMs: 30_000 });
  const name = randomUUID();
  const [principal, group, resource] = ['u', 'g', 'r'].map((letter) => `${directory.prefix}${name}${letter}`);
  const event = (type, data) => ({ type, data });
  const viewer = { principal, role: 'viewer', resource };
  const giving = {
    grant: event('role.granted', viewer),
    membership: event('member.added', { group, principal }),
    unblock: event('access.unblocked', { principal, resource }),
  };
  const taking = {
    grant: [
      event('role.revoked', viewer),
      event('access.revoked', { principal, resource }),
      event('grants.revoked', { resource }),
      event('role.changed', { ...viewer, role: 'editor', revokeOnly: true }),
    ],
    membership: [event('member.removed', { group, principal })],
    unblock: [event('access.blocked', { principal, resource })],
  };

  const createUser = () => directory.user({ externalId: `${name}u` });
  const createGroup = () => directory.group({ displayName: `${name}g`, members: membersOf(user) });
  let user = await createUser();
  let team = await createGroup();
  await api.send(giving.grant);

  const sent = [];
  /** What has been taken away, and not given back on purpose. */
  const taken = new Set();
  /** What a listing has lacked since it was taken. */
  const dropped = new Set();
  /** What a sender's own time may stand behind, which a removal need not beat. */
  const timed = new Set();

  async function held() {
    const { grants, groups, blocks } = await api.ok('POST /v1/snapshot', { principal, waitForFeed: true });
    return { grant: grants.length > 0, membership: groups.length > 0, unblock: blocks.length === 0 };
  }
  async function send(body, { skew, byFeed }) {
    const message = { ...body, time: skew && new Date(Date.now() + skew * 1000).toISOString() };
    if (skew) sent.push(message);
    return byFeed && publish ? void (await publish(message)) : (await api.send(message)).results[0];
  }
  async function importing(events, flags = {}) {
    const marked = [];
    for await (const line of backfilled(linesOf(events), flags, transport)) marked.push(line.event);
    const { results } = await api.send(...marked);
    if (results.some(({ withheld }) => withheld)) reached.add('a withheld row');
  }
  const exported = async () =>
    (await api.ok('GET /v1/export'))
      .split('\n')
      .flatMap((line) => (line.includes(name) ? JSON.parse(line) : []));
  let backup = await exported();

  const acts = {
    async give({ thing, ...how }) {
      taken.delete(thing);
      if (how.skew) timed.add(thing);
      await send(giving[thing], how);
    },
    async take({ thing, way, ...how }) {
      const result = await send(taking[thing][way % taking[thing].length], how);
      const stands = (await held())[thing];
      if (result) expect(result.accessStands ?? false).toBe(stands);
      if (stands) expect([thing, timed.has(thing), how.skew !== undefined]).toEqual([thing, true, true]);
      if (!stands && !taken.has(thing)) dropped.delete(thing);
      if (!stands) taken.add(thing);
      if (how.skew < 0) reached.add(stands ? 'a removal that lost' : 'a slow clock');
    },
    replay: ({ which }) => sent.length > 0 && api.send(sent[which % sent.length]),
    schedule: () => api.send({ ...event('role.changed', viewer), time: '2099-01-04T09:00:00Z' }),
    async import({ isDump }) {
      if (isDump) for (const thing of THINGS) timed.add(thing);
      await importing(Object.values(giving), { asOf: isDump ? new Date().toISOString() : undefined });
    },
    async sync({ lists }) {
      const sync = new Sync(transport, name, new Date().toISOString());
      await sync.compare(linesOf(lists ? [giving.grant, giving.membership] : []));
      for await (const outcomes of sync.send(false)) for (const { action } of outcomes) reached.add(action);
      for (const thing of ['grant', 'membership']) {
        timed.add(thing);
        if (!lists) dropped.add(thing);
        else if (dropped.has(thing)) taken.delete(thing);
      }
    },
    backUp: async () => (backup = await exported()),
    restore: () => importing(backup),
    pushAgain: () => directory.put(team, { members: membersOf(user) }),
    async recreate({ kind }) {
      await directory.delete(kind === 'user' ? user : team);
      if (kind === 'user') user = await createUser();
      else team = await createGroup();
      // The directory has dropped the member, and may list them anew.
      taken.delete('membership');
    },
  };

  return async (next) => {
    await acts[next.act](next);
    const now = await held();
    expect({ next, back: [...taken].filter((thing) => now[thing]) }).toEqual({ next, back: [] });
    if (taken.size > 0) reached.add(next.act);
  };
}

/** `publish` sends an event through Kafka, if the node has a feed. */
export async function mixWritePaths(node, publish?) {
  const directory = await newDirectory(node);
  const reached = new Set();
  const property = fc.asyncProperty(stories, async (story) => {
    const play = await storyOn(node, directory, publish, reached);
    for (const next of story) await play(next);
  });
  await fc.assert(property, { seed, numRuns });
  const wanted = [
    'replay',
    'schedule',
    'restore',
    'pushAgain',
    'recreate',
    'withheld',
    'a withheld row',
    'a slow clock',
  ];
  expect(wanted.filter((situation) => !reached.has(situation))).toEqual([]);
}
