import { sql } from 'kysely';
import { compareBytewise } from '#api';
import type { GroupKey, ListIndex, PrincipalKey, Range, ResourceKey, ResourceRange, SubjectKey } from '#core';
import { type Dialect, givenKeys } from '../dialects/dialect.js';
import type { Database } from '../dialects/tables.js';
import { SqlIndex } from '../fact-index.js';

/** Finds what the present rows lead to, and what those do that were replaced after a revision. */
export class PastIndex implements ListIndex {
  private readonly present: SqlIndex;
  private readonly former: SqlIndex;

  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
    private readonly revision: number,
  ) {
    this.present = new SqlIndex(dialect, database);
    this.former = new SqlIndex(dialect, database, {
      facts: sql`(select * from former_facts where until > ${revision})`,
      resources: sql`(select * from former_resources where until > ${revision})`,
    });
  }

  resources(range: ResourceRange): Promise<ResourceKey[]> {
    // No resource ever loses its row.
    return range.type === undefined
      ? this.present.resources(range)
      : this.inBoth((index) => index.resources(range), range.limit);
  }

  namedResources(range: Range<ResourceKey>): Promise<ResourceKey[]> {
    return this.inBoth((index) => index.namedResources(range), range.limit);
  }

  children(parents: readonly ResourceKey[], range: ResourceRange): Promise<ResourceKey[]> {
    return this.inBoth((index) => index.children(parents, range), range.limit);
  }

  async branches(tops: readonly ResourceKey[], limit: number): Promise<ResourceKey[] | undefined> {
    const { dialect } = this;
    const found = new Set<ResourceKey>();
    while (tops.length > 0) {
      const below = (await this.present.branches(tops, limit))?.filter(
        (key) => !found.has(key) && found.add(key),
      );
      if (!below || found.size > limit) return undefined;
      const { rows } = await sql<{ key: ResourceKey }>`
        select distinct found.key from ${givenKeys(dialect, below)} ${dialect.lookUp('former_resources', sql`found.parent = given.key`)}
        where found.until > ${this.revision} and (select has_children from resources where key = found.key) = 1
      `.execute(this.database);
      tops = rows.flatMap(({ key }) => (found.has(key) ? [] : key));
    }
    return [...found];
  }

  /** Of any type, since that may have changed. */
  dependents(
    sources: readonly ResourceKey[],
    links: readonly string[],
    range: ResourceRange,
  ): Promise<ResourceKey[]> {
    return this.inBoth(
      (index) => index.dependents(sources, links, { ...range, type: undefined }),
      range.limit,
    );
  }

  dependentBranches(
    sources: readonly ResourceKey[],
    links: readonly string[],
    limit: number,
  ): Promise<ResourceKey[]> {
    return this.inBoth((index) => index.dependentBranches(sources, links, limit), limit);
  }

  heldBy(subjects: readonly SubjectKey[], range: Range<ResourceKey>): Promise<ResourceKey[]> {
    return this.inBoth((index) => index.heldBy(subjects, range), range.limit);
  }

  branchesHeldBy(subjects: readonly SubjectKey[]): Promise<ResourceKey[]> {
    return this.inBoth((index) => index.branchesHeldBy(subjects), Infinity);
  }

  principals(range: Range<PrincipalKey>): Promise<PrincipalKey[]> {
    return this.inBoth((index) => index.principals(range), range.limit);
  }

  principalsHolding(...query: Parameters<ListIndex['principalsHolding']>): Promise<PrincipalKey[]> {
    return this.inBoth((index) => index.principalsHolding(...query), query[2].limit);
  }

  groupsHolding(...query: Parameters<ListIndex['groupsHolding']>): Promise<GroupKey[]> {
    return this.inBoth((index) => index.groupsHolding(...query), Infinity);
  }

  private async inBoth<Key extends string>(
    find: (index: SqlIndex) => Promise<Key[]>,
    limit: number,
  ): Promise<Key[]> {
    const found = new Set([...(await find(this.present)), ...(await find(this.former))]);
    return [...found].sort(compareBytewise).slice(0, limit);
  }
}
