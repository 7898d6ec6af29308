import { z } from 'zod';
import { segment } from '#client/http';
import { AbsentError, type AdminApi } from './admin-api.js';
import { idOf, type Kind, type Subject } from './facts.js';

export interface Listed {
  readonly subject: Subject;
  /** A group's path, or a role's name. */
  readonly name: string | undefined;
}

const listedSchema = (kind: Kind): z.ZodType<Listed> =>
  z
    .object({ id: z.string().min(1), name: z.string().optional(), path: z.string().optional() })
    .transform(({ id, name, path }) => ({ subject: `${kind}:${id}` as const, name: path ?? name }));

const BRIEF = { briefRepresentation: true };

export const subjectsOf = (listed: readonly Listed[]): Subject[] => listed.map(({ subject }) => subject);

export const listUsers = (api: AdminApi): Promise<Listed[]> =>
  api.list('/users', listedSchema('user'), BRIEF);

export const listRoles = (api: AdminApi): Promise<Listed[]> =>
  api.list('/roles', listedSchema('role'), BRIEF);

/** Without a parent, the top level. */
export async function listChildren(api: AdminApi, parent?: Subject): Promise<Listed[]> {
  const path = parent ? `/groups/${segment(idOf(parent))}/children` : '/groups';
  try {
    return await api.list(path, listedSchema('group'), BRIEF);
  } catch (error) {
    if (error instanceof AbsentError) return [];
    throw error;
  }
}

export async function listAllGroups(api: AdminApi): Promise<Listed[]> {
  const groups = await listChildren(api);
  // The loop also visits what it appends.
  for (const { subject } of groups) groups.push(...(await listChildren(api, subject)));
  return groups;
}
