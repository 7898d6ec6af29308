import { createHash } from 'node:crypto';
import { type RawBuilder, sql } from 'kysely';
import { idSchema, type JsonObject } from '#api';
import type { Dialect } from '../dialects/dialect.js';
import type { Database, Tables } from '../dialects/tables.js';

type Row = Tables['scim_records'];

export type ScimKind = Row['kind'];

export interface ScimMember {
  readonly id: string;
  readonly kind: ScimKind;
  /** The principal or group that it stands for. */
  readonly saysoId: string;
}

export interface ScimRecord extends ScimMember {
  readonly attributes: JsonObject;
  readonly createdAt: number;
  readonly modifiedAt: number;
}

/** Something that a record can be found by, such as an attribute's name and its value. */
export type ScimTerm = readonly unknown[];

export type ScimCondition =
  { readonly id: string } | { readonly member: string } | { readonly term: ScimTerm };

/** PostgreSQL fails on a NUL in a parameter, and with it every job that shares the transaction. */
const couldBeId = (text: string): boolean => idSchema.safeParse(text).success;

export const MEMBERSHIP = { group_id: 'text', member_id: 'text' } as const;

const MEMBER_COLUMNS = sql`found.id, found.kind, found.sayso_id as "saysoId"`;

/** The users and groups of one directory. Nothing of another's can be read through it. */
export class ScimReader {
  constructor(
    protected readonly dialect: Dialect,
    protected readonly database: Database,
    protected readonly directory: string,
  ) {}

  async get(kind: ScimKind, id: string): Promise<ScimRecord | undefined> {
    return (await this.find(kind, [{ id }], { offset: 0, limit: 1 }))[0];
  }

  /** The records that meet every condition, in order of id. */
  async find(
    kind: ScimKind,
    conditions: readonly ScimCondition[],
    { offset, limit }: { offset: number; limit: number },
  ): Promise<ScimRecord[]> {
    const rows = await this.rows(
      sql<Row>`select found.* from ${this.meeting(kind, conditions)} order by found.id limit ${limit} offset ${offset}`,
    );
    return rows.map((row) => ({
      id: row.id,
      kind: row.kind,
      saysoId: row.sayso_id,
      attributes: JSON.parse(row.attributes) as JsonObject,
      createdAt: row.created_at,
      modifiedAt: row.modified_at,
    }));
  }

  async count(kind: ScimKind, conditions: readonly ScimCondition[]): Promise<number> {
    const [row] = await this.rows(
      sql<{ total: number }>`select count(*) as total from ${this.meeting(kind, conditions)}`,
    );
    return row?.total ?? 0;
  }

  /** Those of the ids that name a user or a group. */
  existing(ids: readonly string[]): Promise<ScimMember[]> {
    const given = this.dialect.given(
      { id: 'text' },
      ids.filter(couldBeId).map((id) => [id]),
    );
    return this.rows(sql<ScimMember>`select ${MEMBER_COLUMNS} from ${this.recordsOf(given)}`);
  }

  /** In order of id. */
  membersOf(group: ScimRecord, { after, limit }: { after: string; limit: number }): Promise<ScimMember[]> {
    const given = sql`(
      select member_id as id from scim_members where group_id = ${group.id} and member_id > ${after}
      order by member_id limit ${limit}) as given`;
    return this.rows(
      sql<ScimMember>`select ${MEMBER_COLUMNS} from ${this.recordsOf(given)} order by given.id`,
    );
  }

  /** Those of the records that are not members of the group. */
  async outside(group: ScimRecord, records: readonly ScimMember[]): Promise<ScimMember[]> {
    const isMember = sql`found.group_id = given.group_id and found.member_id = given.member_id`;
    const rows = await this.rows(sql<{ id: string }>`
      select given.member_id as id from ${this.pairs(group, records)} ${this.dialect.lookUp('scim_members', isMember)}`);
    const members = new Set(rows.map(({ id }) => id));
    return records.filter(({ id }) => !members.has(id));
  }

  groupsOf(member: ScimMember): Promise<ScimMember[]> {
    const given = sql`(select group_id as id from scim_members where member_id = ${member.id}) as given`;
    return this.rows(sql<ScimMember>`select ${MEMBER_COLUMNS} from ${this.recordsOf(given)}`);
  }

  /** What is remembered of the former user who had this principal, if one did. */
  leaver(saysoId: string): Promise<{ externalId: string | null } | undefined> {
    return this.database
      .selectFrom('scim_leavers')
      .select('external_id as externalId')
      .where('directory', '=', this.directory)
      .where('sayso_id', '=', saysoId)
      .executeTakeFirst();
  }

  /** Whether one of these directories, other than this one, has such a record. */
  async isInOthers(directories: readonly string[], kind: ScimKind, term: ScimTerm): Promise<boolean> {
    const digests = directories.flatMap((each) =>
      each === this.directory ? [] : this.digestOf(kind, term, each),
    );
    if (digests.length === 0) return false;
    const found = this.database.selectFrom('scim_terms').select('id').where('digest', 'in', digests);
    return (await found.executeTakeFirst()) !== undefined;
  }

  /** A term of any length and content fits an index this way. */
  protected digestOf(kind: ScimKind, term: ScimTerm, directory = this.directory): string {
    return createHash('sha256')
      .update(JSON.stringify([directory, kind, term]))
      .digest('base64url');
  }

  protected pairs(group: ScimRecord, members: readonly ScimMember[]): RawBuilder<unknown> {
    return this.dialect.given(
      MEMBERSHIP,
      members.map(({ id }) => [group.id, id]),
    );
  }

  protected async rows<Found>(statement: RawBuilder<Found>): Promise<Found[]> {
    return (await statement.execute(this.database)).rows;
  }

  private meeting(kind: ScimKind, conditions: readonly ScimCondition[]): RawBuilder<unknown> {
    if (conditions.length === 0) {
      return sql`scim_records as found where found.directory = ${this.directory} and found.kind = ${kind}`;
    }
    const ids = sql.join(
      conditions.map((condition) => this.idsMeeting(kind, condition)),
      sql` intersect `,
    );
    return sql`${this.recordsOf(sql`(${ids}) as given`)} and found.kind = ${kind}`;
  }

  private idsMeeting(kind: ScimKind, condition: ScimCondition): RawBuilder<unknown> {
    const orNull = (id: string): string | null => (couldBeId(id) ? id : null);
    if ('id' in condition) return sql`select id from scim_records where id = ${orNull(condition.id)}`;
    if ('member' in condition) {
      return sql`select group_id as id from scim_members where member_id = ${orNull(condition.member)}`;
    }
    return sql`select id from scim_terms where digest = ${this.digestOf(kind, condition.term)}`;
  }

  private recordsOf(given: RawBuilder<unknown>): RawBuilder<unknown> {
    const records = this.dialect.lookUp('scim_records', sql`found.id = given.id`);
    return sql`${given} ${records} where found.directory = ${this.directory}`;
  }
}
