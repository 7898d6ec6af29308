import { quote } from '#api';
import { type Fact, NEVER } from '../facts/fact.js';
import { idOf } from '../facts/keys.js';
import type { Draft } from '../write/draft.js';
import { endersOf } from '../write/endings.js';
import { obstacle, type Obstacle } from './explanation.js';

/** Such as `group "staff"`. */
export function nameOf(key: string): string {
  return `${key.slice(0, key.indexOf(':'))} ${quote(idOf(key))}`;
}

/** Why a grant or membership no longer holds at `now`, if it does not. Needs its surroundings loaded. */
export function lapseOf(draft: Draft, fact: Fact, now: number): Obstacle | undefined {
  const kind = fact.kind === 'grant' ? 'grant' : 'membership';
  const what = kind === 'grant' ? 'the grant' : `the membership of ${nameOf(fact.target)}`;
  if (fact.value === null) return obstacle(`${kind}_ended`, `${what} was revoked`, fact);
  const ender = enderOf(draft, fact);
  if (ender) return obstacle(`${kind}_ended`, `${what} ended when ${deedOf(ender)}`, ender);
  const hasExpired = fact.value !== NEVER && Date.parse(fact.value) <= now;
  return hasExpired ? obstacle(`${kind}_expired`, `${what} expired at ${fact.value}`) : undefined;
}

/** The first of the facts that end this one. */
export function enderOf(draft: Draft, fact: Fact): Fact | undefined {
  return endersOf(draft, fact)
    .filter(({ stamp }) => stamp >= fact.stamp)
    .sort((left, right) => left.stamp - right.stamp)[0];
}

export function expiryOf({ value }: Fact): { expiresAt?: string } {
  return value === null || value === NEVER ? {} : { expiresAt: value };
}

export function deedOf({ kind, owner, qualifier }: Fact): string {
  if (kind === 'release') return `${nameOf(owner)} passed from the policy to a customer`;
  if (kind === 'soleRole') return `the role was changed to ${quote(qualifier)}`;
  return kind === 'grantCutoff'
    ? `all grants on ${nameOf(owner)} were revoked`
    : `${nameOf(owner)} was deleted`;
}
