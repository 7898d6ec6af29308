/** Records as clients see them. */
import { isJsonObject, type JsonObject } from '#api';
import type { ScimMember, ScimRecord } from '#store';
import type { Names, Selection } from './query.js';
import { GROUP, MEMBERS, type ResourceType } from './resource-types.js';
import { unlessEmpty } from './values.js';

export const MESSAGES = 'urn:ietf:params:scim:api:messages:2.0';

export interface View {
  readonly type: ResourceType;
  /** The URL of `/scim/v2`. */
  readonly base: string;
  readonly selection: Selection;
}

export const locationOf = (base: string, { kind, id }: ScimMember): string => `${base}/${kind}s/${id}`;

export function listOf(resources: JsonObject[], totalResults = resources.length, offset = 0): JsonObject {
  return {
    schemas: [`${MESSAGES}:ListResponse`],
    totalResults,
    startIndex: offset + 1,
    itemsPerPage: resources.length,
    Resources: resources,
  };
}

export async function represent(
  record: ScimRecord,
  readMembers: () => Promise<ScimMember[]>,
  view: View,
): Promise<JsonObject> {
  const { type, base, selection } = view;
  const members = type === GROUP && within(selection, MEMBERS.name) ? await readMembers() : undefined;
  const whole = {
    ...record.attributes,
    members: members?.map((member) => ({
      value: member.id,
      $ref: locationOf(base, member),
      type: member.kind,
    })),
    saysoId: record.saysoId,
    meta: {
      resourceType: type.kind,
      created: new Date(record.createdAt).toISOString(),
      lastModified: new Date(record.modifiedAt).toISOString(),
      location: locationOf(base, record),
    },
  };
  const shown = (selected(whole, selection) ?? {}) as JsonObject;
  const extensions = type.extensions.map(({ id }) => id).filter((id) => shown[id] !== undefined);
  return { schemas: [type.schema.id, ...extensions], id: record.id, ...shown };
}

/** What is selected of the attribute's parts, or undefined if the attribute is left out. */
function within({ only, without }: Selection, name: string): Selection | undefined {
  const below = (paths: readonly Names[]): Names[] =>
    paths.filter(([first]) => first === name).map((path) => path.slice(1));
  const isWhole = (path: Names): boolean => path.length === 0;
  const [wanted, unwanted] = [only && below(only), below(without)];
  if (wanted?.length === 0 || unwanted.some(isWhole)) return undefined;
  return { only: wanted?.some(isWhole) ? undefined : wanted, without: unwanted };
}

function selected(value: unknown, selection: Selection): unknown {
  if (!selection.only && selection.without.length === 0) return value;
  if (Array.isArray(value)) return value.flatMap((item) => selected(item, selection) ?? []);
  if (!isJsonObject(value)) return value;
  const parts = Object.entries(value).flatMap(([name, part]) => {
    const inner = within(selection, name);
    return inner ? [[name, selected(part, inner)] as const] : [];
  });
  return unlessEmpty(Object.fromEntries(parts));
}
