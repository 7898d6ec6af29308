import { formatStamp, OBSTACLES } from '#api';
import type { Fact } from '../facts/fact.js';
import type { Decision } from '../read/decide.js';

/** The event that made a fact. Its sender may have given no id or source. */
export interface Witness {
  readonly time: string;
  readonly source?: string;
  readonly id?: string;
}

export interface MembershipStep {
  readonly group: string;
  readonly expiresAt?: string;
  /** Absent for group `*`, and for a membership that was removed. */
  readonly event?: Witness;
}

export interface AncestorStep {
  readonly resource: string;
  readonly inherit: boolean;
  /** What put it under the next. */
  readonly event?: Witness;
}

export interface BlockStep {
  readonly resource: string;
  /** Absent if it is the principal's own. */
  readonly group?: string;
  readonly event?: Witness;
}

export interface GrantStep extends BlockStep {
  readonly role: string;
  readonly expiresAt?: string;
}

export interface RoleStep {
  readonly role: string;
  /** A customer's `role.defined`, or the applying of the policy. */
  readonly event?: Witness;
}

export interface Obstacle {
  readonly kind: (typeof OBSTACLES)[number];
  readonly message: string;
  readonly event?: Witness;
}

/** A grant that would allow, but for one thing. */
export interface NearMiss extends Obstacle {
  readonly memberships: MembershipStep[];
  readonly grant: GrantStep;
}

export type Explanation = Decision & {
  /** From the resource up to `*`, or to where the path breaks. */
  readonly ancestors: AncestorStep[];
  /** From the principal to the group that holds the grant or block. */
  readonly memberships: MembershipStep[];
  readonly grant?: GrantStep;
  /** From the granted role, through those that it includes, to the one that lists the verb. */
  readonly roles: RoleStep[];
  /** The condition that held, if the verb has one. */
  readonly condition?: string;
  readonly cause?: Obstacle;
  readonly block?: BlockStep;
  readonly nearMisses: NearMiss[];
};

/** To be spread into a step. */
export function witnessOf(fact: Fact | undefined): { event?: Witness } {
  if (!fact) return {};
  const { stamp, source, eventId: id } = fact;
  return {
    event: { time: formatStamp(stamp), ...(source !== null && { source }), ...(id !== null && { id }) },
  };
}

export function obstacle(kind: Obstacle['kind'], message: string, fact?: Fact): Obstacle {
  return { kind, message, ...witnessOf(fact) };
}
