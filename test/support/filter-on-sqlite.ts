// A table of rows on SQLite, and each adapter's way of selecting from it.
import Database from 'better-sqlite3';
import { drizzle as onSqlite } from 'drizzle-orm/better-sqlite3';
import * as sqliteCore from 'drizzle-orm/sqlite-core';
import { Kysely, SqliteDialect } from 'kysely';
import * as drizzle from '../../libs/client/src/drizzle/index.js';
import * as kysely from '../../libs/client/src/kysely/index.js';
import * as sql from '../../libs/client/src/sql/index.js';
import { COLUMNS, columnsOf } from './filter-columns.js';

const withDue = (columns, due: object) => ({ ...columns, properties: { ...columns.properties, due } });
const asText = { type: 'timestamp', encode: (time: Date) => time.toISOString() };

export function sqliteTable() {
  const database = new Database(':memory:');
  database.exec(
    'create table docs (n integer primary key, id text, parent text, owner text, level integer, locked integer, due text)',
  );
  const { sqliteTable: table, integer, text } = sqliteCore;
  const docs = table('docs', {
    ...{ n: integer(), id: text(), parent: text(), owner: text() },
    ...{ level: integer(), locked: integer({ mode: 'boolean' }), due: text() },
  });
  const builder = new Kysely({ dialect: new SqliteDialect({ database }) });
  const insert = database.prepare(
    'insert into docs values (:n, :id, :parent, :owner, :level, :locked, :due)',
  );
  return {
    fill: database.transaction((rows) => {
      database.exec('delete from docs');
      for (const row of rows) insert.run({ ...row, locked: row.locked === null ? null : Number(row.locked) });
    }),
    close: () => database.close(),
    adapters: {
      sql(filter) {
        const { text: where, values } = sql.whereOf(filter, COLUMNS, { dialect: 'sqlite' });
        return database.prepare(`select n from docs where ${where}`).all(values);
      },
      kysely: (filter) =>
        builder
          .selectFrom('docs')
          .select('n')
          .where(kysely.whereOf(filter, withDue(COLUMNS, { column: 'due', ...asText })))
          .execute(),
      drizzle: (filter) =>
        onSqlite(database)
          .select({ n: docs.n })
          .from(docs)
          .where(drizzle.whereOf(filter, withDue(columnsOf(docs), { column: docs.due, ...asText }))),
    },
  };
}
