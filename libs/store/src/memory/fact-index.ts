import { compareBytewise } from '#api';
import {
  EVERYTHING,
  type Fact,
  type FactIndex,
  type FactKind,
  type GrantSelection,
  groupBy,
  type GroupKey,
  isGroupKey,
  isPrincipalKey,
  isResourceKey,
  isSubjectKey,
  type Leaf,
  type PrincipalKey,
  type Range,
  type RecordKey,
  type ResourceKey,
  type ResourceRange,
  type RoleKey,
  roleOf,
  type RowIndex,
  type SubjectKey,
} from '#core';
import { PLACING } from '#engine';
import { sourceIn, type TreeRow, treeRowOf } from '../tree.js';
import { MemoryFacts } from './facts.js';

function firstOf<Key extends string>(keys: readonly Key[], { after, limit }: Range<Key>): Key[] {
  return [...new Set(keys)]
    .filter((key) => compareBytewise(key, after) > 0)
    .sort(compareBytewise)
    .slice(0, limit);
}

/** Finds candidates by going through all the facts. */
export class MemoryIndex implements FactIndex {
  private derived: Map<string, TreeRow[]> | undefined;

  constructor(private readonly facts: MemoryFacts) {}

  readonly rows: RowIndex = {
    nests: async (type) =>
      this.below([...this.tree.keys()]).some(
        (row) => row.type === type && this.facts.own(row.parent as ResourceKey, 'type')?.value === type,
      ),
    containers: async (parents, { type, nests }) =>
      this.below(parents ?? [...this.tree.keys()]).flatMap((row) =>
        row.type !== type || nests || this.tree.has(row.key) ? row.key : [],
      ),
    // It does not know where a resource was before, so any may have had no parent.
    irregular: async (parents, withFormer) =>
      withFormer && parents.includes(EVERYTHING)
        ? this.below([...this.tree.keys()]).map(({ key }) => key)
        : this.below(parents).flatMap(({ key, standing }) => (standing === 'irregular' ? key : [])),
    related: async () => this.standing('link', 'share').map(({ owner }) => owner),
  };

  resources(range: ResourceRange): Promise<ResourceKey[]> {
    return this.children([...this.tree.keys()], range);
  }

  async namedResources(range: Range<ResourceKey>): Promise<ResourceKey[]> {
    return firstOf(
      this.facts.all.flatMap(({ owner, target }) => [owner, target]).filter(isResourceKey),
      range,
    );
  }

  async children(parents: readonly string[], range: ResourceRange): Promise<ResourceKey[]> {
    const rows = this.below(parents).filter(({ type }) => range.type === undefined || type === range.type);
    return firstOf(
      rows.map(({ key }) => key),
      range,
    );
  }

  async branches(tops: readonly ResourceKey[], limit: number): Promise<ResourceKey[] | undefined> {
    const found = new Set(tops.filter((key) => this.tree.has(key)));
    for (const branch of found)
      for (const { key } of this.below([branch])) if (this.tree.has(key)) found.add(key);
    return found.size > limit ? undefined : [...found];
  }

  async *leaves(parents: readonly ResourceKey[]): AsyncGenerator<Leaf> {
    const targets = new Set(this.facts.all.map(({ target }) => target));
    for (const row of this.below(parents).filter(({ key }) => !this.tree.has(key))) {
      const properties = this.facts.own(row.key, 'properties')?.value ?? null;
      const [isTarget, isRelated] = [
        targets.has(row.key) ? 1 : 0,
        this.facts.ownedBy([row.key]).some(sourceIn) ? 1 : 0,
      ] as const;
      yield { ...row, parent: row.parent as ResourceKey, properties, isTarget, isRelated };
    }
  }

  async dependents(
    sources: readonly ResourceKey[],
    links: readonly string[],
    range: ResourceRange,
  ): Promise<ResourceKey[]> {
    const isOfType = (key: ResourceKey): boolean =>
      range.type === undefined || this.facts.own(key, 'type')?.value === range.type;
    return firstOf(this.dependingOn(sources, links).filter(isOfType), range);
  }

  async dependentBranches(
    sources: readonly ResourceKey[],
    links: readonly string[],
    limit: number,
  ): Promise<ResourceKey[]> {
    return [...new Set(this.dependingOn(sources, links))].filter((key) => this.tree.has(key)).slice(0, limit);
  }

  async heldBy(subjects: readonly SubjectKey[], range: Range<ResourceKey>): Promise<ResourceKey[]> {
    const held = this.standing('grant', 'block').filter(({ owner }) => subjects.includes(owner));
    return firstOf(
      held.map(({ target }) => target),
      range,
    );
  }

  async branchesHeldBy(subjects: readonly SubjectKey[]): Promise<ResourceKey[]> {
    const held = this.standing('grant').filter(
      ({ owner, target }) => subjects.includes(owner) && this.tree.has(target),
    );
    return [...new Set(held.map(({ target }) => target))];
  }

  async principals(range: Range<PrincipalKey>): Promise<PrincipalKey[]> {
    return firstOf(this.facts.all.map(({ owner }) => owner).filter(isPrincipalKey), range);
  }

  async principalsHolding(
    targets: readonly string[],
    exceptRoles: readonly string[],
    range: Range<PrincipalKey>,
  ): Promise<PrincipalKey[]> {
    return firstOf(this.holding(targets, exceptRoles).filter(isPrincipalKey), range);
  }

  async groupsHolding(targets: readonly string[], exceptRoles: readonly string[]): Promise<GroupKey[]> {
    return [...new Set(this.holding(targets, exceptRoles).filter(isGroupKey))];
  }

  async *holders(targets: readonly string[]): AsyncGenerator<{ owner: SubjectKey }> {
    for (const owner of this.holding(targets, [])) yield { owner };
  }

  async openStarts(principal: PrincipalKey, time: string, limit: number): Promise<Fact<'start'>[]> {
    const starts = this.standing('start').filter(
      ({ target, value }) => target === principal && String(value) > time,
    );
    return starts.sort((left, right) => right.stamp - left.stamp).slice(0, limit);
  }

  async expiredBefore(time: string, limit: number): Promise<RecordKey[]> {
    const expired = this.standing('start', 'binding').filter(({ value }) => String(value) < time);
    return expired.slice(0, limit).map(({ owner }) => owner);
  }

  async coveredAfter(): ReturnType<FactIndex['coveredAfter']> {
    const held = this.facts.all.filter(({ owner, target }) => isSubjectKey(owner) && isResourceKey(target));
    return {
      slots: [...new Map(held.map((fact) => [`${fact.owner}\n${fact.target}`, fact])).values()],
      last: undefined,
    };
  }

  async *grantsOf(roles: readonly string[]): AsyncGenerator<Fact<'grant'>> {
    yield* this.standing('grant').filter((grant) => roles.includes(roleOf(grant)));
  }

  async grants({ on, owner, role }: GrantSelection, range: Range<string>): Promise<string[]> {
    const selected = this.standing('grant')
      .filter((grant) => on?.includes(grant.target) !== false)
      .filter((grant) => grant.owner === (owner ?? grant.owner) && roleOf(grant) === (role ?? roleOf(grant)));
    return firstOf(
      selected.map((grant) => `${grant.target}\n${grant.owner}\n${grant.qualifier}`),
      range,
    );
  }

  async definitions(places: readonly string[] | undefined, range: Range<string>): Promise<string[]> {
    const selected = this.standing('definition').filter(
      ({ qualifier }) => places?.includes(qualifier) !== false,
    );
    return firstOf(
      selected.map(({ qualifier, owner }) => `${qualifier}\n${owner}`),
      range,
    );
  }

  async *customerRoles(): AsyncGenerator<{ owner: RoleKey }> {
    for (const { owner } of this.standing('definition')) yield { owner };
  }

  /** The rows by their parent. Every branch has an entry. */
  private get tree(): Map<string, TreeRow[]> {
    if (this.derived) return this.derived;
    const placing = this.facts.all.filter(({ kind }) => PLACING.includes(kind));
    const sources = this.facts.all.flatMap((fact) => sourceIn(fact) ?? []);
    const keys = this.facts.withAncestors(
      [EVERYTHING, ...sources, ...placing.map(({ owner }) => owner)],
      ['parent'],
    );
    const rows = Array.from(keys, (key) => treeRowOf(key as ResourceKey, this.facts.ownedBy([key])));
    const tree = groupBy(rows, ({ parent }) => parent);
    for (const source of sources) if (!tree.has(source)) tree.set(source, []);
    return (this.derived = tree);
  }

  private dependingOn(sources: readonly ResourceKey[], links: readonly string[]): ResourceKey[] {
    const wanted = new Set<string | undefined>(sources);
    return this.facts.all
      .filter(
        (fact) => wanted.has(sourceIn(fact)) && (fact.kind !== 'link' || links.includes(fact.qualifier)),
      )
      .map(({ owner }) => owner as ResourceKey);
  }

  private below(parents: readonly string[]): TreeRow[] {
    return parents.flatMap((parent) => this.tree.get(parent) ?? []);
  }

  private standing<Kind extends FactKind>(...kinds: Kind[]): Fact<Kind>[] {
    return this.facts.all.filter(
      ({ kind, value }) => kinds.includes(kind as Kind) && value !== null,
    ) as Fact<Kind>[];
  }

  private holding(targets: readonly string[], exceptRoles: readonly string[]): SubjectKey[] {
    const wanted = new Set(targets);
    return this.standing('grant', 'membership')
      .filter(({ target, qualifier }) => wanted.has(target) && !exceptRoles.includes(qualifier))
      .map(({ owner }) => owner);
  }
}
