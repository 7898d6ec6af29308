import type { Condition, Verdict } from '../conditions/condition.js';
import type { Circumstances, Sent } from '../conditions/variables.js';
import type { Delegation } from './delegation.js';

export interface Intent {
  readonly principal: string;
  readonly verb: string;
  readonly delegation?: Delegation | null;
  /** It repeats a check that allowed work still in progress. */
  readonly recheck?: boolean | null;
}

export interface Question extends Intent, Circumstances {
  readonly resource: string;
  /** Places a resource that was never registered. */
  readonly parent?: string | null;
  /** What the caller takes the resource to be. One that is registered as something else denies. */
  readonly type?: string | undefined;
  /** Given once anyone has been erased. Values that were stored before then have the pseudonym of someone who is back. */
  readonly pseudonymOf?: (id: string) => string;
  /** Says how every condition comes out, for a question about all circumstances. None is then evaluated. */
  readonly assuming?: (condition: Condition) => Verdict;
  /** Takes the place of the conditions on the resource itself, and not of those that a rule comes to elsewhere. */
  readonly judge?: ((condition: Condition, params?: Sent) => Verdict) | undefined;
  /** How conditions came out, or null if they failed. One that is here is not evaluated, and one that is evaluated is added. */
  readonly outcomes?: Map<string, boolean | null> | undefined;
}
