import { z } from 'zod';
import { named } from '../values/components.js';
import { type Place, quote, SaysoError } from '../values/errors.js';
import { LIMITS } from '../values/limits.js';
import { parseInstant, type Stamp, stampOf } from '../values/time.js';
import { idSchema, tokenDigestSchema, validate } from '../values/validation.js';

/** An identity provider's clock may be this far ahead. A later time would escape every `sessions.revoked`. */
const MAX_MINUTES_AHEAD = 5;

const TIME = 'an RFC 3339 time or a number of seconds since 1970';

function stampOfIssue(time: string | number): Stamp | undefined {
  if (typeof time === 'number') return Math.floor(time * 1_000_000);
  const instant = parseInstant(time);
  return instant && stampOf(instant.milliseconds, instant.microseconds);
}

export const issuedAtSchema = z
  .union([z.string().meta({ format: 'date-time' }), z.number()], `must be ${TIME}`)
  .transform((time, context) => {
    const stamp = stampOfIssue(time);
    if (stamp !== undefined) return stamp;
    context.addIssue(`${quote(String(time))} is not ${TIME}`);
    return z.NEVER;
  });

/** `time` is an `issuedAt` as it was sent, at `place`, and `now` is in milliseconds. */
export function refuseIfAhead(time: string | number, now: number, place: Place): void {
  if ((stampOfIssue(time) ?? 0) <= stampOf(now + MAX_MINUTES_AHEAD * 60_000)) return;
  const unit = typeof time === 'number' ? '; a number counts seconds, not milliseconds' : '';
  const problem = `${quote(String(time))} is over ${MAX_MINUTES_AHEAD} minutes in the future${unit}`;
  throw new SaysoError('invalid_request', `${place.join('.')}: ${problem}`, { place });
}

/** Validates a request that may have a delegation. */
export function parseAt<Request extends { delegation?: { issuedAt?: Stamp | null } | null }>(
  schema: z.ZodType<Request>,
  input: unknown,
  now: number,
): Request {
  const request = validate(schema, input, 'invalid_request');
  if ((request.delegation?.issuedAt ?? 0) > stampOf(now)) {
    const { issuedAt } = (input as { delegation: { issuedAt: string | number } }).delegation;
    refuseIfAhead(issuedAt, now, ['delegation', 'issuedAt']);
  }
  return request;
}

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
      token: tokenDigestSchema
        .nullish()
        .describe('Its digest. If it is bound to a run, `run` must be that one.'),
      requireRun: z
        .boolean()
        .nullish()
        .describe("`run` must be one that was started, even if the policy's `requireRun` does not say so."),
      look: z
        .boolean()
        .nullish()
        .describe(
          'Nothing is done on this answer, so it uses up no approval and does not count as a use by the run.',
        ),
      silent: z
        .boolean()
        .nullish()
        .describe('A refusal puts no request before a person. It still names one that is already there.'),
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
    .refine(({ spend, look }) => spend == null || !look, { path: ['look'], error: 'cannot go with spend' })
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
