import { z } from 'zod';
import type { AdminApi } from './admin-api.js';
import { kindOf, type Subject } from './facts.js';
import { listChildren, listRoles, subjectsOf } from './listings.js';
import type { State } from './state.js';

export const adminEventSchema = z.object({
  id: z.string(),
  time: z.number(),
  operationType: z.string(),
  resourceType: z.string().default(''),
  resourcePath: z.string().default(''),
});

export type AdminEvent = z.infer<typeof adminEventSchema>;

const ABOUT_ONE_SUBJECT = ['USER', 'GROUP', 'GROUP_MEMBERSHIP', 'REALM_ROLE_MAPPING'];

/** Such as an import, or signing everyone out. */
export const mayChangeAnything = ({ resourceType }: AdminEvent): boolean => resourceType === 'REALM';

/** The subjects that these events may have changed. What an event says of the change is never believed. */
export async function subjectsCuedBy(
  events: readonly AdminEvent[],
  api: AdminApi,
  state: State,
): Promise<Set<Subject>> {
  const subjects = new Set<Subject>();
  const add = (more: Iterable<Subject>): void => {
    for (const subject of more) subjects.add(subject);
  };
  const gainedChildren = new Set<Subject | undefined>();

  for (const event of events.filter(({ resourceType }) => ABOUT_ONE_SUBJECT.includes(resourceType))) {
    const named = subjectNamedBy(event);
    if (named) subjects.add(named);
    if (event.resourceType !== 'GROUP') continue;
    // A deletion names none of the subgroups that went too, and a move names only the new parent.
    if (named && event.operationType === 'DELETE') add(recordedTreeOf(named, state));
    else if (!named || event.resourcePath.endsWith('/children')) gainedChildren.add(named);
  }
  for (const parent of gainedChildren) add(subjectsOf(await listChildren(api, parent)));

  // An event may give only a role's name, which says nothing once it is renamed or deleted.
  if (events.some(({ resourceType }) => resourceType === 'REALM_ROLE')) {
    add(state.subjects().filter((subject) => kindOf(subject) === 'role'));
    add(subjectsOf(await listRoles(api)));
  }
  return subjects;
}

function subjectNamedBy({ resourcePath }: AdminEvent): Subject | undefined {
  const [collection, id] = resourcePath.split('/');
  if (!id) return undefined;
  if (collection === 'users') return `user:${id}`;
  return collection === 'groups' ? `group:${id}` : undefined;
}

function recordedTreeOf(root: Subject, state: State): Set<Subject> {
  const tree = new Set([root]);
  for (const group of tree) {
    for (const member of state.membersOf(group)) if (kindOf(member) === 'group') tree.add(member);
  }
  return tree;
}
