// Stores with a long history, written by SQL, since ten million changes would take a node a quarter of an hour.
// Each commit has 100 changes. Half give the world's users their own grants again, in turn, and so replace a fact that
// checks read. The others are grants to newcomers.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { firstAuditIdAt } from '#engine';
import { grant } from '../support/grants.js';
import { times } from './numbers.js';

const HALF_COMMIT = 50;
const ENTRIES_PER_BATCH = 10;

/** SQL on the store that a node has under these settings. */
export async function openDatabase({ SAYSO_DATABASE_URL: url, SAYSO_DATA_DIR: folder }) {
  if (!url) {
    const file = new Sqlite(join(folder, 'sayso.db'));
    file.pragma('cache_size = -500000');
    return {
      run: async (statement) => void file.exec(statement),
      value: async (query) => file.prepare(query).pluck().get(),
      close: async () => void file.close(),
      numbers: (count) =>
        `(with recursive up(n) as (select 0 union all select n + 1 from up where n + 1 < ${count}) select n from up) as up`,
      bytesOf: (table) =>
        `(select sum(pgsize) from dbstat where name in (select name from sqlite_schema where tbl_name = '${table}'))`,
      indexes: (tables) =>
        file
          .prepare(
            `select name, sql from sqlite_schema where type = 'index' and sql not null and tbl_name in (${tables})`,
          )
          .all(),
    };
  }
  const client = new pg.Client(url);
  await client.connect();
  await client.query("set maintenance_work_mem = '1GB'; set work_mem = '256MB'");
  return {
    run: (statement) => client.query(statement),
    value: async (text) => Number((await client.query({ text, rowMode: 'array' })).rows[0][0]),
    close: () => client.end(),
    numbers: (count) => `generate_series(0, ${count - 1}) as n`,
    bytesOf: (table) => `pg_total_relation_size('${table}')`,
    indexes: async (tables) =>
      (
        await client.query(
          `select indexname as name, indexdef as sql from pg_indexes where tablename in (${tables}) and indexname not like '%pkey'`,
        )
      ).rows,
  };
}

/** Building an index anew is several times quicker than adding to it. */
async function runUnindexed(database, tables, statements) {
  const indexes = await database.indexes(tables.map((table) => `'${table}'`));
  for (const { name } of indexes) await database.run(`drop index ${name}`);
  for (const statement of [...statements, ...indexes.map(({ sql }) => sql)]) await database.run(statement);
}

/** Resolves with the revisions between which they lie. No node may be running. */
export async function addChanges(database, count, workspaces) {
  const first = await database.value('select max(revision) from heads');
  const time = await database.value('select max(committed_at) from history');
  await database.run(`
    create temporary table renewed as select row_number() over (order by owner, target) - 1 as place, facts.* from facts
    where kind = 'grant' and owner like 'principal:%';
    create unique index renewed_by_place on renewed (place)`);
  const grants = await database.value('select count(*) from renewed');
  const [half, commits] = [count / 2, count / 2 / HALF_COMMIT];
  const revisionOf = (n) => `${first + 1} + (${n}) / ${HALF_COMMIT}`;
  const lastRenewal = `place + (${half - 1} - place) / ${grants} * ${grants}`;
  const entries = times(2 * HALF_COMMIT, (at) => ({
    ...grant(`user_${at}`, `ws_${at}`, 'editor'),
    ...{ time: new Date(time), key: 'admin' },
  }));
  const columns =
    'owner, target, kind, qualifier, value, stamp, era, source, event_id, author, revision, entry';
  await runUnindexed(
    database,
    ['facts', 'former_facts'],
    [
      `insert into former_facts (${columns}, until)
       select owner, target, kind, qualifier, value, stamp, era, source, event_id, author,
         case when n < ${grants} then revision else ${revisionOf(`n - ${grants}`)} end, 0, ${revisionOf('n')}
       from ${database.numbers(half)} cross join renewed where place = n % ${grants} order by n`,
      `update facts set revision = ${revisionOf(lastRenewal)} from renewed
       where (facts.owner, facts.target, facts.kind) = (renewed.owner, renewed.target, 'grant') and place < ${half}`,
      `insert into facts (${columns})
       select 'principal:user_newcomer_' || n, 'resource:ws_' || (n % ${workspaces}), kind, qualifier, value, stamp, era,
         source, event_id, author, ${revisionOf('n')}, ${HALF_COMMIT} + n % ${HALF_COMMIT}
       from renewed cross join ${database.numbers(half)} where place = 0`,
      `insert into history select ${first + 1} + n, 0, ${time}, '${JSON.stringify(entries)}' from ${database.numbers(commits)}`,
      `update heads set revision = ${first + commits} where revision = ${first}`,
      // The change log would have been pruned long before.
      'delete from changes',
      'drop table renewed',
    ],
  );
  return { first, last: first + commits };
}

/** Agents' allows, in the millisecond `time`. */
export function addAuditEntries(database, count, time, { users, documents }) {
  const idOf = (n) => `'${firstAuditIdAt(time)}1000000000' || (1000000000 + ${n})`;
  return runUnindexed(
    database,
    ['audit', 'audit_actors'],
    [
      `insert into audit (id, principal, actor, prior_actors, run, verb, resource, reason, revision, feed_bypassed, basis)
       select ${idOf('n')}, 'user_' || (n % ${users}), 'assistant', '[]', 'run_' || (n / 100), 'documents:read',
         'doc_' || (n % ${documents}), 'granted', 1, 0, '{"scopes":["documents:read"]}' from ${database.numbers(count)}`,
      'insert into audit_actors select id, actor from audit',
      `insert into audit_batches (first_id, last_id, mark, size)
       select ${idOf(`n * ${ENTRIES_PER_BATCH}`)}, ${idOf(`(n + 1) * ${ENTRIES_PER_BATCH} - 1`)}, 0, ${ENTRIES_PER_BATCH}
       from ${database.numbers(count / ENTRIES_PER_BATCH)}`,
    ],
  );
}
