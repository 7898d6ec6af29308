import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiOf, eventually } from '../../support/api.js';
import { grant, read, revoke } from '../../support/grants.js';
import { kafkaClients } from '../../support/kafka.js';
import { startNode } from '../../support/node.js';
import { percentile } from '../numbers.js';
import { ms, progress, seconds, under, whole } from '../report.js';
import { bulkApiOf, profileArgs } from '../systems/sayso.js';
import { heavyRequests } from './heavy-requests.js';

const PAUSE_MS = 10;
const GIVE_UP_MS = 120_000;
const AIM_MS = 250;
const LEAVERS = 4000;

/** How long a revocation takes while one legal request is as heavy as it can be. */
export async function contention(stage) {
  const feed = await stage.feed();
  const clients = kafkaClients(feed.env.SAYSO_KAFKA_BROKERS.split(','));
  stage.afterSection(clients.close);
  const producers = [await clients.producer(), await clients.producer()];
  const publish = (partition, value) =>
    producers[partition].send({
      topic: feed.env.SAYSO_KAFKA_TOPICS,
      messages: [{ partition, value: JSON.stringify(value) }],
    });
  const databaseUrl = await stage.database();
  const nodes = [];
  for (const profile of ['contention', undefined]) {
    const env = {
      SAYSO_DATABASE_URL: databaseUrl,
      ...feed.env,
      ...(nodes[0] && { SAYSO_ADMIN_KEY: nodes[0].adminKey }),
    };
    nodes.push(await startNode({ env, nodeArgs: profileArgs(stage, profile) }));
    stage.afterSection(nodes.at(-1).stop);
  }
  const [busy, other] = nodes.map((node) => bulkApiOf(node));
  await apiOf(nodes[0]).applyPolicy();
  const { key } = await busy.call('POST /v1/keys', { name: 'heavy', scopes: ['admin'] });

  let [granted, revoked] = [0, 0];
  const ways = {
    'The same node': (principal) => busy.call('POST /v1/events', revoke(principal, 'ws_left')),
    'Another node': (principal) => other.call('POST /v1/events', revoke(principal, 'ws_left')),
    async Kafka(principal) {
      await publish(0, revoke(principal, 'ws_left'));
      const giveUpAt = performance.now() + GIVE_UP_MS;
      while ((await other.call('POST /v1/check', read(principal, 'ws_left'))).allowed) {
        assert(performance.now() < giveUpAt, 'A revocation never came.');
        await sleep(2);
      }
    },
  };

  /** Revokes by every way at once, one revocation after another, for as long as `work` lasts. */
  async function beside(work) {
    const grants = [];
    while (granted < revoked + LEAVERS) grants.push(grant(`leaver_${granted++}`, 'ws_left'));
    await busy.sendAll(grants);
    const startedAt = performance.now();
    let took;
    const working = work().finally(() => (took = (performance.now() - startedAt) / 1000));
    const revoking = Object.values(ways).map(async (way) => {
      const waits = [];
      do {
        const sentAt = performance.now();
        await way(`leaver_${revoked++}`);
        waits.push(performance.now() - sentAt);
        await sleep(PAUSE_MS);
      } while (took === undefined && revoked < granted);
      return waits;
    });
    const [, ...waits] = await Promise.all([working, ...revoking]);
    return { took, waits };
  }

  await eventually(() => ways.Kafka('nobody'));
  await beside(() => sleep(1000));
  const rows = [{ name: 'Nothing', ...(await beside(() => sleep(1000))) }];
  const heavy = { ...nodes[0], adminKey: key };
  for (const { name, prepare } of heavyRequests({
    node: heavy,
    publish,
    databaseUrl,
    scale: stage.options.scale,
  })) {
    progress(name);
    rows.push({ name, ...(await beside(await prepare())) });
  }

  return {
    title: 'A revocation beside a heavy request',
    table: [
      ['Beside', 'Which takes', ...Object.keys(ways), 'Revocations'],
      ...rows.map(({ name, took, waits }) => [
        name,
        seconds(took),
        ...waits.map((each) => `${ms(percentile(each, 50))}, at most ${ms(Math.max(...each))}`),
        whole(waits.flat().length),
      ]),
    ],
    notes: [
      'Revocations are sent one after another by all three ways at once, for as long as the request lasts. Each cell ' +
        'has the median and the longest. By Kafka, the time runs from before the record is sent to the first denial.',
    ],
    targets: rows
      .slice(1)
      .map(({ name, waits }) =>
        under(`The slowest revocation beside: ${name}`, Math.max(...waits.flat()), AIM_MS, ms),
      ),
    raw: rows,
  };
}
