/** The parameters of a request, whether they came in its URL or as the body of a `.search`. */
import { type JsonObject, LIMITS } from '#api';
import type { ScimCondition } from '#store';
import { ScimError } from './errors.js';
import { pathOf } from './paths.js';
import type { ResourceType } from './resource-types.js';
import { conditionsOf } from './terms.js';
import { asList, fieldOf } from './values.js';

/** The names that lead to an attribute. */
export type Names = readonly string[];

export interface Selection {
  /** Absent for all. */
  readonly only: readonly Names[] | undefined;
  readonly without: readonly Names[];
}

export interface Search {
  readonly conditions: readonly ScimCondition[];
  readonly offset: number;
  readonly limit: number;
}

export function selectionOf(type: ResourceType, parameters: JsonObject): Selection {
  const namesIn = (parameter: string): Names[] | undefined => {
    const lists = asList(fieldOf(parameters, parameter)).filter((list) => list !== '');
    if (!lists.every((list) => typeof list === 'string')) {
      throw new ScimError('invalidValue', `${parameter}: must be names of attributes`);
    }
    const paths = [...new Set(lists.flatMap((list) => list.split(',')))].map((name) =>
      pathOf(type, name.trim()),
    );
    if (paths.length === 0) return undefined;
    return paths.filter((path) => path !== undefined).map((path) => path.map((step) => step.attribute.name));
  };
  return { only: namesIn('attributes'), without: namesIn('excludedAttributes') ?? [] };
}

export function searchOf(type: ResourceType, parameters: JsonObject): Search {
  const filter = fieldOf(parameters, 'filter') ?? undefined;
  if (filter !== undefined && typeof filter !== 'string') {
    throw new ScimError('invalidFilter', 'filter: must be one string');
  }
  const count = integerIn(parameters, 'count') ?? LIMITS.scimPage;
  return {
    conditions: filter === undefined ? [] : conditionsOf(type, filter),
    offset: Math.max(integerIn(parameters, 'startIndex') ?? 1, 1) - 1,
    limit: Math.min(Math.max(count, 0), LIMITS.scimPage),
  };
}

function integerIn(parameters: JsonObject, name: string): number | undefined {
  const sent = fieldOf(parameters, name);
  if (sent == null) return undefined;
  const number = typeof sent === 'string' && /^-?\d+$/.test(sent) ? Number(sent) : sent;
  if (!Number.isSafeInteger(number)) throw new ScimError('invalidValue', `${name}: must be a whole number`);
  return number as number;
}
