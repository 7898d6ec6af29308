import { type RawBuilder, sql } from 'kysely';
import type { Dialect } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';

export type Migration = (database: Database, dialect: Dialect) => Promise<void>;

/** The words in which the dialects' tables differ. */
type Words = Record<'key' | 'clustered' | 'home', RawBuilder<unknown>>;

/** A migration that is only statements. */
export function statements(write: (words: Words) => RawBuilder<unknown>[]): Migration {
  return async (database, dialect) => {
    // Both dialects then order ids by their bytes, whatever the database's locale.
    const key = sql.raw(dialect.name === 'postgres' ? 'text collate "C"' : 'text');
    const clustered = sql.raw(dialect.name === 'postgres' ? '' : 'without rowid');
    for (const statement of write({ key, clustered, home: dialect.home() }))
      await statement.execute(database);
  };
}
