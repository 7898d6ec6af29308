import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiOf, eventually } from '../../support/api.js';
import { spawnConnector } from '../../support/keycloak-connector.js';
import { startExampleRealm } from '../../support/keycloak-realm.js';
import { startNode } from '../../support/node.js';
import { percentile, seeded, times } from '../numbers.js';
import { ms, under, whole } from '../report.js';

/** The connector's default. */
const POLL_MS = 250;
const BETWEEN_CHECKS_MS = 5;
const GIVE_UP_MS = 30_000;
const DELEGATION = { actor: 'assistant', scopes: ['documents:read'] };

/** How soon an agent is refused once an admin has taken its user's access away in Keycloak. */
export async function keycloak(stage) {
  const revocations = stage.options.quick ? 5 : 40;
  const { realm, nodes } = await startAll(stage);
  const group = await realm.addGroup();
  const data = { group: `keycloak:${realm.name}:group:${group}`, role: 'viewer', resource: 'ws' };
  await nodes[0].applyPolicy();
  await nodes[0].send({ type: 'role.granted', data });

  const ways = {
    'Removed from a group': (user) => realm.leave(user, group),
    Disabled: (user) => realm.setEnabled(user, false),
  };
  const isAllowedAnywhere = async (user) => {
    const checks = nodes.map((node) => node.check(user, 'documents:read', 'ws', { delegation: DELEGATION }));
    return (await Promise.all(checks)).some(({ allowed }) => allowed);
  };

  const below = seeded(1);
  const raw = {};
  for (const [way, revoke] of Object.entries(ways)) {
    const users = await Promise.all(times(revocations, () => realm.addUser()));
    for (const user of users) await realm.join(user, group);
    for (const user of users) await eventually(async () => assert(await isAllowedAnywhere(user)));
    raw[way] = [];
    for (const user of users) {
      // Uneven, so that revocations do not fall into step with the polls.
      await sleep(below(POLL_MS));
      await revoke(user);
      const answeredAt = performance.now();
      while (await isAllowedAnywhere(user)) {
        assert(performance.now() - answeredAt < GIVE_UP_MS, 'A revocation never came.');
        await sleep(BETWEEN_CHECKS_MS);
      }
      raw[way].push(performance.now() - answeredAt);
    }
  }
  return reportOf(raw);
}

async function startAll(stage) {
  const feed = await stage.feed();
  const realm = await startExampleRealm({});
  stage.afterSection(realm.stop);
  const env = { ...feed.env, SAYSO_DATABASE_URL: await stage.database() };
  const nodes = await Promise.all([startNode({ env }), startNode({ env })]);
  stage.afterSection(() => Promise.all(nodes.map((node) => node.stop())));
  const folder = await mkdtemp(join(tmpdir(), 'sayso-connector-'));
  stage.afterSection(() => rm(folder, { recursive: true }));
  const connector = spawnConnector(realm, { env: { ...feed.env, SAYSO_DATA_DIR: folder } });
  stage.afterSection(connector.stop);
  await connector.logged('reconciled');
  return { realm, nodes: nodes.map((node) => apiOf(node)) };
}

function reportOf(raw) {
  const ways = Object.entries(raw);
  return {
    title: "From a change in Keycloak to an agent's refusal",
    table: [
      ['The user is', 'Revocations', 'p50', 'Longest'],
      ...ways.map(([way, delays]) => [
        way,
        whole(delays.length),
        ...[50, 100].map((rank) => ms(percentile(delays, rank))),
      ]),
    ],
    notes: [
      "From Keycloak's answer to the admin until both of two nodes refuse a delegated check. " +
        `The connector polls every ${POLL_MS} ms and publishes to Kafka.`,
    ],
    targets: [
      under(
        'A change in Keycloak refuses the agent, at worst',
        Math.max(...Object.values(raw).flat()),
        2000,
        ms,
      ),
    ],
    raw,
  };
}
