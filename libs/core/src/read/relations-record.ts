import { PARENT } from '#api';
import { MARK, ownUpdate, type Update } from '../facts/fact.js';
import type { Holding, Verb } from '../rules/rule.js';
import type { BareFact } from './bare-fact.js';

/** Which relations the store has ever had. Where it has had none, lists and previews can go by the tree alone. */
export interface Relations {
  /** The roles and verbs whose holders were granted something. */
  readonly holders: readonly (Holding | Verb)[];
  /** The names of links. `parent` is one if a resource got a parent by a link. */
  readonly links: ReadonlySet<string>;
  /** Until then, no id needs to be looked up under its pseudonym. */
  readonly hasErasures: boolean;
  /** Until then, no grant needs a look at the tree of an earlier era, unless its subject has left a subtree. */
  readonly hasSubtreeCutoffs: boolean;
}

export const ERASURE_IN_USE: Update<'inUse'> = ownUpdate('relations', 'inUse', MARK, 'erasure');

export const SUBTREE_CUTOFF_IN_USE: Update<'inUse'> = ownUpdate('relations', 'inUse', MARK, 'subtreeCutoff');

export function buildRelations(facts: readonly BareFact[]): Relations {
  const inUse = facts.map(({ qualifier }) => qualifier);
  const names = inUse.filter((name) => name.includes('\t'));
  const isLink = (name: string): boolean => name.startsWith('link\t');
  return {
    holders: names.filter((name) => !isLink(name)).map(holdersRule),
    links: new Set(names.filter(isLink).map((name) => name.slice('link\t'.length))),
    hasErasures: inUse.includes(ERASURE_IN_USE.qualifier),
    hasSubtreeCutoffs: inUse.includes(SUBTREE_CUTOFF_IN_USE.qualifier),
  };
}

/** `qualifier` is that of a `share` fact. */
export function holdersRule(qualifier: string): Holding | Verb {
  const [kind, name = ''] = qualifier.split('\t');
  return { kind: kind === 'role' ? 'role' : 'verb', name, text: name };
}

/** Whether a grant can reach a resource in any other way than down one line of parents. */
export function leavesTree({ holders, links }: Relations): boolean {
  return holders.length > 0 || links.has(PARENT);
}
