import { quote } from '#api';
import type { Verdict } from '../conditions/condition.js';
import { canExpire, type Fact, linkIn, SUBTREE_REVOCATION } from '../facts/fact.js';
import { holdersOf, idOf, isHoldersKey } from '../facts/keys.js';
import { statedIn } from '../facts/validity.js';
import { type Judge, verdictOnUse } from '../read/judge.js';
import type { World } from '../read/records.js';
import type { Draft } from '../write/draft.js';
import { endersOf } from '../write/endings.js';
import { obstacle, type Obstacle, SENT } from './explanation.js';

/** Such as `group "staff"`. */
export function nameOf(key: string): string {
  if (!isHoldersKey(key)) return `${key.slice(0, key.indexOf(':'))} ${quote(idOf(key))}`;
  const { resource, role, verb } = holdersOf(key);
  return `the holders of ${quote(String(role ?? verb))} on ${quote(resource)}`;
}

/** Why a grant, membership or link does not count at `now`, if it does not. Needs its surroundings loaded. */
export function lapseOf(draft: Draft, fact: Fact, now: number, isBan = false): Obstacle | undefined {
  const kind = fact.kind === 'grant' || fact.kind === 'membership' ? fact.kind : 'link';
  const other = nameOf(linkIn(fact)?.to ?? (fact.target || String(fact.value)));
  const what = { grant: 'the grant', membership: `the membership of ${other}`, link: `the link to ${other}` }[
    kind
  ];
  if (fact.value === null) return obstacle(`${kind}_ended`, `${what} was revoked`, fact);
  if (fact.stamp === SENT.doubted)
    return obstacle(`${kind}_ended`, `${what} was sent with the check, but has been revoked since its time`);
  const ender = enderOf(draft, fact, isBan);
  if (ender?.kind === SUBTREE_REVOCATION) return obstacle(`${kind}_ended`, `${what} was revoked`, ender);
  if (ender) return obstacle(`${kind}_ended`, `${what} ended when ${deedOf(ender)}`, ender);
  const { startsAt, expiresAt } = statedIn(canExpire(fact) ? fact.value : null);
  if (expiresAt && Date.parse(expiresAt) <= now)
    return obstacle(`${kind}_expired`, `${what} expired at ${expiresAt}`);
  return startsAt && now < Date.parse(startsAt)
    ? obstacle(`${kind}_not_started`, `${what} starts at ${startsAt}`)
    : undefined;
}

/** Why the condition of a grant or link does not hold, if it has one that does not. */
export function conditionUnmet(world: World, judge: Judge, fact: Fact): Obstacle | undefined {
  const { condition } = statedIn(canExpire(fact) ? fact.value : null);
  const verdict = condition && verdictOnUse(world, judge, condition);
  return verdict && !verdict.holds
    ? obstacle('condition_unmet', `the condition ${quote(condition.name)} ${outcomeOf(verdict)}`)
    : undefined;
}

export function outcomeOf({ failure }: Verdict): string {
  return failure === undefined ? 'is false' : `failed: ${quote(failure)}`;
}

/** The first of the facts that end this one. */
export function enderOf(draft: Draft, fact: Fact, isBan = false): Fact | undefined {
  return endersOf(draft, fact)
    .filter(({ kind, stamp }) => stamp >= fact.stamp && !(isBan && kind === SUBTREE_REVOCATION))
    .sort((left, right) => left.stamp - right.stamp)[0];
}

export function deedOf({ kind, owner, qualifier }: Fact): string {
  if (kind === 'release') return `${nameOf(owner)} passed from the policy to a customer`;
  if (kind === 'roleCutoff') return 'the role was revoked';
  if (kind === 'parent' || kind === 'inheritCutoff') return `${nameOf(owner)} was cut off from it`;
  if (kind === 'subtreeCutoff') return `all grants on and below ${nameOf(owner)} were revoked`;
  if (kind === 'soleRole') return `the role was changed to ${quote(qualifier)}`;
  return kind === 'grantCutoff'
    ? `all grants on ${nameOf(owner)} were revoked`
    : `${nameOf(owner)} was deleted`;
}
