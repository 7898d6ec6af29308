import type { Stamp } from '#api';
import {
  addressOf,
  type Fact,
  type FactKind,
  type FactSource,
  groupBy,
  isSpent,
  keyOf,
  type RecordKey,
  type Relation,
  type ResourceKey,
  roleKey,
  roleOf,
  SELF,
  type Slot,
} from '#core';

const keysIn = ({ owner, target, kind, qualifier, value }: Fact): RecordKey[] =>
  [owner, target, kind === 'grant' ? roleKey(roleOf({ qualifier })) : kind === 'parent' && value].filter(
    Boolean,
  ) as RecordKey[];

/** A set of facts that never changes, so it is its own snapshot. It has no index but the owner, so it is for small worlds. */
export class MemoryFacts implements FactSource {
  private flattened: Fact[] | undefined;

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
    return slots.flatMap(({ owner, target }) =>
      this.ownedBy([owner]).filter((fact) => fact.target === target),
    );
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
}
