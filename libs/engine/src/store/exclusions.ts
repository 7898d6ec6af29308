import { buildRecord, exclusionsOf, type RecordKey, rolesGiving, type World } from '#core';
import type { ReadSession } from '../ports/sessions.js';

/** The roles and links that a `but not` may count against someone. */
export interface Exclusions {
  readonly isEmpty: boolean;
  hasRole(role: string): boolean;
  hasLink(link: string): boolean;
}

export async function exclusionsIn({ load }: ReadSession): Promise<Exclusions> {
  const { records } = await load(['policy', 'relations']);
  const [policy, relations] = (['policy', 'relations'] as const).map((key) =>
    buildRecord(key, records.get(key) ?? []),
  );
  const world = ((key: RecordKey) => (key === 'policy' ? policy : relations)) as World;
  const { holdings, links } = exclusionsOf(world('policy'), world('relations'));
  const roles = rolesGiving(world, holdings);
  return {
    isEmpty: holdings.length === 0 && links.size === 0,
    // A customer's role may include any of them.
    hasRole: (role) => roles.has(role) || (holdings.length > 0 && !world('policy').roles.has(role)),
    hasLink: (link) => links.has(link),
  };
}
