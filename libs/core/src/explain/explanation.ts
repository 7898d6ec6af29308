import { type CheckAnswer, type ExplanationAnswer, formatStamp } from '#api';
import type { Fact } from '../facts/fact.js';
import type { Decision } from '../read/decide.js';

export type Explanation = Decision & Omit<ExplanationAnswer, keyof CheckAnswer>;

export type MembershipStep = Explanation['memberships'][number];
export type AncestorStep = Explanation['ancestors'][number];
export type RoleStep = Explanation['roles'][number];
export type GrantStep = NonNullable<Explanation['grant']>;
export type BlockStep = NonNullable<Explanation['block']>;
export type Obstacle = NonNullable<Explanation['cause']>;
export type NearMiss = Explanation['nearMisses'][number];

export type RuleStep = NonNullable<Explanation['steps']>[number];

/** The stamps of facts that the check sent. No event made them, and no stored fact ends them. */
export const SENT = { standing: Number.MAX_VALUE, doubted: Infinity } as const;

/** To be spread into a step. */
export function witnessOf(fact: Fact | undefined): Pick<Obstacle, 'event'> {
  if (!fact || fact.stamp >= SENT.standing) return {};
  const { stamp, source, eventId: id, author } = fact;
  return {
    event: {
      time: formatStamp(stamp),
      ...(source !== null && { source }),
      ...(id !== null && { id }),
      ...author,
    },
  };
}

export function obstacle(kind: Obstacle['kind'], message: string, fact?: Fact): Obstacle {
  return { kind, message, ...witnessOf(fact) };
}
