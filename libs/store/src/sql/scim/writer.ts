import { type RawBuilder, sql } from 'kysely';
import { type ScimMember, ScimReader, type ScimRecord, type ScimTerm } from './reader.js';

/** Exists only under the store's lock, so what it has read stays true until it has written. */
export class ScimWriter extends ScimReader {
  /** Creates or updates the record. `terms` are all that it can be found by from now on. */
  async put(record: ScimRecord, terms: readonly ScimTerm[]): Promise<void> {
    const { database, directory } = this;
    const { id, kind } = record;
    const changing = {
      sayso_id: record.saysoId,
      attributes: JSON.stringify(record.attributes),
      modified_at: record.modifiedAt,
    };
    await database
      .insertInto('scim_records')
      .values({ id, directory, kind, created_at: record.createdAt, ...changing })
      .onConflict((conflict) => conflict.column('id').doUpdateSet(changing))
      .execute();
    const digests = new Set(terms.map((term) => this.digestOf(kind, term)));
    await database.deleteFrom('scim_terms').where('id', '=', id).execute();
    await database
      .insertInto('scim_terms')
      .values(Array.from(digests, (digest) => ({ digest, id })))
      .execute();
  }

  /** With its memberships in both directions. */
  async delete({ id }: ScimRecord): Promise<void> {
    await this.database.deleteFrom('scim_members').where('group_id', '=', id).execute();
    await this.database.deleteFrom('scim_members').where('member_id', '=', id).execute();
    await this.database.deleteFrom('scim_terms').where('id', '=', id).execute();
    await this.database.deleteFrom('scim_records').where('id', '=', id).execute();
  }

  async rememberLeaver(saysoId: string, externalId: string | null): Promise<void> {
    await this.database
      .insertInto('scim_leavers')
      .values({ directory: this.directory, sayso_id: saysoId, external_id: externalId })
      .onConflict((conflict) =>
        conflict.columns(['directory', 'sayso_id']).doUpdateSet({ external_id: externalId }),
      )
      .execute();
  }

  /** Returns those that were not members yet. */
  async addMembers(group: ScimRecord, members: readonly ScimMember[]): Promise<ScimMember[]> {
    // Without a `where`, SQLite takes the `on` for a join's.
    const rows = await this.rows(sql<{ member_id: string }>`
      insert into scim_members (group_id, member_id) select * from ${this.pairs(group, members)} where true
      on conflict do nothing returning member_id
    `);
    const added = new Set(rows.map((row) => row.member_id));
    return members.filter(({ id }) => added.has(id));
  }

  async removeMembers(group: ScimRecord, members: readonly ScimMember[]): Promise<void> {
    // By pairs: given the group as a constant, a planner with stale statistics walks all its members.
    await this.rows(
      sql`delete from scim_members where (group_id, member_id) in (select * from ${this.pairs(group, members)})`,
    );
  }

  private pairs(group: ScimRecord, members: readonly ScimMember[]): RawBuilder<unknown> {
    return this.dialect.given(
      { group_id: 'text', member_id: 'text' },
      members.map(({ id }) => [group.id, id]),
    );
  }
}
