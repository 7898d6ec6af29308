import { BEFORE_ALL, LIMITS, SaysoError, type Stamp } from '#api';
import { isWholeLineage, parentsEver } from '../facts/eras.js';
import {
  type Address,
  type Fact,
  type FactKind,
  roleOf,
  SELF,
  type Slot,
  SUBTREE_REVOCATION,
  type Update,
} from '../facts/fact.js';
import { type RecordKey, type ResourceKey, resourceKey, type SubjectKey } from '../facts/keys.js';
import type { Searches } from './searches.js';
import { type Cell, Shelf } from './shelf.js';

/** The ways to reach facts other than by slot. `parent` finds the links of a resource's children, and `role` its grants. */
export type Relation = 'owner' | 'target' | 'parent' | 'role';

/** The stored facts, as they stand still for the length of one write. */
export interface FactSource extends Searches {
  inSlots(slots: readonly Slot[]): Promise<Fact[]>;
  related(relation: Relation, keys: readonly string[], since: Stamp): Promise<Fact[]>;
  /** The own facts of these resources, and of those that are or were above them: at least as many as `lineageLimit` says. */
  lineage(resources: readonly ResourceKey[]): Promise<Fact[]>;
  /** Those of the keys that some fact names, other than by a removal that matched nothing. */
  known(keys: readonly RecordKey[]): Promise<RecordKey[]>;
  /** Some keys that facts name, of one namespace: a stretch of them on either side of each of `keys`. */
  around(keys: readonly RecordKey[]): Promise<RecordKey[]>;
}

/** A fact that was never asked for must not pass for one that is absent. As a SaysoError, it fails only its own write. */
class NotLoaded extends SaysoError {
  constructor(readonly slot: Slot) {
    super('internal', `the facts of ${slot.owner} about "${slot.target}" were read before they were loaded`);
  }
}

const ITEMS_PER_STEP = 1000;

/** Subtree revocations are loaded by slot, and looked up by who left what. */
type Index = keyof Indexed;

/** What each index finds. */
interface Indexed {
  owner: Fact;
  target: Fact<
    | 'grant'
    | 'roleCutoff'
    | 'soleRole'
    | 'confinement'
    | 'block'
    | 'membership'
    | 'link'
    | 'share'
    | 'start'
    | 'limits'
    | 'listed'
  >;
  parent: Fact<'parent'>;
  role: Fact<'grant'>;
  [SUBTREE_REVOCATION]: Fact<typeof SUBTREE_REVOCATION>;
  /** All under one key, which is empty. */
  grant: Fact<'grant'>;
}

export function keyOf(index: Index, fact: Fact): string | null {
  if (index === 'owner' || index === 'target') return fact[index];
  if (index === 'grant') return fact.kind === 'grant' ? '' : null;
  if (index === 'role') return fact.kind === 'grant' ? roleOf(fact) : null;
  if (fact.kind !== index || !fact.value) return null;
  return index === 'parent' ? fact.value : `${fact.owner}\n${fact.value}`;
}

const byIndex = <Value>(): Record<Index, Map<string, Value>> => ({
  owner: new Map(),
  target: new Map(),
  parent: new Map(),
  role: new Map(),
  [SUBTREE_REVOCATION]: new Map(),
  grant: new Map(),
});

/**
 * The stored facts with one transaction's changes laid over them. Reading is synchronous, and throws
 * unless a `load` has asked for it. Loads remember, so asking for a whole batch first saves the round trips.
 */
export class Draft {
  private readonly ownShelves = new Map<string, Shelf>();
  /** By target and then by owner. Joining the two into one key would cost more than all the rest of a lookup. */
  private readonly shelves = new Map<string, Map<string, Shelf>>([[SELF, this.ownShelves]]);
  private readonly cells = byIndex<Set<Cell>>();
  /** Most writes use few of the indexes, so each catches up with these only when it is asked. */
  private readonly filled: Cell[] = [];
  private readonly indexedUpTo = new Map<Index, number>();
  private readonly journal: { cell: Cell; previous: Fact | undefined; wasEmpty: boolean }[] = [];
  /** The updates of the events whose surroundings have been loaded. */
  readonly prepared = new Set<readonly Update[]>();
  private readonly loadedLineages = new Set<string>();
  private readonly loadedTies = new Set<string>();
  private readonly loadedSince = byIndex<Stamp>();
  /** The resources of the grants that have come in since the last `loadPlacesOfGrants`. */
  private readonly granted: ResourceKey[] = [];
  /** Likewise, what the definitions since the last `loadPlacesOfRoles` are confined to. */
  private readonly places: ResourceKey[] = [];

  constructor(
    readonly source: FactSource,
    public era: number,
    /** Of the stored facts. */
    readonly revision: number,
    /** Awaited between the steps of long work, so that checks can run. */
    private readonly pause: () => Promise<void> | undefined = () => undefined,
  ) {}

  /** A `forEach` that pauses now and then, if the items are many. */
  each<Item>(items: readonly Item[], visit: (item: Item) => unknown): Promise<void> | undefined {
    if (items.length > ITEMS_PER_STEP) return this.inSteps(items, visit);
    for (const item of items) visit(item);
    return undefined;
  }

  /** Likewise a `flatMap`. */
  async flatMap<Item, Result>(
    items: readonly Item[],
    map: (item: Item) => Result | readonly Result[],
  ): Promise<Result[]> {
    const parts: Result[][] = [];
    for (let start = 0; start < items.length; start += ITEMS_PER_STEP) {
      if (start > 0) await this.pause();
      parts.push(items.slice(start, start + ITEMS_PER_STEP).flatMap(map));
    }
    return ([] as Result[]).concat(...parts);
  }

  async loadSlots(slots: readonly Slot[]): Promise<void> {
    const missing = new Map<Shelf, Slot>();
    await this.each(slots, (slot) => {
      const shelf = this.shelfOf(slot);
      if (!this.isLoaded(slot, shelf)) missing.set(shelf ?? this.shelfAt(slot), slot);
    });
    if (missing.size === 0) return;
    await this.absorb(await this.source.inSlots([...missing.values()]));
    for (const shelf of missing.keys()) shelf.isLoaded = true;
  }

  /** Loads the own facts of the resources, and of all that is or was above them within the limit of depth. */
  async loadLineages(resources: readonly ResourceKey[]): Promise<void> {
    const missing = [...new Set(resources)].filter((resource) => !this.loadedLineages.has(resource));
    if (missing.length === 0) return;
    const whole = await this.loadAbove(missing);
    for (const resource of whole ?? missing) this.loadedLineages.add(resource);
    if (whole) return;
    // The store has stopped short. One step past the limit is needed, to tell whether a deletion has ended that link.
    const reached = new Set(missing);
    for (let level = missing, depth = 0; level.length > 0 && depth <= LIMITS.treeDepth; depth++) {
      level = level
        .flatMap((key) => parentsEver(this, key))
        .filter((key) => !reached.has(key) && reached.add(key));
      const unloaded = level.filter(
        (owner) => !this.isLoaded({ owner, target: SELF }, this.ownShelves.get(owner)),
      );
      if (unloaded.length > 0) await this.loadAbove(unloaded);
    }
  }

  /** Loads the lineage of each resource that a grant in the draft is on. */
  loadPlacesOfGrants(): Promise<void> {
    return this.loadLineages(this.granted.splice(0));
  }

  /** Some of the subjects' facts: at least their memberships, and with `roles` their blocks and their grants of those. */
  async tiesOf(subjects: readonly SubjectKey[], roles?: readonly string[]): Promise<Fact[]> {
    const nameOf = (subject: SubjectKey): string => JSON.stringify([subject, roles]);
    const missing = subjects.filter((subject) => !this.loadedTies.has(nameOf(subject)));
    if (missing.length > 0) await this.loadSlots(await this.source.ties(missing, roles));
    for (const subject of missing) this.loadedTies.add(nameOf(subject));
    return [...new Set(subjects)].flatMap((subject) => [...this.loaded('owner', subject)]);
  }

  /** Loads the lineage of each resource that a definition in the draft is confined to. */
  loadPlacesOfRoles(): Promise<void> {
    return this.loadLineages(this.places.splice(0));
  }

  async loadRelated(relation: Relation, keys: readonly string[], since = BEFORE_ALL): Promise<void> {
    const loadedSince = this.loadedSince[relation];
    const missing = [...new Set(keys)].filter((key) => (loadedSince.get(key) ?? Infinity) > since);
    if (missing.length > 0) await this.absorb(await this.source.related(relation, missing, since));
    for (const key of missing) loadedSince.set(key, since);
  }

  /** The facts so related to any of `keys` that are stamped at `since` or later. */
  async related<By extends Relation>(
    relation: By,
    keys: readonly string[],
    since = BEFORE_ALL,
  ): Promise<Indexed[By][]> {
    await this.loadRelated(relation, keys, since);
    if (keys.length > 0) await this.catchUp(relation);
    const facts: Indexed[By][] = [];
    for (const key of new Set(keys))
      for (const fact of this.loaded(relation, key)) if (fact.stamp >= since) facts.push(fact);
    return facts;
  }

  /** Those of the related facts that are in the draft already. */
  *loaded<By extends Index>(index: By, key: string): Generator<Indexed[By]> {
    // A cell stays indexed under a parent that it has left.
    for (const { fact } of this.indexed(index, key) ?? [])
      if (fact && keyOf(index, fact) === key) yield fact as Indexed[By];
  }

  subtreeRevocationsFrom(subject: RecordKey, resource: ResourceKey): Fact<typeof SUBTREE_REVOCATION>[] {
    return [...this.loaded(SUBTREE_REVOCATION, `${subject}\n${resource}`)];
  }

  /** No fewer than `loaded` would give. */
  countLoaded(index: Index, key: string): number {
    return this.indexed(index, key)?.size ?? 0;
  }

  /** No fewer than `inSlot` would return. */
  countInSlot(slot: Slot, kind: FactKind): number {
    return this.shelfOf(slot)?.count(kind) ?? 0;
  }

  /** Undefined means that there is no such fact. It throws `NotLoaded` if that is not known. */
  get<Kind extends FactKind>(address: Address & { kind: Kind }): Fact<Kind> | undefined {
    const shelf = this.shelfOf(address);
    const fact = shelf?.get(address.kind, address.qualifier)?.fact;
    if (!fact && !this.isLoaded(address, shelf)) throw new NotLoaded(address);
    return fact as Fact<Kind> | undefined;
  }

  own<Kind extends FactKind>(owner: RecordKey, kind: Kind, qualifier = ''): Fact<Kind> | undefined {
    return this.get({ owner, target: SELF, kind, qualifier });
  }

  allOwn<Kind extends FactKind>(owner: RecordKey, kind: Kind): Fact<Kind>[] {
    return this.inSlot({ owner, target: SELF }, kind);
  }

  someOwn(owner: RecordKey, kind: FactKind, test: (fact: Fact) => boolean): boolean {
    return this.ownShelves.get(owner)?.some(kind, test) ?? false;
  }

  inSlot<Kind extends FactKind>(slot: Slot, kind: Kind): Fact<Kind>[] {
    const shelf = this.shelfOf(slot);
    if (!this.isLoaded(slot, shelf)) throw new NotLoaded(slot);
    return (shelf?.facts(kind) ?? []) as Fact<Kind>[];
  }

  allInSlot(slot: Slot): Fact[] {
    const shelf = this.shelfOf(slot);
    if (!this.isLoaded(slot, shelf)) throw new NotLoaded(slot);
    return shelf?.facts() ?? [];
  }

  put(fact: Fact): void {
    const shelf = this.shelfAt(fact);
    const cell = shelf.getOrAdd(fact.kind, fact.qualifier);
    this.journal.push({ cell, previous: cell.fact, wasEmpty: !cell.fact && this.isLoaded(fact, shelf) });
    this.fill(cell, fact);
  }

  /** Runs `work`, and takes back all that it did if it throws. */
  async allOrNothing<Result>(work: () => Promise<Result>): Promise<Result> {
    const { era } = this;
    const start = this.journal.length;
    try {
      return await work();
    } catch (error) {
      for (const { cell, previous } of this.journal.splice(start).reverse()) this.fill(cell, previous);
      this.era = era;
      throw error;
    }
  }

  /** As `allOrNothing`, but if `work` reads what is not loaded, that is loaded and it runs again. */
  async loadingOnDemand<Result>(work: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await this.allOrNothing(work);
      } catch (error) {
        if (!(error instanceof NotLoaded)) throw error;
        await this.loadSlots([error.slot]);
      }
    }
  }

  get changed(): Fact[] {
    return Array.from(new Set(this.journal.map(({ cell }) => cell)), ({ fact }) => fact as Fact);
  }

  /** Counts the calls of `put` that stand. */
  get puts(): number {
    return this.journal.length;
  }

  /** Each changed fact, with the number of the `put` that made it, and whether its address is known to have had none. */
  get writes(): { fact: Fact; put: number; isNew: boolean }[] {
    const writes = new Map<Cell, Draft['writes'][number]>();
    for (const [put, { cell, wasEmpty }] of this.journal.entries())
      writes.set(cell, { fact: cell.fact as Fact, put, isNew: writes.get(cell)?.isNew ?? wasEmpty });
    return [...writes.values()];
  }

  /** Gives the resources and all that is or was above them, unless the store has stopped short of that. */
  private async loadAbove(resources: readonly ResourceKey[]): Promise<ResourceKey[] | undefined> {
    const facts = await this.source.lineage(resources);
    await this.absorb(facts);
    const parents = facts.flatMap(
      ({ kind, value }) => ((kind === 'parent' || kind === 'formerParent') && value) || [],
    );
    // A parent need not have any fact of its own.
    const whole = isWholeLineage(resources, parents) ? [...resources, ...parents] : undefined;
    for (const owner of whole ?? [...resources, ...facts.map((fact) => fact.owner)])
      this.shelfAt({ owner, target: SELF }).isLoaded = true;
    return whole;
  }

  private isLoaded({ owner, target }: Slot, shelf: Shelf | undefined): boolean {
    const { loadedSince } = this;
    return (
      shelf?.isLoaded === true ||
      loadedSince.owner.get(owner) === BEFORE_ALL ||
      loadedSince.target.get(target) === BEFORE_ALL
    );
  }

  private async inSteps<Item>(items: readonly Item[], visit: (item: Item) => unknown): Promise<void> {
    for (let start = 0; start < items.length; start += ITEMS_PER_STEP) {
      for (const item of items.slice(start, start + ITEMS_PER_STEP)) visit(item);
      await this.pause();
    }
  }

  private absorb(stored: readonly Fact[]): Promise<void> | undefined {
    return this.each(stored, (fact) => {
      const cell = this.shelfAt(fact).getOrAdd(fact.kind, fact.qualifier);
      if (cell.fact === undefined) this.fill(cell, fact);
    });
  }

  private shelfAt({ owner, target }: Slot): Shelf {
    const byOwner = getOrAdd(this.shelves, target, () => new Map<string, Shelf>());
    return getOrAdd(byOwner, owner, () => new Shelf());
  }

  private shelfOf({ owner, target }: Slot): Shelf | undefined {
    return (target === SELF ? this.ownShelves : this.shelves.get(target))?.get(owner);
  }

  private fill(cell: Cell, fact: Fact | undefined): void {
    cell.fact = fact;
    if (fact?.kind === 'grant' && fact.value !== null) this.granted.push(fact.target);
    if (fact?.kind === 'definition' && fact.qualifier !== '') this.places.push(resourceKey(fact.qualifier));
    this.filled.push(cell);
  }

  /** Does in steps what `indexed` would do at once. */
  private async catchUp(index: Index): Promise<void> {
    const { length } = this.filled;
    await this.each(this.filled.slice(this.indexedUpTo.get(index)), (cell) => this.enter(index, cell));
    this.indexedUpTo.set(index, length);
  }

  private indexed(index: Index, key: string): Set<Cell> | undefined {
    for (const cell of this.filled.slice(this.indexedUpTo.get(index))) this.enter(index, cell);
    this.indexedUpTo.set(index, this.filled.length);
    return this.cells[index].get(key);
  }

  private enter(index: Index, cell: Cell): void {
    const key = cell.fact ? keyOf(index, cell.fact) : null;
    if (key !== null) getOrAdd(this.cells[index], key, () => new Set<Cell>()).add(cell);
  }
}

function getOrAdd<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}
