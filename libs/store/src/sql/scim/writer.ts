import { sql } from 'kysely';
import { MEMBERSHIP, type ScimMember, ScimReader, type ScimRecord, type ScimTerm } from './reader.js';

/** Exists only under the store's lock, so what it has read stays true until it has written. */
export class ScimWriter extends ScimReader {
  /** Creates or updates the record. `terms` are all that it can be found by from now on, unless they stay. */
  async put(record: ScimRecord, terms?: readonly ScimTerm[]): Promise<void> {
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
    if (!terms) return;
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
    if (members.length === 0) return [];
    // Without a `where`, SQLite takes the `on` for a join's.
    const rows = await this.rows(sql<{ member_id: string }>`
      insert into scim_members (group_id, member_id) select * from ${this.pairs(group, members)} where true
      on conflict do nothing returning member_id
    `);
    const added = new Set(rows.map((row) => row.member_id));
    return members.filter(({ id }) => added.has(id));
  }

  async removeMembers(group: ScimRecord, members: readonly ScimMember[]): Promise<void> {
    const pairs = members.map(({ id }) => [group.id, id]);
    if (pairs.length > 0) await this.rows(this.dialect.deleteGiven('scim_members', MEMBERSHIP, pairs));
  }

  /** True if there may be more. */
  async removeSomeMembers(group: ScimRecord, limit: number): Promise<boolean> {
    const some = sql`where group_id = ${group.id} limit ${limit}`;
    const deleting = this.dialect.deleteSelected('scim_members', sql`group_id, member_id`, some);
    return Number((await deleting.execute(this.database)).numAffectedRows) === limit;
  }
}
