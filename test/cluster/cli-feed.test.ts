import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from '@jest/globals';
import { cliOf } from '../../apps/cli/test/cli.js';
import { createTopic } from '../servers/index.js';
import { eventually } from '../support/api.js';
import { createFeed, scratchFolder } from '../support/feed.js';

const CHECK = 'check ann documents:read ws --wait-for-feed';
const REVOCATION = { type: 'role.revoked', data: { principal: 'ann', role: 'viewer', resource: 'ws' } };

let feed, topic, node, sayso;

async function restart(settings = {}) {
  await node?.release();
  node = await feed.start({ SAYSO_FEED_DEADLINE: '', ...settings });
  sayso = cliOf(node);
}

const produce = (...values: string[]) => feed.publish(...values.map((value) => ({ value })));

const eventuallyPrints = (command: string, pattern: RegExp) =>
  eventually(async () => {
    const { stdout, stderr } = await sayso(command);
    expect(stdout + stderr).toMatch(pattern);
  });

beforeEach(async () => {
  feed = await createFeed();
  topic = feed.topic;
  await restart();
  await node.send({ ...REVOCATION, type: 'role.granted' });
  await eventuallyPrints(CHECK, /^allowed/);
});

describe('the CLI and the feed', () => {
  it('shows dead letters without their control characters, and retries and drops them', async () => {
    await produce('\x1b[2J\x9b31m\nforged line', 'revoke ann');
    await eventuallyPrints('status', /dead letters +2; see/);
    await eventuallyPrints('status', new RegExp(`\n${topic} +0 +2 +2 +0\n`));

    const firstPage = await sayso('dead-letters list --limit 1');
    expect(firstPage.stdout).toContain('value    \\u001b[2J\\u009b31m\\u000aforged line\n');
    expect(firstPage.stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
    const [garbage] = firstPage.stdout.split('\n');
    const [more] = /--cursor \S+/.exec(firstPage.stderr)!;
    const [foreign] = JSON.parse((await sayso(`dead-letters list --json ${more}`)).stdout).items;

    expect(await sayso(['dead-letters', 'retry', foreign.id])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('still refused'),
    });
    const mapper = join(await scratchFolder(), 'mapper.mjs');
    await writeFile(mapper, `export default () => [${JSON.stringify(REVOCATION)}];`);
    await restart({ SAYSO_KAFKA_MAPPER: mapper });
    expect((await sayso(['dead-letters', 'retry', foreign.id])).stdout).toContain(': applied');
    expect((await sayso('check ann documents:read ws')).code).toBe(1);

    expect((await sayso(['dead-letters', 'drop', garbage])).code).toBe(0);
    expect((await sayso('dead-letters list')).stdout).toBe('no dead letters\n');
  });

  it('bypasses a feed that is stuck, says so in the answer, and accepts a gap', async () => {
    await restart({ SAYSO_KAFKA_CONSUME: 'false', SAYSO_FEED_DEADLINE: '300ms' });
    await produce(JSON.stringify(REVOCATION));
    expect((await sayso(CHECK)).code).toBe(2);

    expect((await sayso('feed bypass --for 15m')).stdout).toMatch(/^bypassing the feed until /);
    expect((await sayso(CHECK)).stdout).toMatch(/^allowed \(revision \d+, feed bypassed\)/);
    expect((await sayso('status')).stdout).toMatch(/\nbypass +until /);
    expect((await sayso('feed bypass --end')).code).toBe(0);
    expect((await sayso(CHECK)).code).toBe(2);

    const admin = await feed.kafka.admin();
    await admin.fetchTopicOffsets(topic); // kafkajs deletes only from a topic whose metadata it has loaded.
    await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '1' }] });
    await restart();
    await eventuallyPrints(CHECK, /lost offsets 0 to 0.*sayso feed accept-gap/);
    await eventuallyPrints('status', /\nfeed +not current: .*\ngap +.*lost offsets/s);
    expect((await sayso(['feed', 'accept-gap', topic])).code).toBe(0);
    await eventuallyPrints(CHECK, /^allowed/);
  });

  it('forgets a topic only once it is out of the settings', async () => {
    expect((await sayso(['feed', 'forget', topic])).stderr).toContain('first remove topic');
    await restart({ SAYSO_KAFKA_TOPICS: await createTopic() });
    await produce(JSON.stringify(REVOCATION));
    expect((await sayso(CHECK)).code).toBe(2);
    expect((await sayso(['feed', 'forget', topic])).code).toBe(0);
    await eventuallyPrints(CHECK, /^allowed/);
  });
});
