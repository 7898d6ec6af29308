import { type Fact, type FactKind, MARK, SELF, SUBTREE_REVOCATION } from '../facts/fact.js';

/** What a read needs of a fact. */
export type BareFact<Kind extends FactKind = FactKind> = {
  [Each in Kind]: Pick<Fact<Each>, 'target' | 'kind' | 'qualifier' | 'value' | 'stamp' | 'era'>;
}[Kind];

/** The kinds that records are built from. */
export const KINDS_READ: readonly FactKind[] = [
  'grant',
  'roleCutoff',
  'soleRole',
  'confinement',
  'block',
  'membership',
  SUBTREE_REVOCATION,
  'suspension',
  'sessionCutoff',
  'type',
  'parent',
  'link',
  'share',
  'inUse',
  'inherit',
  'inheritCutoff',
  'grantCutoff',
  'subtreeCutoff',
  'formerParent',
  'formerDeletion',
  'large',
  'properties',
  'definition',
  'release',
  'deletion',
  'erasure',
  'agentBlock',
  'start',
  'limits',
  'use',
  'binding',
  'stop',
  'document',
  'apiKey',
];

/** Those of them whose tombstones matter too. */
export const TOMBSTONES_READ: readonly FactKind[] = ['type', 'parent', 'formerParent', 'link', 'membership'];

export function isRead({ kind, value }: BareFact): boolean {
  return KINDS_READ.includes(kind) && (value !== null || TOMBSTONES_READ.includes(kind));
}

/** A subject with more facts on resources than this, dead ones included, is _large_. */
export const FEW_HOLDINGS = 1000;

/** Marks the record of a large subject. Its facts on each resource are a record of their own, a _slot_. */
export const LARGE: BareFact<'large'> = {
  target: SELF,
  kind: 'large',
  qualifier: '',
  value: MARK,
  stamp: 0,
  era: 0,
};

/** Facts that have taken something away, by the group or resource that they are about. They outweigh facts that a check sends. */
export type Removals = ReadonlyMap<string, readonly BareFact[]>;

// Most records lack most things, and an empty Map costs as much as the rest of a record.
export const NONE: ReadonlyMap<never, never> = new Map<never, never>();

export function orNone<Key, Value>(map: ReadonlyMap<Key, Value>): ReadonlyMap<Key, Value> {
  return map.size > 0 ? map : NONE;
}

const NOTHING: readonly never[] = [];

/** An array that was pushed to has room for 17. */
export function trimmed<Item>(items: readonly Item[]): readonly Item[] {
  return items.length > 0 ? items.slice() : NOTHING;
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
