import type { Version } from '#core';
import { sql } from 'kysely';
import type { Engine } from '../engines/engine.js';
import type { Database } from '../tables.js';

/** A commit that this node made, with what it takes to apply its removals again. */
export interface OwnCommit extends Version {
  readonly previous: Version;
  /** In milliseconds. */
  readonly committedAt: number;
  /** Those that took effect, as a JSON array. */
  readonly events: string;
  readonly revokedKeys: readonly string[];
}

/** Which commits are in the store's history, and what has become of the others. `database` must hold still. */
export class Lineage {
  constructor(
    private readonly engine: Engine,
    private readonly database: Database,
  ) {}

  /** Those that the store is known not to have. Of one from before the change log's start, nothing is known. */
  async missingAmong<Each extends Version>(versions: readonly Each[]): Promise<Each[]> {
    const { engine, database } = this;
    const given = engine.given(
      { revision: 'bigint' },
      versions.map(({ revision }) => [revision]),
    );
    const { rows } = await sql<{ token: string }>`
      select found.token from ${given} ${engine.lookUp('changes', sql`found.revision = given.revision`)}
    `.execute(database);
    const head = await database.selectFrom('head').select(['revision', 'token']).executeTakeFirstOrThrow();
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

  /** Those of the lost commits that have, or come after, removals that were neither applied again nor given up. */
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

  /** With `previous`, the commit's own removals were applied again. Without, all up to it are given up. */
  async noteLost(commits: readonly (Version & { previous?: Version })[]): Promise<void> {
    const given = this.engine.given(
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

  /** Makes this copy of the store its home. Resolves with the former home, if that was another. */
  async moveHome(): Promise<string | undefined> {
    const here = this.engine.home();
    const away = await this.database
      .selectFrom('head')
      .select('home')
      .where('home', '<>', here)
      .executeTakeFirst();
    if (away) await this.database.updateTable('head').set({ home: here }).execute();
    return away?.home;
  }
}
