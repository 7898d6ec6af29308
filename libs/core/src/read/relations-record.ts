import { PARENT } from '#api';
import type { Holding, Verb } from '../rules/rule.js';
import type { BareFact } from './bare-fact.js';

/** Which relations the store has ever had. Where it has had none, lists and previews can go by the tree alone. */
export interface Relations {
  /** The roles and verbs whose holders were granted something. */
  readonly holders: readonly (Holding | Verb)[];
  /** The names of links. `parent` is one if a resource got a parent by a link. */
  readonly links: ReadonlySet<string>;
}

export function buildRelations(facts: readonly BareFact[]): Relations {
  const names = facts.map(({ qualifier }) => qualifier);
  const isLink = (name: string): boolean => name.startsWith('link\t');
  return {
    holders: names.filter((name) => !isLink(name)).map(holdersRule),
    links: new Set(names.filter(isLink).map((name) => name.slice('link\t'.length))),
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
