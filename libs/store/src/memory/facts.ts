import type { Stamp } from '#api';
import {
  addressOf,
  type BareFact,
  type Fact,
  type FactKind,
  type FactSource,
  FEW_HOLDINGS,
  type GrantFilter,
  groupBy,
  isRead,
  isResourceKey,
  isSlotKey,
  isSpent,
  isSubjectKey,
  keyOf,
  LARGE,
  passes,
  type RecordKey,
  type Relation,
  type ResourceKey,
  roleKey,
  roleOf,
  SELF,
  type Slot,
  slotOf,
  type SubjectKey,
} from '#core';

const keysIn = ({ owner, target, kind, qualifier, value }: Fact): RecordKey[] =>
  [owner, target, kind === 'grant' ? roleKey(roleOf({ qualifier })) : kind === 'parent' && value].filter(
    Boolean,
  ) as RecordKey[];

/** A set of facts that never changes, so it is its own snapshot. It has no index but the owner, so it is for small worlds. */
export class MemoryFacts implements FactSource {
  private flattened: Fact[] | undefined;
  private readonly slots = new Map<RecordKey, Map<string, Fact[]>>();

  /** By owner, then by address. */
  constructor(private readonly records: ReadonlyMap<string, ReadonlyMap<string, Fact>> = new Map()) {}

  get all(): Fact[] {
    return (this.flattened ??= this.ownedBy(this.records.keys()));
  }

  with(facts: readonly Fact[]): MemoryFacts {
    const records = new Map(this.records);
    for (const [owner, changed] of groupBy(facts, ({ owner }) => owner)) {
      const record = new Map(records.get(owner));
      for (const fact of changed) {
        if (isSpent(fact)) record.delete(addressOf(fact));
        else record.set(addressOf(fact), fact);
      }
      if (record.size > 0) records.set(owner, record);
      else records.delete(owner);
    }
    return new MemoryFacts(records);
  }

  ownedBy(owners: Iterable<string>): Fact[] {
    return [...owners].flatMap((owner) => [...(this.records.get(owner)?.values() ?? [])]);
  }

  ofRecord(key: RecordKey): BareFact[] {
    if (isSlotKey(key)) return this.inSlot(slotOf(key)).filter(isRead);
    const facts = this.ownedBy([key]);
    const own = facts.filter(({ target }) => !isResourceKey(target));
    const isLarge = isSubjectKey(key) && facts.length - own.length > FEW_HOLDINGS;
    return isLarge ? [...own.filter(isRead), LARGE] : facts.filter(isRead);
  }

  own(owner: RecordKey, kind: FactKind): Fact | undefined {
    return this.records.get(owner)?.get(addressOf({ owner, target: SELF, kind, qualifier: '' }));
  }

  /** The keys, and those of the resources that facts of the kinds `links` lead up to. */
  withAncestors(keys: readonly RecordKey[], links: readonly FactKind[]): Set<RecordKey> {
    const found = new Set(keys);
    for (const key of found) {
      for (const { kind, value } of this.ownedBy([key]))
        if (value && links.includes(kind)) found.add(value as RecordKey);
    }
    return found;
  }

  async inSlots(slots: readonly Slot[]): Promise<Fact[]> {
    return slots.flatMap((slot) => this.inSlot(slot));
  }

  async related(relation: Relation, keys: readonly string[], since: Stamp): Promise<Fact[]> {
    const wanted = new Set<string | null>(keys);
    const candidates = relation === 'owner' ? this.ownedBy(keys) : this.all;
    return candidates.filter((fact) => fact.stamp >= since && wanted.has(keyOf(relation, fact)));
  }

  async lineage(resources: readonly ResourceKey[]): Promise<Fact[]> {
    return this.ownedBy(this.withAncestors(resources, ['parent', 'formerParent']));
  }

  async known(keys: readonly RecordKey[]): Promise<RecordKey[]> {
    const named = new Set(this.all.filter(({ notes }) => !notes.unmatched).flatMap(keysIn));
    return keys.filter((key) => named.has(key));
  }

  async around([first = '']: readonly string[]): Promise<RecordKey[]> {
    const namespace = first.slice(0, first.indexOf(':') + 1);
    return [...new Set(this.all.flatMap(keysIn))].filter((key) => key.startsWith(namespace));
  }

  async newestGrants(filter: GrantFilter, limit: number): Promise<Slot[]> {
    const grants = this.all.filter((fact) => passes(fact, filter));
    return grants.sort((left, right) => right.stamp - left.stamp).slice(0, limit);
  }

  async children(parents: readonly ResourceKey[], limit: number): Promise<ResourceKey[]> {
    const wanted = new Set<unknown>(parents);
    const links = this.all.filter(({ kind, value }) => kind === 'parent' && wanted.has(value));
    return links.slice(0, limit).map(({ owner }) => owner as ResourceKey);
  }

  async branchesAndALeaf(parents: readonly ResourceKey[], limit: number): Promise<ResourceKey[]> {
    const links = this.all.filter((fact) => fact.kind === 'parent');
    const [wanted, branches] = [new Set<unknown>(parents), new Set(links.map(({ value }) => value))];
    const below = links.filter(({ value }) => wanted.has(value));
    const oneEach = new Map(below.map((link) => [link.value, link])).values();
    return [...oneEach, ...below.filter(({ owner }) => branches.has(owner))]
      .slice(0, limit)
      .map(({ owner }) => owner);
  }

  async ties(subjects: readonly SubjectKey[], roles?: readonly string[]): Promise<Slot[]> {
    return this.ownedBy(subjects).filter(
      (fact) =>
        fact.kind === 'membership' ||
        (roles && (fact.kind === 'block' || (fact.kind === 'grant' && roles.includes(roleOf(fact))))),
    );
  }

  private inSlot({ owner, target }: Slot): Fact[] {
    let slots = this.slots.get(owner);
    if (!slots) this.slots.set(owner, (slots = groupBy(this.ownedBy([owner]), (fact) => fact.target)));
    return slots.get(target) ?? [];
  }
}
