/** Goes through a table in the order of its key, a short stretch at a time, for the rows that hold some text. */
import { type RawBuilder, sql } from 'kysely';
import { chunksOf } from '#api';
import { nextTurn } from '#cache';
import type { Erasers } from '#engine';
import type { Dialect } from '../dialects/dialect.js';
import type { Tables } from '../dialects/tables.js';

type Column<Name extends keyof Tables> = keyof Tables[Name] & string;

export interface Walk<Name extends keyof Tables> {
  readonly table: Name;
  readonly key: readonly Column<Name>[];
  /** Where an id may be. */
  readonly texts: readonly Column<Name>[];
  /** The rows in a stretch. */
  readonly stretch?: number;
}

const ROWS_PER_STRETCH = 2000;

const tupleOf = (parts: readonly unknown[]): RawBuilder<unknown> => sql`(${sql.join(parts)})`;

/** It may give too many. */
export async function* rowsNaming<Name extends keyof Tables>(
  { reader }: Dialect,
  { table, key, texts, stretch = ROWS_PER_STRETCH }: Walk<Name>,
  erasers: Erasers,
): AsyncGenerator<Tables[Name][]> {
  // JSON, and JSON within it, spell these two characters otherwise.
  const patterns = erasers.map(
    ({ erasure }) => `%${erasure.id.replace(/[!%_]/g, '!$&').replace(/["\\]/g, '%')}%`,
  );
  const text = sql.join(
    texts.map((column) => sql`coalesce(${sql.id(column)}, '')`),
    sql` || `,
  );
  const isNaming = sql.join(
    patterns.map((pattern) => sql`(${text}) like ${pattern} escape '!'`),
    sql` or `,
  );
  const columns = key.map((column) => sql.id(column));
  for (let rest = sql`true`; ;) {
    const from = sql`from ${sql.table(table)} where ${rest}`;
    const ends = await sql<
      Tables[Name]
    >`select ${sql.join(columns)} ${from} order by ${sql.join(columns)} limit 1 offset ${stretch}`.execute(
      reader,
    );
    const last = ends.rows.map((row) => tupleOf(key.map((column) => row[column])))[0];
    const within = last ? sql`${tupleOf(columns)} <= ${last}` : sql`true`;
    yield (await sql<Tables[Name]>`select * ${from} and ${within} and (${isNaming})`.execute(reader)).rows;
    if (!last) return;
    rest = sql`${tupleOf(columns)} > ${last}`;
    await nextTurn(); // On SQLite, nothing else lets a check run meanwhile.
  }
}

/** A row for which `rewrite` gives nothing is deleted, as is one whose new key is taken. */
export async function* rewriteRows<Name extends keyof Tables>(
  dialect: Dialect,
  walk: Walk<Name>,
  erasers: Erasers,
  rewrite: (row: Tables[Name]) => Tables[Name] | undefined,
): AsyncGenerator<undefined> {
  const table = sql.table(walk.table);
  const statementsFor = (row: Tables[Name]): RawBuilder<unknown>[] => {
    const isThatRow = sql.join(
      walk.key.map((column) => sql`${sql.id(column)} = ${row[column]}`),
      sql` and `,
    );
    const [deletion, rewritten] = [sql`delete from ${table} where ${isThatRow}`, rewrite(row)];
    if (!rewritten) return [deletion];
    const all = Object.keys(row) as Column<Name>[];
    const changed = all.filter((column) => rewritten[column] !== row[column]);
    if (changed.some((column) => walk.key.includes(column))) {
      const values = tupleOf(all.map((column) => rewritten[column]));
      return [
        deletion,
        sql`insert into ${table} ${tupleOf(all.map((column) => sql.id(column)))} values ${values} on conflict do nothing`,
      ];
    }
    const changes = changed.map((column) => sql`${sql.id(column)} = ${rewritten[column]}`);
    return changes.length > 0 ? [sql`update ${table} set ${sql.join(changes)} where ${isThatRow}`] : [];
  };
  for await (const rows of rowsNaming(dialect, walk, erasers)) {
    for (const some of chunksOf(rows)) {
      const statements = some.flatMap(statementsFor);
      if (statements.length === 0) continue;
      await dialect.writingBeside(async (database) => {
        for (const statement of statements) await statement.execute(database);
      });
      await nextTurn();
    }
    yield;
  }
}
