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

/** To be spread into a step. */
export function witnessOf(fact: Fact | undefined): Pick<Obstacle, 'event'> {
  if (!fact) return {};
  const { stamp, source, eventId: id } = fact;
  return {
    event: { time: formatStamp(stamp), ...(source !== null && { source }), ...(id !== null && { id }) },
  };
}

export function obstacle(kind: Obstacle['kind'], message: string, fact?: Fact): Obstacle {
  return { kind, message, ...witnessOf(fact) };
}
