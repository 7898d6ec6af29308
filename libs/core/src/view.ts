/** What lists, explanations and previews read through: the whole store, held still at one revision. */
import { chunksOf, type Stamp } from '#api';
import type { Fact, Slot } from './facts/fact.js';
import type { GroupKey, PrincipalKey, RecordKey, ResourceKey, RoleKey, SubjectKey } from './facts/keys.js';
import type { World } from './read/records.js';
import type { FactSource } from './write/draft.js';

/** The first `limit` keys after a key, in the order of their bytes. */
export interface Range<Key> {
  readonly after: Key;
  readonly limit: number;
}

export interface TimedRange<Key> extends Range<Key> {
  /** As `formatMilliseconds` gives it. What has expired by then need not be found. */
  readonly time?: string;
}

export interface ResourceRange extends Range<ResourceKey> {
  readonly type: string | undefined;
}

/** A resource that nothing has ever depended on. */
export interface Leaf {
  readonly key: ResourceKey;
  readonly parent: ResourceKey;
  readonly type: string | null;
  /** Null unless they were asked for. */
  readonly properties: string | null;
  /** Null if it lies under `*` only because it has no parent. */
  readonly linkedAt: Stamp | null;
  /** 0 if it is deleted or has `inherit: false`. */
  readonly inherits: 0 | 1;
  /** 1 if anyone has or had a grant or block on it. */
  readonly isTarget: 0 | 1;
  /** 1 if it has or had a link or a grant to holders. 0 unless that was asked for. */
  readonly isRelated: 0 | 1;
}

/**
 * Finds candidates by index. It may give too many, such as the holder of an expired grant, and never too few.
 * A subject _holds_ a resource by a grant on it, and a group by being its member. A resource _depends_ on its parents,
 * on what its links point to, and on those whose holders have a grant on it. A _branch_ is one that another has depended on.
 */
export interface ListIndex {
  resources(range: ResourceRange): Promise<ResourceKey[]>;
  /** Every resource that any fact is about, registered or not. */
  namedResources(range: Range<ResourceKey>): Promise<ResourceKey[]>;
  children(parents: readonly ResourceKey[], range: ResourceRange): Promise<ResourceKey[]>;
  /** The branches on and below these, by the parents that upserts and moves gave, or undefined if there are more than `limit`. */
  branches(tops: readonly ResourceKey[], limit: number): Promise<ResourceKey[] | undefined>;
  /** What depends on these other than as `children` do. Of the links, only `parent` and those in `links` count. */
  dependents(
    sources: readonly ResourceKey[],
    links: readonly string[],
    range: ResourceRange,
  ): Promise<ResourceKey[]>;
  /** At most `limit` of those that are branches. */
  dependentBranches(
    sources: readonly ResourceKey[],
    links: readonly string[],
    limit: number,
  ): Promise<ResourceKey[]>;

  /** The resources on which one of the subjects has a grant or a block. */
  heldBy(subjects: readonly SubjectKey[], range: TimedRange<ResourceKey>): Promise<ResourceKey[]>;
  /** The branches on which one of the subjects has a grant. */
  branchesHeldBy(subjects: readonly SubjectKey[]): Promise<ResourceKey[]>;
  /** Every principal that any fact is about. */
  principals(range: Range<PrincipalKey>): Promise<PrincipalKey[]>;
  principalsHolding(
    targets: readonly (GroupKey | ResourceKey)[],
    exceptRoles: readonly string[],
    range: TimedRange<PrincipalKey>,
  ): Promise<PrincipalKey[]>;
  groupsHolding(
    targets: readonly (GroupKey | ResourceKey)[],
    exceptRoles: readonly string[],
  ): Promise<GroupKey[]>;
}

/** A grant has to pass each part that is given. */
export interface GrantSelection {
  readonly on?: readonly ResourceKey[] | undefined;
  readonly owner?: SubjectKey | undefined;
  readonly role?: string | undefined;
}

/** A user's table, whose rows stand for resources of one type. */
export interface Table {
  readonly type: string;
  /** Undefined if a row's parent may be of any other type. */
  readonly parentTypes: readonly string[] | undefined;
  /** Whether it may be of the row's own. */
  readonly nests: boolean;
}

/** What a filter needs. Nothing here goes through the rows that simply take after their parent. */
export interface RowIndex {
  /** Whether a resource of the type has a child of the type. */
  nests(type: string): Promise<boolean>;
  /**
   * Of the children of these, or of all resources, those that may be a row's parent or lie above one.
   * With `withSources`, also the rows that anything depends on.
   */
  containers(
    parents: readonly ResourceKey[] | undefined,
    table: Table,
    withSources: boolean,
    limit: number,
  ): Promise<ResourceKey[]>;
  /**
   * The children that do not inherit, or have had a further parent. With `withFormer`, also those that were moved away
   * or deleted. What had no parent counts as a child of `*`.
   */
  irregular(parents: readonly ResourceKey[], withFormer: boolean, limit: number): Promise<ResourceKey[]>;
  /** The resources that have a link or a grant to holders. */
  related(limit: number): Promise<ResourceKey[]>;
}

/** The rest can be asked only of the present. */
export interface FactIndex extends ListIndex {
  readonly rows: RowIndex;

  leaves(
    parents: readonly ResourceKey[],
    wanted: { properties: boolean; relations: boolean },
  ): AsyncIterable<Leaf>;
  holders(targets: readonly (GroupKey | ResourceKey)[]): AsyncIterable<{ owner: SubjectKey }>;

  /** The starts of the principal's runs that have not ended by `time`, newest first. */
  openStarts(principal: PrincipalKey, time: string, limit: number): Promise<Pick<Fact<'start'>, 'owner'>[]>;
  /** Some of the runs and tokens that have a start or a binding which expired before `time`. */
  expiredBefore(time: string, limit: number): Promise<RecordKey[]>;

  /** Goes through the next stretch of all facts, for the slots in which a removal of their owner's may cover a fact. */
  coveredAfter(after: Slot | undefined): Promise<{ slots: Slot[]; last: Slot | undefined }>;
  grantsOf(roles: readonly string[]): AsyncIterable<Pick<Fact<'grant'>, 'owner' | 'target'>>;
  /**
   * The positions of grants that are not revoked: a target, an owner and a qualifier, between line feeds. For a role
   * alone, a store may keep an order of its own, and add a fourth part for that.
   */
  grants(selection: GrantSelection, range: Range<string>): Promise<string[]>;
  /** The positions of the definitions with these qualifiers, or of all: the qualifier, a line feed and the role's key. */
  definitions(places: readonly string[] | undefined, range: Range<string>): Promise<string[]>;
  customerRoles(): AsyncIterable<{ owner: RoleKey }>;
}

export interface Reader {
  /** `compute` must be pure. It may be run several times, and on incomplete worlds. */
  readonly read: <Value>(compute: (world: World) => Value) => Promise<Value>;
  readonly facts: FactSource;
}

export interface View extends Reader {
  readonly index: ListIndex;
  /** The same view, in which subjects may lack their grants and blocks on all other resources. It loads far less. */
  readonly narrowedTo: (resources: readonly ResourceKey[]) => View;
  /** Awaited between the steps of long work. It lets checks run, and throws if the work has gone on too long. */
  readonly pause: () => Promise<void> | undefined;
  /** Whether whoever asked should now get some answer, even one that only says where to go on. */
  readonly isOverdue: () => boolean;
}

export interface PresentView extends View {
  readonly index: FactIndex;
}

/** A `flatMap` that loads and computes a little at a time. */
export async function readEach<Item, Value>(
  { read }: Pick<Reader, 'read'>,
  items: Iterable<Item>,
  compute: (world: World, item: Item) => readonly Value[],
): Promise<Value[]> {
  const parts: Value[][] = [];
  for (const chunk of chunksOf(items))
    parts.push(await read((world) => chunk.flatMap((item) => compute(world, item))));
  return parts.flat();
}

/** Likewise a `filter`. */
export function keepEach<Item>(
  reader: Pick<Reader, 'read'>,
  items: Iterable<Item>,
  test: (world: World, item: Item) => boolean,
): Promise<Item[]> {
  return readEach(reader, items, (world, item) => (test(world, item) ? [item] : []));
}

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return groups;
}
