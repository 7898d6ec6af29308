import { quote } from '#api';
import type { Account } from '../read/account.js';
import { type Explanation, obstacle } from './explanation.js';

/** An allow's explanation, for when the budget has nothing left. The path stays, as nothing on it is at fault. */
export function overBudget(allow: Explanation, { principal, actor, verb, budget }: Account): Explanation {
  const message =
    `${quote(actor)} has used up ${quote(verb)} for ${quote(principal)}: ` +
    `the budget is ${budget.max} per ${budget.per}`;
  const reason = 'approval_required';
  return { ...allow, allowed: false, reason, cause: obstacle(reason, message) };
}
