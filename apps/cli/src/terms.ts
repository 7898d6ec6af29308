/** How the CLI words the subject and the terms of a grant, membership or link. */
import type { GrantStep } from '#client';

export type Terms = Pick<GrantStep, 'label' | 'startsAt' | 'expiresAt' | 'condition'>;

interface Named extends Pick<GrantStep, 'holders' | 'group'> {
  principal?: string;
}

export function nameOf({ principal, group, holders }: Named): string {
  if (!holders) return principal ?? `group ${group}`;
  const { resource, role, verb } = holders;
  return `whoever ${role === undefined ? `may ${verb}` : `is ${role}`} on ${resource}`;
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
