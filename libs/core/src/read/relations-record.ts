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
}

export const ERASURE_IN_USE: Update<'inUse'> = ownUpdate('relations', 'inUse', MARK, 'erasure');

export function buildRelations(facts: readonly BareFact[]): Relations {
  const names = facts.flatMap(({ qualifier }) => (qualifier === ERASURE_IN_USE.qualifier ? [] : qualifier));
  const isLink = (name: string): boolean => name.startsWith('link\t');
  return {
    holders: names.filter((name) => !isLink(name)).map(holdersRule),
    links: new Set(names.filter(isLink).map((name) => name.slice('link\t'.length))),
    hasErasures: names.length < facts.length,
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
