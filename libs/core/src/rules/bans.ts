import { PARENT, type PolicyDocument } from '#api';
import type { Rule } from './rule.js';

/**
 * What counts only against someone: roles that give nothing, and links, that the rules name only under `but not`.
 * To end one can only give access, so whatever would leave a block in place leaves these too.
 */
export interface Bans {
  readonly roles: ReadonlySet<string>;
  readonly links: ReadonlySet<string>;
}

export function bansAmong(rules: Iterable<Rule>, { roles }: PolicyDocument): Bans {
  const [against, inFavour] = [new Set<string>(), new Set([`link ${PARENT}`])];
  const visit = (rule: Rule, isExcluded: boolean): void => {
    if ('name' in rule)
      (isExcluded ? against : inFavour).add(`${rule.kind === 'of' ? 'link' : rule.kind} ${rule.name}`);
    if (!('operands' in rule)) return;
    for (const [index, operand] of rule.operands.entries())
      visit(operand, isExcluded !== (rule.kind === 'but not' && index > 0));
  };
  for (const rule of rules) visit(rule, false);
  const namesOf = (kind: string): string[] =>
    [...against].flatMap((each) =>
      each.startsWith(kind) && !inFavour.has(each) ? each.slice(kind.length + 1) : [],
    );
  const givesNothing = (role: string): boolean =>
    !roles[role]?.verbs?.length && !roles[role]?.includes?.length;
  return { roles: new Set(namesOf('role').filter(givesNothing)), links: new Set(namesOf('link')) };
}
