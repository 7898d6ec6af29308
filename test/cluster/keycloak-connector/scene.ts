import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { Sayso } from '@sayso/client';
import { createTopic, testServers } from '../../servers/index.js';
import { eventually } from '../../support/api.js';
import { startHttpRelay } from '../../support/http-relay.js';
import { spawnConnector } from '../../support/keycloak-connector.js';
import { useTwoNodes } from '../../support/two-nodes.js';

/** What the connector's tests share. They all use one source, so its state file lasts from each to the next. */
export function useScene(realmOf) {
  const kafka = { SAYSO_KAFKA_BROKERS: '', SAYSO_KAFKA_TOPICS: '', SAYSO_FEED_DEADLINE: '20s' };
  beforeAll(async () => {
    kafka.SAYSO_KAFKA_BROKERS = testServers().kafkaBrokers.join(',');
    kafka.SAYSO_KAFKA_TOPICS = await createTopic({ partitions: 3 });
  });
  const nodes = useTwoNodes(kafka);
  const started: (() => unknown)[] = [];

  const scene = {
    realm: undefined,
    folder: '',
    nodes,
    kafka,
    clients: [] as Sayso[],
    service: () => ({ SAYSO_URL: nodes[0].url, SAYSO_KEY: nodes[0].adminKey }),

    spawn(env, ...args: string[]) {
      const connector = spawnConnector(scene.realm, { env: { SAYSO_DATA_DIR: scene.folder, ...env }, args });
      started.push(() => connector.stop('SIGKILL'));
      return connector;
    },

    async connect(env, ...args: string[]) {
      const connector = scene.spawn(env, ...args);
      await connector.logged('reconciled');
      return connector;
    },

    async relayTo(url: string) {
      const relay = await startHttpRelay(url);
      started.push(relay.close);
      return relay;
    },

    /** Ends the connectors and relays. */
    clear: () => Promise.all(started.splice(0).map((end) => end())),

    /** A new resource that the members of this group or role may read. */
    async resourceOf(kind: 'group' | 'role', id: string) {
      const data = { group: `keycloak:acme:${kind}:${id}`, role: 'viewer', resource: randomUUID() };
      await scene.clients[0].send({ type: 'role.granted', data });
      return data.resource;
    },

    /** A new user in a new group, and what that lets them read. */
    async newMember() {
      const [user, group] = await Promise.all([scene.realm.addUser(), scene.realm.addGroup()]);
      await scene.realm.join(user, group);
      return { user, group, resource: await scene.resourceOf('group', group) };
    },

    /** On both nodes, with all that has been published. */
    async expectReason({ user, resource }, reason: string, delegation?) {
      const check = { principal: user, verb: 'documents:read', resource, delegation, waitForFeed: true };
      for (const sayso of scene.clients) expect((await sayso.check(check)).reason).toBe(reason);
    },

    awaitReason: (member, reason: string, delegation?) =>
      eventually(() => scene.expectReason(member, reason, delegation)),
  };

  beforeAll(async () => {
    scene.realm = realmOf();
    scene.folder = await mkdtemp(join(tmpdir(), 'sayso-connector-'));
    scene.clients = nodes.map(({ url, adminKey }) => new Sayso({ url, key: adminKey, timeoutMs: 30_000 }));
    await eventually(() => scene.clients[1].snapshot('anyone', { waitForFeed: true }));
  });
  afterAll(async () => {
    await scene.clear();
    await rm(scene.folder, { recursive: true, force: true });
  });
  return scene;
}

export type Scene = ReturnType<typeof useScene>;

export const GRANTED = 'granted';
export const NOT_ENTITLED = 'originator_not_entitled';
export const SUSPENDED = 'principal_suspended';
