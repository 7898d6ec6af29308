import { quote } from '#api';
import type { ApprovalRule } from '../approval-rules.js';
import { runKey } from '../facts/keys.js';
import type { Judge } from './judge.js';
import type { Intent } from './question.js';
import type { World } from './records.js';
import { NO, truthOfVerdict } from './truth.js';

/**
 * Why a rule asks for a person's approval of this call, if one does. What cannot be told asks for it too.
 *
 * A search has no resource to judge a `when` on, and so no `judge`. Its rows, which are `counted`, are asked about
 * those rules, and only those.
 */
export function causeForApproval(
  world: World,
  { verb, delegation, recheck }: Intent,
  judge: (() => Judge) | undefined,
): string | undefined {
  const rules = delegation && !recheck && world('policy').approvals.get(verb);
  if (!rules) return undefined;
  const { run, counted } = delegation;

  const causeBy = ({ when, after }: ApprovalRule): string | undefined => {
    if (when ? !judge : counted) return undefined;
    const causes: string[] = [];
    if (after) {
      const used = run == null ? undefined : world(runKey(run)).used.find((each) => after.includes(each));
      if (run != null && used === undefined) return undefined;
      causes.push(used === undefined ? 'the delegation names no run' : `the run has used ${quote(used)}`);
    }
    if (when && judge) {
      const verdict = judge()(when);
      if (truthOfVerdict(verdict) === NO) return undefined;
      causes.push(`${JSON.stringify(when.source)} ${verdict.holds ? 'is true' : 'could not be evaluated'}`);
    }
    return causes.join(', and ') || `the policy asks for it on each use of ${quote(verb)}`;
  };
  for (const rule of rules) {
    const cause = causeBy(rule);
    if (cause !== undefined) return cause;
  }
  return undefined;
}

/** Whether an allow of this has to be recorded as `run.used` before it is given. */
export function isFirstTrackedUse(world: World, { verb, delegation }: Intent): boolean {
  if (delegation?.run == null || delegation.look || !world('policy').trackedVerbs.has(verb)) return false;
  return !world(runKey(delegation.run)).used.includes(verb);
}
