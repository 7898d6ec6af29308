import { describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { SqlStore } from '#store';
import { describeSqlContract } from '../../libs/store/test/sql-contract.js';
import { fixtures, type Place, suspendedAmong, suspending } from '../../libs/store/test/helpers.js';
import { createDatabase, databaseNameOf, runSql } from '../servers/database.js';
import { testServers } from '../servers/environment.js';

async function emptyDatabase(): Promise<Place> {
  const { url, drop } = await createDatabase();
  return { location: { databaseUrl: url }, execute: (statement) => runSql(url, statement), remove: drop };
}

describe('the store on PostgreSQL', () => {
  describeSqlContract(emptyDatabase);
});

// Aurora has a function of its own, and refuses one of PostgreSQL's.
const LIKE_AURORA = [
  "create function aurora_version() returns text language sql return '16'",
  'create function public.pg_walfile_name(pg_lsn) returns text language sql return (1 / floor(random())::int)::text',
];

it.each([
  ['', []],
  [', on a server like Aurora', LIKE_AURORA],
])('needs no more than a role that owns the database%s', async (_, statements) => {
  const { url, drop } = await createDatabase();
  const owner = new URL(url);
  owner.username = databaseNameOf(url);
  await runSql(
    url,
    ...statements,
    `create role ${owner.username} login`,
    `alter role ${owner.username} set search_path = public, pg_catalog`,
    `alter database ${owner.username} owner to ${owner.username}`,
  );
  const store = await SqlStore.open({ databaseUrl: owner.href });
  await store.write(suspending('ann'));
  expect((await store.newsSince(undefined)).head.revision).toBe(1);
  await store.close();
  await drop();
  await runSql(testServers().databaseUrl, `drop role ${owner.username}`);
});

describe('a writer that stalls while it holds the counter row', () => {
  const { newPlace, open } = fixtures(emptyDatabase);

  it('between statements loses its transaction, and writes again once it wakes', async () => {
    const place = await newPlace();
    const [stalled, other] = [await open(place), await open(place)];
    const stalledWrite = stalled.write(async (transaction) => {
      await suspending('lost')(transaction);
      await other.write(suspending('waiting'));
    });
    await expect(stalledWrite).rejects.toMatchObject({ code: 'unavailable' });
    expect(await stalled.write(suspending('later'))).toMatchObject({ revision: 2 });
    expect(await suspendedAmong(other, 'lost', 'waiting', 'later')).toEqual(['waiting', 'later']);
  });

  it('in the middle of a statement is ended by the writer that waits for it', async () => {
    const place = await newPlace();
    const store = await open(place);
    const stalled = new pg.Client((place.location as { databaseUrl: string }).databaseUrl);
    stalled.on('error', () => undefined);
    await stalled.connect();
    await stalled.query('begin; select 1 from head where id = 1 for update');
    // The server now waits for rows that never come, as it would for the rest of a statement.
    const ended = new Promise((resolve) => {
      const unfinished = new pg.Query('copy seen_events from stdin', resolve);
      stalled.query(Object.assign(unfinished, { handleCopyInResponse: () => undefined }));
    });
    expect(await store.write(suspending('ann'))).toMatchObject({ revision: 1 });
    expect(await ended).toMatchObject({ message: expect.stringMatching(/terminat/) });
  });
});
