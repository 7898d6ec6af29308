import { report, table } from '../../output.js';
import { groupIdOf, kindOf } from '../facts.js';
import { AdminApi } from './admin-api.js';
import { type KeycloakFlags, sourceOf } from './flags.js';
import { listAllGroups, listRoles } from './listings.js';

export async function listGroups(flags: KeycloakFlags): Promise<void> {
  const [source, api] = [sourceOf(flags), new AdminApi(flags)];
  const items = [...(await listAllGroups(api)), ...(await listRoles(api))].map(({ subject, name = '' }) => ({
    group: groupIdOf(source, subject),
    kind: kindOf(subject),
    name,
  }));
  const rows = items.map(({ group, kind, name }) => [group, kind, name]);
  report(flags, { items }, table([['GROUP', 'KIND', 'NAME'], ...rows]));
}
