import { type PrincipalKey, principalKey, resourceKey } from '../facts/keys.js';
import type { Policy } from '../policy.js';
import { type Delegation, DELEGATION_FLAWS, flawOf } from './delegation.js';
import type { SubjectRecord, World } from './records.js';
import { grantHolds, type Path, pathOf, subjectsOf } from './walk.js';

export interface Intent {
  readonly principal: string;
  readonly verb: string;
  readonly delegation?: Delegation | null;
}

export interface Question extends Intent {
  readonly resource: string;
  /** Places a resource that was never registered. */
  readonly parent?: string | null;
}

/** A decision gives the first that applies. */
export const REASONS = [
  'unknown_verb',
  ...DELEGATION_FLAWS,
  'principal_suspended',
  'blocked',
  'originator_not_entitled',
  'granted',
] as const;

export type Reason = (typeof REASONS)[number];

type DenialReason = Exclude<Reason, 'granted'>;

export type Decision =
  | { readonly allowed: true; readonly reason: 'granted' }
  | { readonly allowed: false; readonly reason: DenialReason };

/** May the principal do the verb on the resource, at `now` (in milliseconds)? */
export function decide(world: World, question: Question, now: number): Decision {
  const policy = world('policy');
  const principal = principalKey(question.principal);
  const reason = denialEverywhere(world, policy, principal, question);
  if (reason) return { allowed: false, reason };

  const subjects = [...subjectsOf(world, principal, now).values()];
  const assumedParent = question.parent == null ? undefined : resourceKey(question.parent);
  const path = pathOf(world, resourceKey(question.resource), assumedParent);
  if (subjects.some((subject) => isBlocked(subject, path))) return { allowed: false, reason: 'blocked' };

  return path.intact && subjects.some((subject) => isGranted(subject, question.verb, path, policy, now))
    ? { allowed: true, reason: 'granted' }
    : { allowed: false, reason: 'originator_not_entitled' };
}

/** As `decide`, without the reasons that are about a resource. An allow says nothing of any resource. */
export function decideIntent(world: World, intent: Intent): Decision {
  const reason = denialEverywhere(world, world('policy'), principalKey(intent.principal), intent);
  return reason ? { allowed: false, reason } : { allowed: true, reason: 'granted' };
}

function denialEverywhere(
  world: World,
  policy: Policy,
  principal: PrincipalKey,
  { verb, delegation }: Intent,
): DenialReason | undefined {
  if (!policy.verbs.has(verb)) return 'unknown_verb';
  const record = world(principal);
  const flaw = delegation ? flawOf(world, delegation, record, verb) : undefined;
  return flaw ?? (record.suspended ? 'principal_suspended' : undefined);
}

function isBlocked({ blocks }: SubjectRecord, path: Path): boolean {
  if (blocks.size === 0) return false;
  for (const [key, resource] of path.steps) {
    const blockedAt = blocks.get(key);
    if (blockedAt !== undefined && blockedAt > resource.deletedAt) return true;
  }
  return false;
}

function isGranted(
  { grants }: SubjectRecord,
  verb: string,
  path: Path,
  policy: Policy,
  now: number,
): boolean {
  if (grants.size === 0) return false;
  for (const [key, resource] of path.steps) {
    const held = grants.get(key);
    if (held?.some((grant) => grantHolds(grant, resource, now) && policy.roles.get(grant.role)?.has(verb))) {
      return true;
    }
    if (!resource.inherit) break;
  }
  return false;
}
