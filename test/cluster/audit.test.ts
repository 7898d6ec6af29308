import { expect, it } from '@jest/globals';
import pg from 'pg';
import { startTcpProxy } from '../servers/index.js';
import { eventually } from '../support/api.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant, read, revoke } from '../support/grants.js';

const delegated = (principal: string, run: string, more = {}) => ({
  ...read(principal),
  delegation: { actor: 'assistant', scopes: ['documents:read'], run },
  ...more,
});

it('a delegated check waits for the feed, and each node sees its entry, once, whatever the database does', async () => {
  const feed = await createFeed();
  const url = new URL(feed.database.url);
  const link = await startTcpProxy(Number(url.port));
  afterTest(link.close);
  url.port = String(link.port);
  const [node, other] = await Promise.all([
    feed.start({ SAYSO_DATABASE_URL: url.href, SAYSO_AUDIT_BUFFERED: 'true' }),
    feed.start(),
  ]);
  const entriesOf = async (run: string) => (await other.ok(`GET /v1/audit?run=${run}`)).items;
  await node.send(grant('u'), grant('u_leaver'));

  // While this holds the counter row, no node can apply a record, but entries are still written.
  const holder = new pg.Client(feed.database.url);
  await holder.connect();
  afterTest(() => holder.end());
  await holder.query('begin; select 1 from head for update');
  await feed.publish(revoke('u_leaver'));
  const waiting = node.ok('POST /v1/check', delegated('u_leaver', 'waiting'));
  const batch = node.ok('POST /v1/check/batch', { checks: [read('u'), delegated('u_leaver', 'waiting')] });
  expect(await node.check('u_leaver', 'documents:read', 'ws')).toMatchObject({ allowed: true });
  await node.ok('POST /v1/check', delegated('u_leaver', 'hasty', { waitForFeed: false }));
  await eventually(async () => expect(await entriesOf('hasty')).toMatchObject([{ allowed: true }]));
  await holder.query('commit');
  expect([await waiting, (await batch).results[1]]).toMatchObject([{ allowed: false }, { allowed: false }]);

  const stale = delegated('u', 'outage', { waitForFeed: false, maxStaleMs: 600_000 });
  await node.ok('POST /v1/check', stale);
  link.freeze();
  await node.ok('POST /v1/check/batch', { checks: Array(20).fill(stale) });
  await eventually(async () => {
    link.cut();
    expect(await node.metric('sayso_audit_failures_total')).toBeGreaterThan(0);
  });
  expect(await node.metric('sayso_audit_pending')).toBeGreaterThanOrEqual(20);
  link.thaw();
  await eventually(async () => expect(await node.metric('sayso_audit_pending')).toBe(0));
  expect(await entriesOf('outage')).toHaveLength(21);

  await node.ok('PUT /v1/feed/bypass', { forMs: 60_000 });
  await holder.query('begin; select 1 from head for update');
  await feed.publish(revoke('u'));
  await other.ok('POST /v1/check', delegated('u', 'bypassed'));
  expect(await entriesOf('bypassed')).toMatchObject([{ allowed: true, feedBypassed: true }]);
});
