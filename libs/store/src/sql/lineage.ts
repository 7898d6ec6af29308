import { sql } from 'kysely';
import type { Version } from '#core';
import type { Lineage } from '#engine';
import type { Dialect } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';

/** `database` must hold still. */
export class SqlLineage implements Lineage {
  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
  ) {}

  async missingAmong<Each extends Version>(versions: readonly Each[]): Promise<Each[]> {
    const { dialect, database } = this;
    const given = dialect.given(
      { revision: 'bigint' },
      versions.map(({ revision }) => [revision]),
    );
    const { rows } = await sql<{ token: string }>`
      select found.token from ${given} ${dialect.lookUp('changes', sql`found.revision = given.revision`)}
    `.execute(database);
    const head = await database
      .selectFrom('heads')
      .select(['revision', 'token'])
      .orderBy('revision', 'desc')
      .limit(1)
      .executeTakeFirstOrThrow();
    const oldest = await database
      .selectFrom('changes')
      .select(['previous as token', sql<number>`coalesce(follows, revision - 1)`.as('revision')])
      .orderBy('changes.revision')
      .limit(1)
      .executeTakeFirst();
    const start = oldest ?? head;
    const kept = new Set([start, head, ...rows].map(({ token }) => token));
    return versions.filter(({ revision, token }) => revision >= start.revision && !kept.has(token));
  }

  async unrecoveredAmong(heads: readonly Version[]): Promise<Version[]> {
    if (heads.length === 0) return [];
    const rows = await this.database.selectFrom('lost_commits').selectAll().execute();
    const noted = new Map(rows.map((row) => [row.token, row]));
    const roots = heads.flatMap((head) => {
      let root = head;
      for (let row = noted.get(root.token); row; row = noted.get(root.token)) {
        if (row.previous === null || row.follows === null) return [];
        root = { revision: row.follows, token: row.previous };
      }
      return { ...root, head };
    });
    return (await this.missingAmong(roots)).map(({ head }) => head);
  }

  async noteLost(commits: readonly (Version & { previous?: Version })[]): Promise<void> {
    const given = this.dialect.given(
      { token: 'text', previous: 'text', follows: 'bigint', noted_at: 'bigint' },
      commits.map(({ token, previous }) => [
        token,
        previous?.token ?? null,
        previous?.revision ?? null,
        Date.now(),
      ]),
    );
    await sql`
      insert into lost_commits (token, previous, follows, noted_at) select * from ${given} where true
      on conflict (token) do update set previous = null, follows = null where excluded.previous is null
    `.execute(this.database);
  }

  async moveHome(): Promise<string | undefined> {
    const here = this.dialect.home();
    const away = await this.database
      .selectFrom('head')
      .select('home')
      .where('home', '<>', here)
      .executeTakeFirst();
    if (away) await this.database.updateTable('head').set({ home: here }).execute();
    return away?.home;
  }
}
