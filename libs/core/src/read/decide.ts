import type { Reason } from '#api';
import { type PrincipalKey, principalKey, resourceKey } from '../facts/keys.js';
import type { Rule } from '../rules/rule.js';
import { adviceOn, flawOf } from './delegation.js';
import { Evaluation } from './evaluation.js';
import { type Path, pathOf } from './path.js';
import type { Intent, Question } from './question.js';
import type { World } from './records.js';
import { withSentFacts } from './sent-facts.js';

type DenialReason = Exclude<Reason, 'granted'>;

export type Decision =
  | { readonly allowed: true; readonly reason: 'granted'; readonly message?: undefined }
  | { readonly allowed: false; readonly reason: DenialReason; readonly message?: string };

/** May the principal do the verb on the resource, at `now` (in milliseconds)? */
export function decide(world: World, question: Question, now: number): Decision {
  const principal = principalKey(question.principal);
  const reason = denialEverywhere(world, principal, question);
  if (reason) return denial(reason, question);

  const evaluation = new Evaluation(withSentFacts(world, question, now), question, now);
  if (evaluation.isBlocked(evaluation.start)) return { allowed: false, reason: 'blocked' };

  const rule = world('policy').rules.get(question.verb) as Rule;
  return !isOfAnotherType(world, question) && evaluation.allows(rule)
    ? { allowed: true, reason: 'granted' }
    : { allowed: false, reason: 'originator_not_entitled' };
}

export function pathFor(world: World, { resource, parent }: Pick<Question, 'resource' | 'parent'>): Path {
  return pathOf(world, resourceKey(resource), parent == null ? undefined : resourceKey(parent));
}

function isOfAnotherType(world: World, { resource, type }: Question): boolean {
  return type !== undefined && (world(resourceKey(resource)).type ?? type) !== type;
}

/** As `decide`, without the reasons that are about a resource. An allow says nothing of any resource. */
export function decideIntent(world: World, intent: Intent): Decision {
  const reason = denialEverywhere(world, principalKey(intent.principal), intent);
  return reason ? denial(reason, intent) : { allowed: true, reason: 'granted' };
}

function denial(reason: DenialReason, { delegation }: Intent): Decision {
  const message = adviceOn(reason, delegation);
  return message === undefined ? { allowed: false, reason } : { allowed: false, reason, message };
}

function denialEverywhere(
  world: World,
  principal: PrincipalKey,
  { verb, delegation }: Intent,
): DenialReason | undefined {
  if (!world('policy').verbs.has(verb)) return 'unknown_verb';
  const record = world(principal);
  const flaw = delegation ? flawOf(world, delegation, record, verb) : undefined;
  return flaw ?? (record.suspended ? 'principal_suspended' : undefined);
}
