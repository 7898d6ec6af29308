import { type Precondition, quote, SaysoError } from '#api';
import { roleOf } from '../facts/fact.js';
import { principalKey, resourceKey, type SubjectKey } from '../facts/keys.js';
import { isCurrent } from '../facts/validity.js';
import { decide } from '../read/decide.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { rolesNamed } from '../read/roles.js';
import { standingGrants } from '../read/standing-grants.js';
import { readEach, type Reader } from '../view.js';
import type { Draft } from './draft.js';

type Count = NonNullable<Precondition['grants']>;

/** How it is otherwise, if the check does not have that answer. */
export function unmetCheck(
  world: World,
  question: Question,
  allowed: boolean,
  now: number,
): string | undefined {
  const { principal, verb, resource } = question;
  const decision = decide(world, question, now);
  // A misspelt verb is denied to everyone, and so would always pass for "not allowed".
  if (decision.reason === 'unknown_verb')
    throw new SaysoError('invalid_request', `check.verb: the policy has no ${quote(verb)}`);
  if (decision.allowed === allowed) return undefined;
  return `${quote(principal)} is ${allowed ? 'not ' : ''}allowed ${quote(verb)} on ${quote(resource)}`;
}

/** Likewise for a number of grants. `read` has to see the draft. */
export async function unmetCount(
  draft: Draft,
  read: Reader['read'],
  count: Count,
  now: number,
): Promise<string | undefined> {
  const { resource, role, principal, atLeast, atMost } = count;
  const on = resourceKey(resource);
  if (await read((world) => rolesNamed(world, role).length === 0))
    throw new SaysoError('unknown_role', `grants.role: no role ${quote(role)} is defined`);
  const candidates: SubjectKey[] =
    principal == null
      ? (await draft.related('target', [on])).flatMap((fact) =>
          fact.kind === 'grant' && fact.value !== null && roleOf(fact) === role ? fact.owner : [],
        )
      : [principalKey(principal)];
  const { length } = await readEach({ read }, new Set(candidates), (world, owner) =>
    standingGrants(world, owner, on, now).some(
      (grant) => grant.role === role && isCurrent(grant.validity, now),
    )
      ? [owner]
      : [],
  );
  if (length >= (atLeast ?? 0) && length <= (atMost ?? Infinity)) return undefined;
  const bound = length < (atLeast ?? 0) ? `at least ${String(atLeast)}` : `at most ${String(atMost)}`;
  return `the grants of ${quote(role)} on ${quote(resource)} come to ${length}, and must be ${bound}`;
}
