/** Paths and filters, which hold each other. Of the filter language, `eq` and `and` are understood. */
import { LIMITS, quote } from '#api';
import { ScimError } from './errors.js';
import {
  type Attribute,
  isExtension,
  isSameName,
  type ResourceType,
  subAttribute,
} from './resource-types.js';
import { itemOf } from './values.js';

export interface Equality {
  readonly attribute: Attribute;
  readonly value: unknown;
}

export interface Step {
  readonly attribute: Attribute;
  /** Picks among the values of a multi-valued attribute. */
  readonly where?: readonly Equality[];
}

export type Path = readonly Step[];

/** `value` is absent after a path that ends in brackets, such as `members[value eq "x"]`. */
interface Clause {
  readonly path: string;
  readonly value: unknown;
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const PATH = String.raw`[\w$:.-]+(?:\[(?:[^\]"]|${STRING})*\](?:\.[\w$]+)?)?`;
const CLAUSE = new RegExp(String.raw`(${PATH})(?: +eq +(${STRING}|true|false))?( +and +|$)`, 'giy');
const STEPS = /^([\w$-]+)(?:\[(.*)\])?(?:\.([\w$-]+))?$/s;

export function clausesOf(filter: string): Clause[] {
  if (filter.length > LIMITS.scimExpressionLength) {
    throw new ScimError('invalidFilter', `a filter has at most ${LIMITS.scimExpressionLength} characters`);
  }
  const matches = [...filter.trim().matchAll(CLAUSE)];
  const refusal = (): ScimError =>
    new ScimError('invalidFilter', 'a filter must be `attribute eq "value"`, or several joined by `and`');
  if (matches.at(-1)?.[3] !== '') throw refusal();
  return matches.map(([, path = '', literal]) => {
    if (literal === undefined && !path.endsWith(']')) throw refusal();
    try {
      return { path, value: literal?.startsWith('"') ? (JSON.parse(literal) as unknown) : literal };
    } catch {
      throw refusal();
    }
  });
}

/** Undefined if the resource has no such attribute. */
export function pathOf({ root, schema }: ResourceType, text: string): Path | undefined {
  const extensions = root.subAttributes?.filter(isExtension) ?? [];
  const within = (extension: Attribute, rest: string): Path | undefined => {
    const steps = stepsOf(extension, rest);
    return steps && [{ attribute: extension }, ...steps];
  };
  for (const extension of extensions) {
    if (isSameName(text, extension.name)) return [{ attribute: extension }];
    const rest = after(extension.name, text);
    if (rest !== undefined) return within(extension, rest);
  }
  // Entra has named an extension's attributes, such as `manager`, without their URN.
  return (
    stepsOf(root, after(schema.id, text) ?? text) ??
    extensions.map((extension) => within(extension, text)).find(Boolean)
  );
}

function after(urn: string, text: string): string | undefined {
  return isSameName(text.slice(0, urn.length + 1), `${urn}:`) ? text.slice(urn.length + 1) : undefined;
}

function stepsOf(parent: Attribute, text: string): Path | undefined {
  const [, name = '', filter, subName] = STEPS.exec(text) ?? [];
  const attribute = subAttribute(parent, name);
  if (!attribute || (filter !== undefined && !attribute.multiValued)) return undefined;
  const step = { attribute, where: filter === undefined ? undefined : equalitiesOf(attribute, filter) };
  if (subName === undefined) return [step];
  const sub = subAttribute(attribute, subName);
  return sub && [step, { attribute: sub }];
}

function equalitiesOf(parent: Attribute, filter: string): Equality[] {
  return clausesOf(filter).map(({ path, value }) => {
    const attribute = subAttribute(parent, path);
    if (!attribute) throw new ScimError('invalidFilter', `${parent.name} has no attribute ${quote(path)}`);
    return { attribute, value: itemOf(attribute, value) };
  });
}
