import { type RawBuilder, sql } from 'kysely';
import { BLOCKED, type ResourceKey, type Searches, type Slot } from '#core';
import { type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';

type Sql = RawBuilder<unknown>;

/** The literals let each dialect see that its partial indexes apply. ";" is the character after ":". */
export function searchesOf(dialect: Dialect, database: Database): Searches {
  const slots = async (query: Sql): Promise<Slot[]> =>
    (await (query as RawBuilder<Slot>).execute(database)).rows;
  const keys = async (query: Sql): Promise<ResourceKey[]> =>
    (await (query as RawBuilder<{ value: ResourceKey }>).execute(database)).rows.map(({ value }) => value);
  const factsOf = (given: readonly string[], key: Sql): Sql =>
    sql`${givenKeys(dialect, given)} ${dialect.lookUp('facts', key)}`;

  return {
    newestGrants({ since, until = Number.MAX_SAFE_INTEGER, owners, isClocked, raisedIn }, limit) {
      return slots(sql`
        select found.owner, found.target
        from ${owners ? factsOf(owners, sql`found.owner = given.key`) : sql`facts as found`}
        where found.kind = 'grant' and found.value is not null and found.stamp between ${since} and ${until}
          ${isClocked ? sql`and found.notes like '%"clocked":true%'` : sql``}
          ${raisedIn === undefined ? sql`` : sql`and found.raised_in = ${raisedIn}`}
        order by found.stamp desc limit ${limit}`);
    },

    children(parents, limit) {
      return keys(sql`
        select found.owner as value
        from ${factsOf(parents, sql`found.value = given.key and found.kind = 'parent'`)} limit ${limit}`);
    },

    branchesAndALeaf(parents, limit) {
      const isLinked = sql`found.value = given.key and found.kind = 'parent' and found.qualifier <> ''`;
      return keys(sql`
        select next.value from ${givenKeys(dialect, parents)}
        ${dialect.eachOf(sql`select key as value from resources where parent = given.key order by key limit 1`)}
        union all
        select found.key from ${givenKeys(dialect, parents)}
        ${dialect.lookUp('resources', sql`found.parent = given.key and found.has_children = 1`)}
        union all
        select found.owner from ${factsOf(parents, isLinked)} limit ${limit}`);
    },

    ties(subjects, roles) {
      const inGroups = sql`found.owner = given.key and found.target > 'group:' and found.target < 'group;'`;
      const memberships = sql`select found.owner, found.target from ${factsOf(subjects, inGroups)}`;
      if (!roles) return slots(memberships);
      const isOfRole = roles.map(
        (role) => sql`or (found.kind = 'grant' and (found.qualifier = ${role}
          or (found.qualifier > ${`${role}\t`} and found.qualifier < ${`${role}\n`})))`,
      );
      return slots(sql`
        ${memberships} union all
        select found.owner, found.target from ${factsOf(subjects, sql`found.owner = given.key`)}
        where (found.kind = 'block' and found.value = ${BLOCKED}) ${sql.join(isOfRole, sql` `)}`);
    },
  };
}
