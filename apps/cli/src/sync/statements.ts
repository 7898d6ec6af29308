/** What a listing can state. */
import { canonicalJson, PARENT, stampOf, statedText, validateEvent } from '#api';
import type { JsonObject } from '#client/http';
import { nameOf, termsOf } from '../terms.js';

export interface Statement {
  readonly type: string;
  readonly data: JsonObject;
  /** For history. A fact is not stated again because these differ. */
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
}

const LISTED = ['role.granted', 'member.added', 'link.added', 'resource.upserted'];

/** Validates a listing's event, and spells it as the service would. */
export function statementIn(
  { type, data, source: named, by, reason }: JsonObject,
  source: string,
): Statement {
  const { body: event } = validateEvent({ type, data }, stampOf(Date.now()));
  if (!LISTED.includes(event.type)) {
    throw new Error(`a listing says what is, by ${LISTED.join(', ')}; it cannot hold ${event.type}`);
  }
  if (named != null && named !== source) throw new Error(`it is of the source ${JSON.stringify(named)}`);
  const stated = withoutNulls(event.data);
  for (const field of ['holders', 'condition']) stated[field] &&= withoutNulls(stated[field]);
  return { type: event.type, data: stated, by: statedText(by), reason: statedText(reason) };
}

function withoutNulls(fields: object): JsonObject {
  const stated: JsonObject = {};
  for (const [field, value] of Object.entries(fields)) if (value != null) stated[field] = value;
  return stated;
}

/** The fields that a subject starts with. None can be empty or hold a tab. */
const NAMES = ['principal', 'group', 'subgroup', 'role', 'label', 'link', 'resource'];

/** Equal for two statements about one fact, such as a resource's parent. */
export function subjectOf({ data }: Statement): string {
  const { principal, group, subgroup, holders, role, label, resource, workspace, parent, link, to } = data;
  const names = [principal, group, subgroup, role, label, link, resource ?? workspace];
  return [
    ...names,
    holders && canonicalJson(holders),
    link === undefined ? (parent ?? to) !== undefined : to,
  ].join('\t');
}

/** Equal for two statements with one subject that say the same. */
export function detailsOf({ type, data }: Statement): string {
  let rest: JsonObject | undefined;
  for (const field in data) if (!NAMES.includes(field)) (rest ??= {})[field] = data[field];
  return rest ? `${type}\t${canonicalJson(rest)}` : type;
}

/** The inverse of `subjectOf` and `detailsOf`. */
export function statementFrom(subject: string, details: string): Statement {
  const [names, [type = '', json = '{}']] = [subject.split('\t'), details.split('\t')];
  const rest = JSON.parse(json) as JsonObject;
  const data: JsonObject = {};
  for (const [index, field] of NAMES.entries())
    if (names[index] && !(field === 'resource' && 'workspace' in rest)) data[field] = names[index];
  return { type, data: Object.assign(data, rest) };
}

/** A parent is stated by an upsert or by a link, and to drop either ends both. This is the other way to state it. */
export function twinOf({ type, data }: Statement): Statement | undefined {
  const [resource, parent] = [data.resource ?? data.workspace, data.parent ?? data.to];
  if (type !== 'link.added')
    return parent === undefined
      ? undefined
      : { type: 'link.added', data: { resource, link: PARENT, to: parent } };
  return data.link === PARENT ? { type: 'resource.upserted', data: { resource, parent } } : undefined;
}

export function removalOf({ type, data }: Statement): Statement {
  const { principal, group, subgroup, holders, role, label, resource, workspace, link, to } = data;
  if (type === 'role.granted')
    return { type: 'role.revoked', data: { principal, group, holders, role, resource, label } };
  if (type === 'member.added') return { type: 'member.removed', data: { group, principal, subgroup } };
  if (type === 'link.added') return { type: 'link.removed', data: { resource, link, to } };
  // To the service, both mean that the resource inherits no more. An upsert needs a type, which a moved one may lack.
  return type === 'resource.upserted'
    ? { type, data: { resource, type: data.type, parent: null } }
    : { type: 'inheritance.revoked', data: { resource: workspace } };
}

export function describe({ type, data }: Statement): string {
  const { principal, group, subgroup, role, resource, parent, link, to } = data as Partial<
    Record<string, string>
  >;
  if (type === 'inheritance.revoked' || data.parent === null) return `what ${resource} inherits`;
  if (type === 'resource.upserted')
    return parent ? `${resource} under ${parent}` : `${resource} without a parent`;
  if (link !== undefined) return `${to} as ${link} of ${resource}${termsOf(data)}`;
  return role === undefined
    ? `${principal ?? `group ${subgroup}`} in group ${group}${termsOf(data)}`
    : `${nameOf(data)} as ${role} on ${resource}${termsOf(data)}`;
}
