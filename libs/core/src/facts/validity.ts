/**
 * When a grant, membership or link counts. It is that fact's value: the expiry, and then, if it has a start or
 * a condition, a space and those as JSON.
 */
import { canonicalJson, type ConditionUse, type JsonObject } from '#api';

/** The expiry that sorts after every date. */
export const NEVER = 'never';

/** As an event says it. The times are as `formatMilliseconds` gives them. */
export interface StatedValidity {
  readonly startsAt?: string | undefined;
  readonly expiresAt?: string | undefined;
  readonly condition?: { name: string; params?: JsonObject } | undefined;
}

/** The times are in milliseconds. */
export interface Validity {
  readonly startsAt: number;
  readonly expiresAt: number;
  readonly condition: StatedValidity['condition'];
}

const ALWAYS: Validity = { startsAt: -Infinity, expiresAt: Infinity, condition: undefined };

export function valueOf(data: {
  startsAt?: string | null;
  expiresAt?: string | null;
  condition?: ConditionUse | null;
}): string {
  const { startsAt, expiresAt, condition } = data;
  if ((startsAt ?? condition) == null) return expiresAt ?? NEVER;
  const use = condition ? { name: condition.name, params: condition.params ?? undefined } : undefined;
  return `${expiresAt ?? NEVER} ${canonicalJson({ startsAt: startsAt ?? undefined, condition: use })}`;
}

export function statedIn(value: string | null): StatedValidity {
  if (value === null || value === NEVER) return {};
  const [expiry = NEVER] = value.split(' ', 1);
  const rest = JSON.parse(value.slice(expiry.length) || '{}') as StatedValidity;
  return expiry === NEVER ? rest : { ...rest, expiresAt: expiry };
}

export function validityOf(value: string): Validity {
  if (value === NEVER) return ALWAYS;
  const { startsAt, expiresAt, condition } = statedIn(value);
  return {
    startsAt: startsAt === undefined ? -Infinity : Date.parse(startsAt),
    expiresAt: expiresAt === undefined ? Infinity : Date.parse(expiresAt),
    condition,
  };
}

/** Times are judged as a fact is read, so no cached record can prolong one. */
export function isCurrent({ startsAt, expiresAt }: Validity, now: number): boolean {
  return startsAt <= now && now < expiresAt;
}

/** Whether the first value counts in no case in which the second does not. */
export function isWithinValidity(value: string, other: string): boolean {
  const [inner, outer] = [validityOf(value), validityOf(other)];
  return (
    inner.startsAt >= outer.startsAt &&
    inner.expiresAt <= outer.expiresAt &&
    (!outer.condition || canonicalJson(inner.condition) === canonicalJson(outer.condition))
  );
}

/** Sorts the earlier expiry first, then one with a start or a condition, then the later start. */
export function rankOf(value: string): string {
  const { startsAt, expiresAt = NEVER, condition } = statedIn(value);
  const delay = startsAt?.replace(/\d/g, (digit) => String(9 - Number(digit))) ?? '~';
  return `${expiresAt} ${condition ? canonicalJson(condition) : '~'} ${delay}`;
}
