import { randomBytes, randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from '@jest/globals';
import pg from 'pg';
import { SqlStore } from '#store';
import { createDatabase, databaseNameOf, runSql } from '../servers/database.js';

/** A plain copy would be taken for a restored backup, so each gets what the migrations would have given it. */
const ownIdentity = () => `
  update head set
    home = concat_ws('/', split_part(home, '/', 1), split_part(home, '/', 2),
      (select oid from pg_database where datname = current_database()), tableoid),
    cursor_key = ${pg.escapeLiteral(randomBytes(32).toString('base64'))};
  update heads set token = '${randomUUID()}'`;

/**
 * For a file that needs many new stores on PostgreSQL: to copy one costs a third of the migrations.
 * @returns {() => ReturnType<typeof createDatabase>}
 */
export function useEmptyStores() {
  let template;
  beforeAll(async () => {
    template = await createDatabase();
    await (await SqlStore.open({ databaseUrl: template.url })).close();
  });
  afterAll(() => template?.drop());
  return async () => {
    const database = await createDatabase(undefined, databaseNameOf(template.url));
    await runSql(database.url, ownIdentity());
    return database;
  };
}
