import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { switchedOff } from '../faults/switched-off/index.js';
import { apiOf } from '../support/api.js';
import { afterTest, createFeed, feedRefusal } from '../support/feed.js';
import { startNode } from '../support/node.js';
import { asBot, digestOf, event, startReading, TASKS_POLICY, TASKS_WORLD } from '../support/tasks-world.js';
import { useTwoNodes } from '../support/two-nodes.js';

const check = (api, ...asked) => api.ok('POST /v1/check', asBot(...asked));
const reason = async (api, ...asked) => (await check(api, ...asked)).reason;

describe('two nodes on PostgreSQL', () => {
  const nodes = useTwoNodes();
  let one, other;
  beforeAll(async () => {
    [one, other] = nodes.map((node) => apiOf(node));
    await one.applyPolicy(TASKS_POLICY);
    await one.send(...TASKS_WORLD);
  });

  /** Approves one call, and gives how many of 50 uses at once are allowed. */
  async function race(apis, hasSpendKeys) {
    const actor = randomUUID();
    const use = (api) => check(api, 'wipe', 'a', { actor, spend: hasSpendKeys ? randomUUID() : undefined });
    await one.ok(`POST /v1/approvals/${(await use(other)).approval.id}`, { decision: 'approve' });
    const answers = await Promise.all(Array.from({ length: 50 }, (_, index) => use(apis[index % 2])));
    return answers.filter(({ allowed }) => allowed).length;
  }

  it.each([true, false])(
    'allow one of 50 uses of an approval (with spend keys: %s)',
    async (hasSpendKeys) => {
      for (let round = 0; round < 5; round++) expect(await race([one, other], hasSpendKeys)).toBe(1);
    },
  );

  it("would allow more without the account's lock", async () => {
    const options = {
      env: { SAYSO_DATABASE_URL: nodes[0].databaseUrl },
      nodeArgs: switchedOff('budget-lock'),
    };
    const careless = await Promise.all([startNode(options), startNode(options)]);
    for (const node of careless) afterTest(node.kill);
    let most = 0;
    for (let round = 0; round < 30 && most <= 1; round++)
      most = await race(
        careless.map((node) => apiOf(node)),
        true,
      );
    expect(most).toBeGreaterThan(1);
  });

  it('ask for approval on one after a use on the other', async () => {
    for (const run of ['first', 'second', 'third']) {
      expect(await reason(other, 'send', 'a', { run })).toBe('granted');
      expect(await reason(one, 'browse', 'a', { run })).toBe('granted');
      expect(await reason(other, 'send', 'a', { run })).toBe('approval_required');
    }
  });
});

describe('through Kafka', () => {
  async function start(feed, env?) {
    const node = await feed.start(env);
    await node.applyPolicy(TASKS_POLICY);
    return node;
  }

  it('each bound on an agent holds from the acknowledgement, on a node that does not consume', async () => {
    const feed = await createFeed({ partitions: 3 });
    await (await start(feed)).send(...TASKS_WORLD);
    const other = await start(feed, { SAYSO_KAFKA_CONSUME: 'false' });
    const token = digestOf('own');
    const cases = [
      [startReading('r'), { run: 'r' }, 'outside_task'],
      [event('run.bound', { run: 'r', token, expiresAt: '2099-01-01T00:00:00Z' }), { token }, 'run_mismatch'],
      [
        event('delegation.revoked', { principal: 'ann', actor: 'cut' }),
        { actor: 'cut' },
        'delegation_revoked',
      ],
      [event('access.blocked', { principal: 'kept', resource: 'org' }), { actor: 'kept' }, 'blocked'],
    ];
    for (const [bound, delegation, expected] of cases) {
      expect(await reason(other, 'read', 'b', delegation)).toBe('granted');
      await feed.publish(bound);
      expect(await reason(other, 'read', 'b', delegation)).toBe(expected);
    }
  });

  it('a malformed start holds its principal, and a malformed binding everyone', async () => {
    const feed = await createFeed();
    const node = await start(feed);
    await node.send(...TASKS_WORLD);
    const ask = async (principal) =>
      (await node.request('POST /v1/check', asBot('read', 'b', { run: 'r' }, { principal }))).body;
    await feed.publish(startReading('r', { limits: [{ verb: 'read', resource: 'a' }] }));
    expect(await ask('ann')).toMatchObject(feedRefusal(/may take access from "ann"/));
    expect(await ask('bo')).toMatchObject({ allowed: true });
    await feed.publish(event('run.bound', { run: 'r', token: 'short' }));
    expect(await ask('bo')).toMatchObject(feedRefusal(/may take access from anyone/));
  });
});
