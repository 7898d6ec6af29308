import { BEFORE_ALL, type Stamp } from '#api';
import type { ShapingKind } from '../facts/eras.js';
import { type FactKind, linkIn } from '../facts/fact.js';
import { type HoldersKey, idOf, interned, type ResourceKey, type SubjectKey } from '../facts/keys.js';
import { type Validity, validityOf } from '../facts/validity.js';
import type { Holding, Verb } from '../rules/rule.js';
import { append, type BareFact, orNone, type Removals, trimmed } from './bare-fact.js';
import { holdersRule } from './relations-record.js';

export interface Parent {
  readonly key: ResourceKey;
  readonly linkedAt: Stamp;
  /** Whether grants come down from it. Blocks always do. */
  readonly inherit: boolean;
}

export interface Link {
  readonly stamp: Stamp;
  readonly validity: Validity;
  /** See `sent-facts.ts`. */
  readonly isDoubted?: boolean;
}

/** Says that the holders of something have a grant on the resource. A check could not find those from the principal. */
export interface Share {
  /** Whose record has the grant. */
  readonly subject: SubjectKey;
  readonly rule: Holding | Verb;
  readonly resource: ResourceKey;
  readonly isDoubted?: boolean;
}

/** The facts by which the tree of an earlier era is walked, and what has ended with it. */
type Shape = { readonly [Kind in ShapingKind | 'subtreeCutoff']: readonly BareFact<Kind>[] } & {
  readonly parentsEver: readonly ResourceKey[];
};

export interface ResourceRecord {
  /** Whether any event has placed, described or deleted it. A link does none of that. */
  readonly registered: boolean;
  /** Deleted, and not upserted since. */
  readonly deleted: boolean;
  readonly deletedAt: Stamp;
  readonly grantsEndedAt: Stamp;
  /** These three are about the parent that an upsert or a move gave it. Without any parent, `inherit` is about `*`. */
  readonly parent: ResourceKey | undefined;
  readonly linkedAt: Stamp;
  readonly inherit: boolean;
  /** Those that links gave it. */
  readonly otherParents: readonly Parent[];
  /** By name, then by the resource that each points to. */
  readonly links: ReadonlyMap<string, ReadonlyMap<ResourceKey, readonly Link[]>>;
  readonly shares: readonly Share[];
  readonly removals: Removals;
  readonly shape: Shape;
  readonly type: string | undefined;
  /** As JSON. */
  readonly properties: string | undefined;
}

export function buildResource(facts: readonly BareFact[]): ResourceRecord {
  const fields = new Map(facts.flatMap((fact) => (fact.qualifier === '' ? [[fact.kind, fact]] : [])));
  const deletedAt = fields.get('deletion')?.stamp ?? BEFORE_ALL;
  const links = new Map<string, Map<ResourceKey, Link[]>>();
  const removals = new Map<string, BareFact[]>();
  const [parents, shares]: [BareFact<'parent'>[], Share[]] = [[], []];
  for (const fact of facts) {
    const { kind, target, qualifier, value, stamp } = fact;
    if (qualifier === '' || stamp <= deletedAt || kind === 'formerParent') continue;
    if (kind === 'inheritCutoff') append(removals, qualifier, fact);
    else if (value === null) append(removals, linkIn(fact)?.to ?? target, fact);
    else if (kind === 'parent') parents.push(fact);
    else if (kind === 'share') shares.push(shareIn(fact));
    else if (kind === 'link') {
      const named = links.get(qualifier) ?? new Map<ResourceKey, Link[]>();
      links.set(qualifier, named.set(target, [{ stamp, validity: validityOf(value) }]));
    }
  }

  const isSince = (kind: 'parent' | 'inheritCutoff', parent: string, stamp: Stamp): boolean =>
    removals.get(parent)?.some((fact) => fact.kind === kind && fact.stamp >= stamp) ?? false;
  const inherits = (parent: string, linkedAt: Stamp): boolean =>
    fields.get('inherit')?.value !== 'false' &&
    !((fields.get('inheritCutoff')?.stamp ?? -Infinity) >= linkedAt) &&
    !isSince('inheritCutoff', parent, linkedAt);
  const home = fields.get('parent') as BareFact<'parent'> | undefined;
  const linkedAt = home?.value == null ? BEFORE_ALL : home.stamp;
  const parent = home?.value && !isSince('parent', home.value, linkedAt) ? interned(home.value) : undefined;
  const otherParents = parents.map(({ qualifier, stamp }) => ({
    key: qualifier as ResourceKey,
    linkedAt: stamp,
    inherit: inherits(qualifier, stamp),
  }));
  return {
    registered: fields.has('type') || home !== undefined,
    deleted: fields.get('type')?.value === null,
    deletedAt,
    grantsEndedAt: Math.max(deletedAt, fields.get('grantCutoff')?.stamp ?? BEFORE_ALL),
    parent,
    linkedAt,
    inherit: inherits(parent ?? '', linkedAt),
    otherParents: trimmed(otherParents),
    links: orNone(links),
    shares: trimmed(shares),
    removals: orNone(removals),
    shape: shapeOf(facts),
    type: fields.get('type')?.value ?? undefined,
    properties: fields.get('properties')?.value ?? undefined,
  };
}

function shapeOf(facts: readonly BareFact[]): Shape {
  const all = <Kind extends FactKind>(kind: Kind): readonly BareFact<Kind>[] =>
    trimmed(facts.filter((fact) => fact.kind === kind) as BareFact<Kind>[]);
  const [parent, formerParent] = [all('parent'), all('formerParent')];
  return {
    parent,
    formerParent,
    deletion: all('deletion'),
    formerDeletion: all('formerDeletion'),
    subtreeCutoff: all('subtreeCutoff'),
    parentsEver: [...new Set([...parent, ...formerParent].flatMap(({ value }) => value || []))],
  };
}

export function shareIn({
  target: resource,
  qualifier,
}: Pick<BareFact<'share'>, 'target' | 'qualifier'>): Share & { subject: HoldersKey } {
  return { subject: `holders:${idOf(resource)}\t${qualifier}`, rule: holdersRule(qualifier), resource };
}

export function parentsOf({
  parent: key,
  linkedAt,
  inherit,
  otherParents,
}: ResourceRecord): readonly Parent[] {
  return key ? [{ key, linkedAt, inherit }, ...otherParents] : otherParents;
}
