import { randomUUID } from 'node:crypto';
import { describe, expect, it } from '@jest/globals';
import { createTopic } from '../servers/index.js';
import { createFeed, feedRefusal } from '../support/feed.js';
import { grant } from '../support/grants.js';

const mayWrite = { verb: 'documents:write' };

async function startWith(example, foreignTopic) {
  const feed = await createFeed();
  await createTopic({ name: foreignTopic });
  const node = await feed.start({
    SAYSO_KAFKA_MAPPER: `examples/mappers/${example}.js`,
    SAYSO_KAFKA_TOPICS: `${feed.topic},${foreignTopic}`,
  });
  await feed.publish(grant('native'));
  expect(await node.allows('native')).toBe(true);
  const refusals = async () => (await node.ok('GET /v1/dead-letters')).items.map(({ reason }) => reason);
  return { node, refusals, publish: (...items) => feed.publishTo(foreignTopic, ...items) };
}

describe('the example mappers', () => {
  it('follow a home-grown schema', async () => {
    const { node, publish, refusals } = await startWith('home-grown', `identity.${randomUUID()}`);
    const steps = [
      [{ action: 'MEMBER_ROLE_SET', spaceId: 'ws', role: 'EDITOR' }, true],
      [{ action: 'USER_DEACTIVATED' }, false],
      [{ action: 'USER_REACTIVATED' }, true],
      [{ action: 'USER_SIGNED_IN' }, true],
      [{ action: 'MEMBER_REMOVED', spaceId: 'ws' }, false],
      [{ action: 'MEMBER_ROLE_SET', spaceId: 'org', role: 'ADMIN' }, false],
      [{ action: 'SPACE_TRANSFERRED', spaceId: 'ws', toOrgId: 'org' }, true],
    ] as const;
    for (const [index, [message, allowed]] of steps.entries()) {
      await publish({
        eventId: `e${index}`,
        occurredAt: `2026-01-01T00:00:0${index}Z`,
        userId: 'u',
        ...message,
      });
      expect([index, await node.allows('u', mayWrite)]).toEqual([index, allowed]);
    }
    await publish({ action: 'USER_BANNED' });
    expect(await node.ask('u')).toMatchObject(feedRefusal(/refused record/));
    expect(await refusals()).toEqual(['the mapper failed: unknown action USER_BANNED']);
  });

  it("follow Debezium's change records", async () => {
    const { node, publish, refusals } = await startWith('debezium', `${randomUUID()}.public.memberships`);
    const row = (role) => ({ user_id: 'u', workspace_id: 'ws', role });
    const change = (lsn, op, before, after) => ({ before, after, op, source: { lsn, table: 'memberships' } });
    const insert = change(40, 'c', null, row('editor'));
    const rights = async () => [await node.allows('u'), await node.allows('u', mayWrite)];

    await publish({ schema: { type: 'struct' }, payload: change(10, 'r', null, row('editor')) });
    expect(await rights()).toEqual([true, true]);
    await publish(change(20, 'u', null, row('viewer')));
    expect(await rights()).toEqual([true, false]);
    await publish(change(30, 'd', row(''), null), { key: 'u', value: null }, insert);
    expect(await rights()).toEqual([true, true]);
    await publish(change(50, 'd', row(''), null), insert);
    expect(await rights()).toEqual([false, false]);
    await publish(change(60, 't'));
    expect(await node.ask('u')).toMatchObject(feedRefusal(/refused record/));
    expect(await refusals()).toEqual(['the mapper failed: cannot follow the operation "t"']);
  });
});
