/** The tree in a form that lists can page through. It is derived from the facts as they are saved, and decides nothing. */
import { type BareFact, buildResource, EVERYTHING, type Leaf, linkIn, type ResourceKey } from '#core';

export type TreeRow = Pick<Leaf, 'key' | 'type' | 'linkedAt' | 'inherits'> & {
  readonly parent: string;
  /** An irregular resource does not simply take after its parent. */
  readonly standing: 'regular' | 'irregular' | 'deleted';
};

/** `facts` are all of the resource's that place it. A parent that is not registered has none, and lies below `*`. */
export function treeRowOf(key: ResourceKey, facts: readonly BareFact[]): TreeRow {
  const { parent, linkedAt, type = null, inherit, deleted } = buildResource(facts);
  const above = key === EVERYTHING ? '' : (parent ?? EVERYTHING);
  const isRegular = inherit && facts.every(({ qualifier }) => qualifier === '');
  return {
    key,
    parent: above,
    type,
    linkedAt: parent ? linkedAt : null,
    inherits: inherit && !deleted ? 1 : 0,
    standing: deleted ? 'deleted' : isRegular ? 'regular' : 'irregular',
  };
}

/** What the fact makes its owner depend on, other than by the parent that `treeRowOf` gives. */
export function sourceIn(fact: BareFact): ResourceKey | undefined {
  if (fact.value === null) return undefined;
  return fact.kind === 'share' ? fact.target : linkIn(fact)?.to;
}
