import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { stampOf } from '#api';
import { parseEvents, parsePolicy } from '#core';
import type { Store } from '#engine';
import { Write } from '../../libs/engine/src/write/write.js';
import { fixtures, type Place, suspendedAmong, suspending } from '../../libs/store/test/helpers.js';
import { describeWriteQueue, LARGE, MANY } from '../../libs/store/test/write-queue-contract.js';
import { createDatabase } from '../servers/database.js';
import { apiOf, eventually, POLICY } from '../support/api.js';
import { afterTest } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';
import { startNode } from '../support/node.js';

async function emptyDatabase(): Promise<Place & { url: string }> {
  const { url, drop } = await createDatabase();
  return { url, location: { databaseUrl: url }, remove: drop };
}

const { newPlace, open } = fixtures(emptyDatabase);
const urlOf = ({ location }: Place) => (location as { databaseUrl: string }).databaseUrl;

async function clientOf(url: string) {
  const client = new pg.Client(url);
  await client.on('error', () => undefined).connect();
  afterTest(() => client.end());
  return client;
}

describe('on PostgreSQL', () => describeWriteQueue(emptyDatabase));

/** A link that is slow to answer, and counts how often a client has had to wait for it. */
async function countingLink(url: string) {
  const target = new URL(url);
  const link = { url, roundTrips: 0 };
  const server = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let [hasHeard, isWriter] = [true, false];
    client.on('data', (bytes) => {
      isWriter ||= bytes.includes('for update');
      if (hasHeard && isWriter) link.roundTrips++;
      hasHeard = false;
      database.write(bytes);
    });
    database.on('data', async (bytes) => {
      await sleep(5);
      hasHeard = true;
      client.write(bytes);
    });
    for (const [one, other] of [
      [client, database],
      [database, client],
    ] as const)
      one.on('error', () => undefined).on('close', () => other.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => void server.close());
  link.url = Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href;
  return link;
}

it('makes a write in at most three round trips', async () => {
  const link = await countingLink(urlOf(await newPlace()));
  const store: Store = await open({ location: { databaseUrl: link.url }, remove: async () => undefined });
  const policy = parsePolicy(JSON.stringify(POLICY));
  const bodies = [
    { type: 'resource.upserted', data: { resource: 'ws', type: 'workspace' } },
    { type: 'resource.upserted', data: { resource: 'doc', type: 'document', parent: 'ws' } },
    grant('ann'),
    { ...grant('ann', 'doc'), source: 'hr', id: '1' },
    { type: 'member.added', data: { group: 'staff', principal: 'ann' } },
    revoke('ann'),
    revoke('ann', 'ws', 'editor'),
    { type: 'access.blocked', data: { principal: 'ann', resource: 'doc' } },
    { type: 'member.removed', data: { group: 'staff', principal: 'ann' } },
    { type: 'principal.suspended', data: { principal: 'ann' } },
    { type: 'principal.deleted', data: { principal: 'ann' } },
    { type: 'resource.deleted', data: { resource: 'doc' } },
  ];
  const counts: [string, number][] = [];
  for (const body of bodies) {
    const events = parseEvents(body, stampOf(Date.now()));
    link.roundTrips = 0;
    const { result } = await store.write(
      (transaction) => new Write(transaction, policy).applyRequest(events),
      events,
    );
    expect(result).toMatchObject([{ outcome: 'applied' }]);
    counts.push([body.type, link.roundTrips]);
  }
  expect(counts.filter(([, count]) => count < 2 || count > 3)).toEqual([]);
});

describe('a large write whose rows are saved early', () => {
  it('gives way to a write that has the lock and needs one of them, and then commits', async () => {
    const place = await newPlace();
    const [store, rival] = [await open(place), await clientOf(urlOf(place))];
    await rival.query('begin; select from head for update');
    let runs = 0;
    const writing = store.write((transaction) => (runs++, suspending('ann')(transaction)), MANY, LARGE);
    await eventually(async () => {
      const { rows } = await rival.query(`select from pg_locks where granted and relation = 'facts'::regclass
        and database = (select oid from pg_database where datname = current_database()) and mode = 'RowExclusiveLock'`);
      expect(rows).toHaveLength(1);
    });
    // Unless the large write gives way, one of the two ends in a deadlock.
    await rival.query(`set local deadlock_timeout = '700ms';
      insert into facts (owner, target, kind, qualifier, stamp, era) values ('principal:ann', '', 'suspension', '', 0, 0)`);
    await rival.query('rollback');
    await writing;
    expect(runs).toBeGreaterThan(1);
    expect(await suspendedAmong(store, 'ann')).toEqual(['ann']);
  });

  it('does not give back what a revocation that came after it has taken', async () => {
    const url = urlOf(await newPlace());
    const node = await startNode({ env: { SAYSO_DATABASE_URL: url } });
    afterTest(node.stop);
    const [api, rival] = [apiOf(node), await clientOf(url)];
    await api.applyPolicy();
    // Only the large write has ids, so only that waits for this table.
    await rival.query('begin; lock table seen_events');
    const grants = MANY.map((_, at) => ({ ...grant(`u${at}`), source: 'hr', id: String(at) }));
    const sending = api.ok('POST /v1/events', grants);
    await eventually(async () =>
      expect(
        (await rival.query(`select from pg_locks where not granted and relation = 'seen_events'::regclass`))
          .rows,
      ).toHaveLength(1),
    );
    await api.send(revoke('u7'));
    await rival.query('rollback');
    expect((await sending).results.slice(6, 8)).toMatchObject([
      { outcome: 'applied' },
      { outcome: 'superseded' },
    ]);
    expect(await api.check('u7', 'documents:read', 'ws')).toMatchObject({ allowed: false });
  });
});
