/** The three things that a listing can state. */
import { canonicalJson, stampOf, validateEvent } from '#api';
import type { JsonObject } from '#client/http';

export interface Statement {
  readonly type: string;
  readonly data: JsonObject;
}

const LISTED = ['role.granted', 'member.added', 'resource.upserted'];

/** Validates a listing's event, and spells it as the service would. */
export function statementIn({ type, data, source: named }: JsonObject, source: string): Statement {
  const { body: event } = validateEvent({ type, data }, stampOf(Date.now()));
  if (!LISTED.includes(event.type)) {
    throw new Error(`a listing says what is, by ${LISTED.join(', ')}; it cannot hold ${event.type}`);
  }
  if (named != null && named !== source) throw new Error(`it is of the source ${JSON.stringify(named)}`);
  return {
    type: event.type,
    data: Object.fromEntries(Object.entries(event.data).filter(([, value]) => value != null)),
  };
}

/** Equal for two statements about one fact, such as a resource's parent. */
export function subjectOf({ data }: Statement): string {
  const { principal, group, subgroup, role, resource, workspace, parent, to } = data;
  return JSON.stringify([
    principal,
    group,
    subgroup,
    role,
    resource ?? workspace,
    (parent ?? to) !== undefined,
  ]);
}

export const textOf = ({ type, data }: Statement): string => canonicalJson({ type, data });

export function removalOf({ type, data }: Statement): Statement {
  const { principal, group, subgroup, role, resource, workspace } = data;
  if (type === 'role.granted') return { type: 'role.revoked', data: { principal, group, role, resource } };
  if (type === 'member.added') return { type: 'member.removed', data: { group, principal, subgroup } };
  // To the service, both mean that the resource inherits no more. An upsert needs a type, which a moved one may lack.
  return type === 'resource.upserted'
    ? { type, data: { resource, type: data.type, parent: null } }
    : { type: 'inheritance.revoked', data: { resource: workspace } };
}

export function describe({ type, data }: Statement): string {
  const { principal, group, subgroup, role, resource, parent, expiresAt } = data as Partial<
    Record<string, string>
  >;
  if (type === 'inheritance.revoked' || data.parent === null) return `what ${resource} inherits`;
  if (type === 'resource.upserted')
    return parent ? `${resource} under ${parent}` : `${resource} without a parent`;
  const until = expiresAt ? ` until ${expiresAt}` : '';
  return role === undefined
    ? `${principal ?? `group ${subgroup}`} in group ${group}${until}`
    : `${principal ?? `group ${group}`} as ${role} on ${resource}${until}`;
}
