import { AdminApi } from './admin-api.js';
import { groupIdOf, kindOf } from './facts.js';
import { type KeycloakFlags, sourceOf } from './flags.js';
import { listAllGroups, listRoles } from './listings.js';

export async function listGroups(flags: KeycloakFlags): Promise<Record<'group' | 'kind' | 'name', string>[]> {
  const [source, api] = [sourceOf(flags), new AdminApi(flags)];
  return [...(await listAllGroups(api)), ...(await listRoles(api))].map(({ subject, name = '' }) => ({
    group: groupIdOf(source, subject),
    kind: kindOf(subject),
    name,
  }));
}
