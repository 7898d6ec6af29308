/** What the policy says of budgets. The counting is the store's, since it has to be exact across nodes. */
import { z } from 'zod';
import { budgetSchema, millisecondsOf, quote, SaysoError } from '#api';
import type { Intent } from './read/decide.js';
import type { World } from './read/records.js';

export interface Budget {
  readonly max: number;
  readonly per: string;
  readonly windowMs: number;
}

/** What a budget is counted for. The run is no part of it, since an agent can invent runs. */
export interface Account {
  readonly principal: string;
  readonly actor: string;
  readonly verb: string;
  readonly budget: Budget;
}

/** By verb. A misspelt verb is refused, since the real one would go unlimited. */
export function compileBudgets(
  definitions: readonly z.infer<typeof budgetSchema>[],
  known: ReadonlySet<string>,
): Map<string, Budget> {
  const budgets = new Map<string, Budget>();
  for (const [index, { verbs, max, per }] of definitions.entries()) {
    for (const [position, verb] of verbs.entries()) {
      if (!known.has(verb) || budgets.has(verb)) {
        const place = ['budgets', index, 'verbs', position];
        const fault = known.has(verb) ? 'already has a budget' : 'is in no role';
        throw new SaysoError('invalid_policy', `${z.core.toDotPath(place)}: ${quote(verb)} ${fault}`, {
          place,
        });
      }
      budgets.set(verb, { max, per, windowMs: millisecondsOf(per) });
    }
  }
  return budgets;
}

/** The account that an allow of this intent depends on, if there is one. */
export function accountOf(world: World, { principal, verb, delegation }: Intent): Account | undefined {
  if (!delegation || delegation.counted) return undefined;
  const budget = world('policy').budgets.get(verb);
  return budget && { principal, actor: delegation.budgetOf ?? delegation.actor, verb, budget };
}
