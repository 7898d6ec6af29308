import type { Reason } from '#api';
import type { Terms } from '../conditions/condition.js';
import { type PrincipalKey, principalKey, resourceKey } from '../facts/keys.js';
import { isBlocked, isGranted } from './access.js';
import { adviceOn, flawOf } from './delegation.js';
import { type Judge, judgeOf } from './judge.js';
import type { Intent, Question } from './question.js';
import type { World } from './records.js';
import { ownSubjectsOf, type Path, pathOf, subjectsOf } from './walk.js';

type DenialReason = Exclude<Reason, 'granted'>;

export type Decision =
  | { readonly allowed: true; readonly reason: 'granted'; readonly message?: undefined }
  | { readonly allowed: false; readonly reason: DenialReason; readonly message?: string };

/** May the principal do the verb on the resource, at `now` (in milliseconds)? */
export function decide(world: World, question: Question, now: number): Decision {
  const principal = principalKey(question.principal);
  const reason = denialEverywhere(world, principal, question);
  if (reason) return denial(reason, question);

  const subjects = [...subjectsOf(world, principal, now).values()];
  const path = pathFor(world, question);
  if (isBlocked(subjects, path)) return { allowed: false, reason: 'blocked' };

  const holders = question.excludeEveryone ? [...ownSubjectsOf(world, principal, now).values()] : subjects;
  let judge: Judge | undefined;
  const areMet = (terms: Terms): boolean =>
    terms === 'always' || terms.some((condition) => (judge ??= judgeOf(world, question))(condition).holds);
  return !isOfAnotherType(world, question) &&
    isGranted(world, holders, { verb: question.verb, path, now }, areMet)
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
