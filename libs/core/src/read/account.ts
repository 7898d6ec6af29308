import type { Budget } from '../budgets.js';
import type { Intent } from './question.js';
import type { World } from './records.js';

/** What a budget is counted for. The run is no part of it, since an agent can invent runs. */
export interface Account {
  readonly principal: string;
  readonly actor: string;
  readonly verb: string;
  readonly budget: Budget;
}

/** The account that an allow of this intent depends on, if there is one. */
export function accountOf(world: World, { principal, verb, delegation }: Intent): Account | undefined {
  if (!delegation || delegation.counted) return undefined;
  const budget = world('policy').budgets.get(verb);
  return budget && { principal, actor: delegation.budgetOf ?? delegation.actor, verb, budget };
}
