import { BEFORE_ALL, type Stamp } from '#api';
import type { Fact } from '../facts/fact.js';
import { EVERYTHING, type ResourceKey, resourceKey } from '../facts/keys.js';

export interface CustomerRole {
  readonly verbs: ReadonlySet<string>;
  readonly includes: readonly string[];
  readonly under: ResourceKey | undefined;
  readonly definedAt: Stamp;
}

export interface RoleRecord {
  /** By the resource that each is confined to, or `*`. */
  readonly definitions: ReadonlyMap<ResourceKey, CustomerRole>;
  /** Whether the name has been defined in more than one place. */
  readonly isShared: boolean;
  /** Ends the grants of this name that are no newer. */
  readonly grantsEndedAt: Stamp;
  /** Likewise, on and below each of these resources. */
  readonly deletedUnder: ReadonlyMap<ResourceKey, Stamp>;
}

type Stated = Pick<Fact, 'kind' | 'qualifier' | 'value' | 'stamp'>;

/** Whether one of a role's facts ends a definition that is no newer. One for everywhere and a confined one exclude each other. */
export function endsDefinition({ kind, qualifier, value }: Omit<Stated, 'stamp'>, under: string): boolean {
  if (kind === 'deletion') return qualifier === '' || qualifier === under;
  return kind === 'definition' && value !== null && (qualifier === '') !== (under === '');
}

/** Those of a role's facts that define it. */
export function definitionsAmong<Each extends Stated>(facts: readonly Each[]): Each[] {
  const byPlace = new Map<string, Each[]>();
  for (const fact of facts) byPlace.set(fact.qualifier, [...(byPlace.get(fact.qualifier) ?? []), fact]);
  return facts.filter(({ kind, qualifier: under, value, stamp }) => {
    if (kind !== 'definition' || value === null) return false;
    const conflicts = under === '' ? facts : ['', under].flatMap((place) => byPlace.get(place) ?? []);
    return !conflicts.some((conflict) => conflict.stamp >= stamp && endsDefinition(conflict, under));
  });
}

export function buildRole(facts: readonly Stated[]): RoleRecord {
  const definitions = new Map<ResourceKey, CustomerRole>();
  for (const { value, stamp } of definitionsAmong(facts)) {
    const stated = JSON.parse(value as string) as { verbs: string[]; includes: string[]; under?: string };
    const under = stated.under === undefined ? undefined : resourceKey(stated.under);
    const definition = { verbs: new Set(stated.verbs), includes: stated.includes, under, definedAt: stamp };
    definitions.set(under ?? EVERYTHING, definition);
  }
  let grantsEndedAt = BEFORE_ALL;
  const deletedUnder = new Map<ResourceKey, Stamp>();
  for (const { kind, qualifier, stamp } of facts) {
    if (kind === 'deletion' && qualifier !== '') deletedUnder.set(resourceKey(qualifier), stamp);
    // Until a customer takes the name, the policy may have it back with its grants.
    else if (kind === 'deletion' || (kind === 'release' && definitions.size > 0))
      grantsEndedAt = Math.max(grantsEndedAt, stamp);
  }
  const places = facts.filter(({ kind, qualifier, value }) => kind === 'definition' && qualifier && value);
  return { definitions, isShared: places.length > 1, grantsEndedAt, deletedUnder };
}
