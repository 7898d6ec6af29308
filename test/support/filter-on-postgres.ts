// A table of rows on PostgreSQL, and each adapter's way of selecting from it.
import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { PrismaPg } from '@prisma/adapter-pg';
import { drizzle as onPostgres } from 'drizzle-orm/node-postgres';
import * as pgCore from 'drizzle-orm/pg-core';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import * as drizzle from '../../libs/client/src/drizzle/index.js';
import * as kysely from '../../libs/client/src/kysely/index.js';
import * as prisma from '../../libs/client/src/prisma/index.js';
import * as sql from '../../libs/client/src/sql/index.js';
import { COLUMNS, columnsOf } from './filter-columns.js';

const PRISMA_SCHEMA = `
  generator client {
    provider = "prisma-client-js"
    output   = "client"
  }
  datasource db {
    provider = "postgresql"
  }
  model docs {
    n      Int       @id
    id     String
    parent String?
    owner  String?
    level  Int?
    locked Boolean?
    due    DateTime? @db.Timestamptz
  }`;

/** The generated client finds Prisma's packages only from inside the checkout. */
async function prismaOn(url: string) {
  const require = createRequire(import.meta.url);
  const folder = await mkdtemp(join(dirname(require.resolve('prisma/package.json')), '../.prisma-'));
  const schema = join(folder, 'schema.prisma');
  await writeFile(schema, PRISMA_SCHEMA);
  // It would otherwise download an engine that only migrations use, and ask for updates.
  const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' };
  await promisify(execFile)('npx', ['prisma', 'generate', '--schema', schema], { env });
  const { PrismaClient } = require(join(folder, 'client'));
  const client = new PrismaClient({ adapter: new PrismaPg({ connectionString: url }) });
  return { client, close: () => client.$disconnect().then(() => rm(folder, { recursive: true })) };
}

export async function postgresTable(url: string) {
  const generated = await prismaOn(url);
  const optional = (column: string, type?: string) => ({ column, type, nullable: true });
  const fields = columnsOf({
    ...{ id: 'id', parent: optional('parent'), owner: optional('owner') },
    ...{
      level: optional('level', 'integer'),
      locked: optional('locked', 'boolean'),
      due: optional('due', 'timestamp'),
    },
  });
  const pool = new pg.Pool({ connectionString: url });
  await pool.query(
    'create table docs (n int primary key, id text not null, parent text, owner text, level int, locked boolean, due timestamptz)',
  );
  const { pgTable, boolean, integer, text, timestamp } = pgCore;
  const docs = pgTable('docs', {
    ...{ n: integer(), id: text(), parent: text(), owner: text() },
    ...{ level: integer(), locked: boolean(), due: timestamp({ withTimezone: true }) },
  });
  const builder = new Kysely({ dialect: new PostgresDialect({ pool }) });
  return {
    async fill(rows) {
      await pool.query('delete from docs');
      await pool.query('insert into docs select * from json_populate_recordset(null::docs, $1)', [
        JSON.stringify(rows),
      ]);
    },
    close: () => Promise.all([pool.end(), generated.close()]),
    adapters: {
      async sql(filter) {
        const { text: where, values } = sql.whereOf(filter, COLUMNS, { dialect: 'postgres', offset: 1 });
        return (await pool.query(`select n from docs where n >= $1 and ${where}`, [0, ...values])).rows;
      },
      kysely: (filter) =>
        builder.selectFrom('docs').select('n').where(kysely.whereOf(filter, COLUMNS)).execute(),
      drizzle: (filter) =>
        onPostgres(pool)
          .select({ n: docs.n })
          .from(docs)
          .where(drizzle.whereOf(filter, columnsOf(docs))),
      prisma: (filter) =>
        generated.client.docs.findMany({
          where: { AND: [prisma.whereOf(filter, fields), { n: { gte: 0 } }] },
        }),
    },
  };
}
