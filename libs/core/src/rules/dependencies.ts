/** What a verb can rest on, as far as the policy tells without any resource. */
import type { Policy } from '../policy.js';
import { type Holding, partsOf, type Rule } from './rule.js';

/** The roles and verbs whose holders have been granted something, and which any grant may therefore lead to. */
interface Relations {
  readonly holders: readonly Rule[];
}

export interface Dependencies {
  readonly holdings: readonly Holding[];
  readonly links: ReadonlySet<string>;
  /** Those of the links that are read as pointing to a principal. */
  readonly personal: ReadonlySet<string>;
  /** Those that `of` follows. */
  readonly followed: ReadonlySet<string>;
}

/** Nobody is allowed one of the verbs without one of these. Lists and previews start from them. */
export function leadsTo(policy: Policy, relations: Relations, verbs: Iterable<string>): Dependencies {
  const rules = [...verbs].flatMap((verb) => policy.rules.get(verb) ?? []);
  return dependenciesOf(policy, [...rules, ...relations.holders], (rule) =>
    rule.kind === 'or' ? rule.operands : [rule.operands[0]],
  );
}

/** All that a check of the verb may read. */
export function readBy(policy: Policy, relations: Relations, verb: string): Dependencies {
  const rules = [policy.rules.get(verb) ?? [], [...policy.requirements.values()], relations.holders].flat();
  return dependenciesOf(policy, rules, (rule) => rule.operands);
}

/** What can count against someone, under a `but not`. To give one of these may take access away. */
export function exclusionsOf(policy: Policy, relations: Relations): Dependencies {
  const excluded = [...policy.rules.values(), ...policy.requirements.values()]
    .flatMap(partsOf)
    .flatMap((rule) => (rule.kind === 'but not' ? rule.operands.slice(1) : []));
  const starts = excluded.length > 0 ? [...excluded, ...relations.holders] : [];
  return dependenciesOf(policy, starts, (rule) => rule.operands);
}

function dependenciesOf(
  { rules }: Policy,
  starts: readonly Rule[],
  operandsOf: (rule: Extract<Rule, { operands: unknown }>) => readonly Rule[],
): Dependencies {
  const [reached, holdings, links] = [new Set(starts), new Map<string, Holding>(), new Set<string>()];
  const [personal, followed] = [new Set<string>(), new Set<string>()];
  for (const rule of reached) {
    if (rule.kind === 'granted' || rule.kind === 'role') holdings.set(`${rule.kind} ${rule.name}`, rule);
    if (rule.kind === 'of' || rule.kind === 'link') links.add(rule.name);
    if (rule.kind === 'link') personal.add(rule.name);
    if (rule.kind === 'of') followed.add(rule.name);
    const definition = rule.kind === 'verb' && rules.get(rule.name);
    if (definition) reached.add(definition);
    if ('operands' in rule) for (const operand of operandsOf(rule)) reached.add(operand);
  }
  return { holdings: [...holdings.values()], links, personal, followed };
}

/** The links that some rule follows, or takes to point to a person. */
export function linksIn({ rules, requirements }: Policy, kind: 'of' | 'link'): string[] {
  const parts = [...rules.values(), ...requirements.values()].flatMap(partsOf);
  return [...new Set(parts.flatMap((rule) => (rule.kind === kind ? rule.name : [])))];
}

export const personalLinksOf = (policy: Policy): string[] => linksIn(policy, 'link');
