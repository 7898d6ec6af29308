import type { CheckAnswer } from './answers.js';

/** The event that made a fact. Its sender may have given no id or source. */
export interface Witness {
  time: string;
  source?: string;
  id?: string;
}

interface Witnessed {
  event?: Witness;
}

export interface MembershipStep extends Witnessed {
  group: string;
  expiresAt?: string;
}

/** Its event is what put it under the next. */
export interface AncestorStep extends Witnessed {
  resource: string;
  inherit: boolean;
}

export interface BlockStep extends Witnessed {
  resource: string;
  /** Absent if it is the principal's own. */
  group?: string;
}

export interface GrantStep extends BlockStep {
  role: string;
  expiresAt?: string;
}

export interface RoleStep extends Witnessed {
  role: string;
}

export interface Obstacle extends Witnessed {
  /** Stable, unlike the message. Later servers may add kinds. */
  kind: string;
  message: string;
}

/** A grant that would allow, but for one thing. */
export interface NearMiss extends Obstacle {
  memberships: MembershipStep[];
  grant: GrantStep;
}

export type Explanation = CheckAnswer & {
  /** The resource and all above it. */
  ancestors: AncestorStep[];
  /** From the principal to the group that holds the grant or block. */
  memberships: MembershipStep[];
  grant?: GrantStep;
  /** From the granted role, through those that it includes, to the one that lists the verb. */
  roles: RoleStep[];
  /** The condition that held, if the verb has one. */
  condition?: string;
  cause?: Obstacle;
  block?: BlockStep;
  nearMisses: NearMiss[];
};
