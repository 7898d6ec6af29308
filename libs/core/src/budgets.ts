/** What the policy says of budgets. The counting is the store's, since it has to be exact across nodes. */
import { z } from 'zod';
import { DURATION, DURATION_RULE, millisecondsOf } from './duration.js';
import { quote, SaysoError } from './errors.js';
import { LIMITS } from './limits.js';
import type { Intent } from './read/decide.js';
import type { World } from './read/records.js';
import { idSchema } from './schemas.js';

const MAX_RULE = `must be a whole number from 0 to ${LIMITS.budgetUnits}`;

export const budgetSchema = z.strictObject({
  verbs: z.array(idSchema).min(1, 'must name a verb').describe('Each is counted by itself.'),
  max: z
    .int(MAX_RULE)
    .min(0, MAX_RULE)
    .max(LIMITS.budgetUnits, MAX_RULE)
    .describe('How many uses one agent has for one principal, in any window.'),
  per: z
    .string(`must be ${DURATION_RULE}`)
    .regex(DURATION, { error: `must be ${DURATION_RULE}`, abort: true })
    .refine(
      (per) => millisecondsOf(per) <= millisecondsOf(`${LIMITS.budgetDays}d`),
      `must be at most ${LIMITS.budgetDays}d`,
    )
    .describe('The length of the sliding window.'),
});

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
