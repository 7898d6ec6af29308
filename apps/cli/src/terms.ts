/** How the CLI words the subject and the terms of a grant, membership or link. */
import type { GrantStep, Witness } from '#client';

export type Terms = Pick<GrantStep, 'label' | 'startsAt' | 'expiresAt' | 'condition'>;

interface Named extends Pick<GrantStep, 'holders' | 'group'> {
  principal?: string;
}

export function nameOf({ principal, group, holders }: Named): string {
  if (!holders) return principal ?? `group ${group}`;
  const { resource, role, verb } = holders;
  return `whoever ${role === undefined ? `may ${verb}` : `is ${role}`} on ${resource}`;
}

/** Who made a change, how it came, and why, as far as that is known. */
export function authorOf({ by, key, topic, reason }: Omit<Witness, 'time'>): string[] {
  const parts = { by, key, topic, because: reason === undefined ? undefined : JSON.stringify(reason) };
  return Object.entries(parts).flatMap(([word, value]) => (value === undefined ? [] : `${word} ${value}`));
}

/** Empty, or else it begins with a space. */
export function termsOf({ label, startsAt, expiresAt, condition }: Terms): string {
  const terms = {
    labelled: label,
    from: startsAt,
    until: expiresAt,
    if: condition?.name,
    with: condition?.params && JSON.stringify(condition.params),
  };
  return Object.entries(terms)
    .map(([word, value]) => (value === undefined ? '' : ` ${word} ${value}`))
    .join('');
}

/** A policy or some properties would fill the screen. */
const LONGEST_VALUE = 60;

/** An event or another change, on one line. */
export function changeOf({ type, data }: { type: string; data: object }): string {
  const fields = Object.entries(data).map(([name, value]) => {
    if (typeof value === 'string')
      return `${name}=${/^[^\s"=]+$/.test(value) ? value : JSON.stringify(value)}`;
    const json = JSON.stringify(value);
    return `${name}=${json.length > LONGEST_VALUE ? `${json.slice(0, LONGEST_VALUE)}…` : json}`;
  });
  return [type, ...fields].join(' ');
}
