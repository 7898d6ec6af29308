import { z } from 'zod';
import { idSchema, LIMITS, parseInstant, quote, type Stamp, stampOf } from '#core';
import { named } from '../http/components.js';

/** An identity provider's clock may be this far ahead. A later time would escape every `sessions.revoked`. */
const MAX_MINUTES_AHEAD = 5;

const TIME = 'an RFC 3339 time or a number of seconds since 1970';

let pretendedNow = 0;

/** For the testing kit, whose clock may be ahead of the machine's. */
export function asOf<Parsed>(now: number, parse: () => Parsed): Parsed {
  pretendedNow = now;
  try {
    return parse();
  } finally {
    pretendedNow = 0;
  }
}

function stampOfClaim(time: string | number): Stamp | undefined {
  if (typeof time === 'number') return Math.floor(time * 1_000_000);
  const instant = parseInstant(time);
  return instant && stampOf(instant.milliseconds, instant.microseconds);
}

export const issuedAtSchema = z
  .union([z.string().meta({ format: 'date-time' }), z.number()], `must be ${TIME}`)
  .transform((time, context) => {
    const stamp = stampOfClaim(time);
    if (
      stamp !== undefined &&
      stamp <= stampOf(Math.max(pretendedNow, Date.now()) + MAX_MINUTES_AHEAD * 60_000)
    )
      return stamp;
    const unit = typeof time === 'number' ? '; a number counts seconds, not milliseconds' : '';
    const problem =
      stamp === undefined ? `not ${TIME}` : `over ${MAX_MINUTES_AHEAD} minutes in the future${unit}`;
    context.addIssue(`${quote(String(time))} is ${problem}`);
    return z.NEVER;
  });

export const delegationSchema = named(
  'Delegation',
  z
    .strictObject({
      actor: idSchema.describe('The agent that is acting.'),
      // Not ids: a token may carry any scope, and one that is no verb simply covers nothing.
      scopes: z
        .array(z.string())
        .max(LIMITS.scopes, `must hold at most ${LIMITS.scopes}`)
        .describe('Each covers the verb that it equals.'),
      priorActors: z
        .array(idSchema)
        .max(LIMITS.priorActors, `must hold at most ${LIMITS.priorActors}`)
        .nullish()
        .describe('The other agents in the chain, the latest first.'),
      issuedAt: issuedAtSchema
        .nullish()
        .describe(
          "The token's auth_time, else its iat. Without it, the delegation is refused once the principal's sessions have been revoked.",
        ),
      run: idSchema.nullish(),
      spend: idSchema
        .nullish()
        .describe("With it, an allow uses a unit of the verb's budget, once for each key and resource."),
      counted: z
        .boolean()
        .nullish()
        .describe('The check belongs to a use that has had its unit, so it needs none.'),
      budgetOf: idSchema
        .nullish()
        .describe('The agent of the chain whose budget applies. By default the actor.'),
      reserveAs: idSchema
        .nullish()
        .describe('Keeps the unit that `spend` takes under this name, for a later check of the same use.'),
      reservation: idSchema
        .nullish()
        .describe(
          '`spend` takes over a unit that is kept under this name, if there is one, in place of a new unit.',
        ),
    })
    .refine(({ spend, counted }) => spend == null || !counted, {
      path: ['counted'],
      error: 'cannot go with spend',
    })
    .refine(({ spend, reserveAs, reservation }) => spend != null || (reserveAs ?? reservation) == null, {
      path: ['spend'],
      error: 'is required with reserveAs or reservation',
    })
    .refine(
      ({ actor, priorActors, budgetOf }) =>
        budgetOf == null || budgetOf === actor || priorActors?.includes(budgetOf),
      {
        path: ['budgetOf'],
        error: 'must be the actor or one of priorActors',
      },
    ),
);
