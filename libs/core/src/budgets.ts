/** What the policy says of budgets. The counting is the store's, since it has to be exact across nodes. */
import { z } from 'zod';
import { budgetSchema, millisecondsOf, quote, SaysoError } from '#api';

export interface Budget {
  readonly max: number;
  readonly per: string;
  readonly windowMs: number;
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
