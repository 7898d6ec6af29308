import type { Reason } from '#api';
import { principalKey, resourceKey } from '../facts/keys.js';
import type { Rule } from '../rules/rule.js';
import { isBlocked } from './access.js';
import { causeForApproval } from './approval.js';
import { adviceOn, chainOf, flawOf, isWithinLimits, limitsOf } from './delegation.js';
import { Evaluation } from './evaluation.js';
import { groupsAbove } from './groups.js';
import { type Path, pathOf } from './path.js';
import type { Intent, Question } from './question.js';
import type { World } from './records.js';
import { withSentFacts } from './sent-facts.js';

type DenialReason = Exclude<Reason, 'granted'>;

/** `approval_required` says that nothing else is in the way, and its message says which rule asks for it. */
export type Decision =
  | { readonly allowed: true; readonly reason: 'granted'; readonly message?: undefined }
  | { readonly allowed: false; readonly reason: DenialReason; readonly message?: string };

/** May the principal do the verb on the resource, at `now` (in milliseconds)? */
export function decide(stored: World, question: Question, now: number): Decision {
  const reason = denialEverywhere(stored, question, now);
  if (reason) return denial(reason, question);

  const world = withSentFacts(stored, question, now);
  const evaluation = new Evaluation(world, question, now);
  const { start } = evaluation;
  const { verb, delegation } = question;
  if (delegation) {
    // No parent that a check sends can bring a resource into a task.
    const path = world === stored ? start.path : pathFor(stored, question);
    if (!isWithinLimits(limitsOf(world, delegation), verb, path)) return denial('outside_task', question);
    if (blockedAgentOf(world, question, start.path, now) !== undefined) return denial('blocked', question);
  }
  if (evaluation.isBlocked(start)) return denial('blocked', question);

  if (isOfAnotherType(world, question) || !evaluation.allows(world('policy').rules.get(verb) as Rule))
    return { allowed: false, reason: 'originator_not_entitled' };
  return allowUnless(
    delegation ? causeForApproval(world, question, () => evaluation.judgeAt(start)) : undefined,
  );
}

/** As `decide`, without the reasons that are about a resource. An allow says nothing of any resource. */
export function decideIntent(world: World, intent: Intent, now: number): Decision {
  const reason = denialEverywhere(world, intent, now);
  return reason ? denial(reason, intent) : allowUnless(causeForApproval(world, intent, undefined));
}

export function pathFor(world: World, { resource, parent }: Pick<Question, 'resource' | 'parent'>): Path {
  return pathOf(world, resourceKey(resource), parent == null ? undefined : resourceKey(parent));
}

/** The first agent in the chain that is blocked on the path, itself or through a group. */
export function blockedAgentOf(
  world: World,
  { delegation }: Intent,
  path: Path,
  now: number,
): string | undefined {
  return (delegation ? chainOf(delegation) : []).find((agent) => {
    const { held, memberships } = world(principalKey(agent));
    return (
      (held?.blocks.size !== 0 || memberships.length > 0) &&
      isBlocked(world, groupsAbove(world, principalKey(agent), now).values(), path)
    );
  });
}

function denialEverywhere(world: World, intent: Intent, now: number): DenialReason | undefined {
  const { principal, verb, delegation } = intent;
  if (!world('policy').verbs.has(verb)) return 'unknown_verb';
  const flaw = delegation ? flawOf(world, delegation, intent, now) : undefined;
  return flaw ?? (world(principalKey(principal)).suspended ? 'principal_suspended' : undefined);
}

function isOfAnotherType(world: World, { resource, type }: Question): boolean {
  return type !== undefined && (world(resourceKey(resource)).type ?? type) !== type;
}

function denial(reason: DenialReason, { delegation }: Intent): Decision {
  const message = adviceOn(reason, delegation);
  return message === undefined ? { allowed: false, reason } : { allowed: false, reason, message };
}

function allowUnless(cause: string | undefined): Decision {
  return cause === undefined
    ? { allowed: true, reason: 'granted' }
    : { allowed: false, reason: 'approval_required', message: cause };
}
