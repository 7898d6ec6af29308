import type { Stamp } from '#api';
import { BLOCKED, labelOf, roleOf } from '../facts/fact.js';
import { interned, type ResourceKey } from '../facts/keys.js';
import { type Validity, validityOf } from '../facts/validity.js';
import { append, type BareFact, NONE, orNone, type Removals } from './bare-fact.js';

export interface Grant {
  readonly role: string;
  readonly label: string | undefined;
  readonly stamp: Stamp;
  readonly validity: Validity;
  /** The place whose definition of the role it was made under. */
  readonly under?: ResourceKey;
  /** Its subject's, if one of them is no older than it. */
  readonly departures: Removals | undefined;
}

/** What a subject holds on resources: on all of them, or on some. */
export interface Held {
  readonly grants: ReadonlyMap<ResourceKey, readonly Grant[]>;
  /** Those that only a change of role, or a deletion that keeps blocks, has ended. A ban among them still counts. */
  readonly displaced: ReadonlyMap<ResourceKey, readonly Grant[]>;
  readonly blocks: ReadonlyMap<ResourceKey, Stamp>;
  readonly removals: Removals;
}

/** How a subject's own facts bear on what it holds. */
export interface Endings {
  readonly deletedAt: Stamp;
  readonly blocksEndedAt: Stamp;
  /** What `access.revoked` has left, by the resource that it named. */
  readonly departures: Removals;
  /** The latest of those. */
  readonly leftAt: Stamp;
}

export const NOTHING_HELD: Held = { grants: NONE, displaced: NONE, blocks: NONE, removals: NONE };

/** It ignores the facts that are not on resources. */
export function buildHeld(facts: readonly BareFact[], endings: Endings): Held {
  const { deletedAt, blocksEndedAt, leftAt, departures } = endings;
  const grants = new Map<ResourceKey, Grant[]>();
  const blocks = new Map<ResourceKey, Stamp>();
  const removals = new Map<string, BareFact[]>();
  const confinements: BareFact<'confinement'>[] = [];
  for (const fact of facts) {
    const { kind, target, value, stamp } = fact;
    if (stamp <= (kind === 'block' || kind === 'grant' || kind === 'roleCutoff' ? blocksEndedAt : deletedAt))
      continue;
    if (kind === 'soleRole' || kind === 'roleCutoff') {
      append(removals, target, fact);
    } else if (value === null) {
      continue;
    } else if (kind === 'grant') {
      append(grants, interned(target), {
        role: interned(roleOf(fact)),
        label: labelOf(fact),
        stamp,
        validity: validityOf(value),
        departures: stamp <= leftAt ? departures : undefined,
      });
    } else if (kind === 'block' && value === BLOCKED) {
      blocks.set(target, stamp);
    } else if (kind === 'confinement') {
      confinements.push(fact);
    }
  }
  if (grants.size + blocks.size + removals.size === 0) return NOTHING_HELD;
  for (const tie of confinements) {
    const grant = grants
      .get(tie.target)
      ?.find(({ role, label }) => role === roleOf(tie) && label === labelOf(tie));
    if (grant && grant.stamp <= tie.stamp) Object.assign(grant, { under: tie.value });
  }
  const displaced = new Map<ResourceKey, Grant[]>();
  for (const target of (deletedAt > blocksEndedAt
    ? [...grants.keys()]
    : removals.keys()) as Iterable<ResourceKey>) {
    const held = grants.get(target) ?? [];
    grants.delete(target);
    for (const grant of held) {
      const enders =
        removals.get(target)?.filter((each) => each.stamp >= grant.stamp && endsGrantOf(grant.role, each)) ??
        [];
      if (enders.some(({ kind }) => kind === 'roleCutoff')) continue;
      append(enders.length > 0 || grant.stamp <= deletedAt ? displaced : grants, target, grant);
    }
  }
  return {
    grants: orNone(grants),
    displaced: orNone(displaced),
    blocks: orNone(blocks),
    removals: orNone(removals),
  };
}

/** What is held on different resources, put together. */
export class HeldTogether implements Held {
  readonly grants = new Map<ResourceKey, readonly Grant[]>();
  readonly displaced = new Map<ResourceKey, readonly Grant[]>();
  readonly blocks = new Map<ResourceKey, Stamp>();
  readonly removals = new Map<string, readonly BareFact[]>();

  add(parts: readonly Held[]): this {
    for (const { grants, displaced, blocks, removals } of parts) {
      for (const [on, some] of grants) this.grants.set(on, some);
      for (const [on, some] of displaced) this.displaced.set(on, some);
      for (const [on, stamp] of blocks) this.blocks.set(on, stamp);
      for (const [on, some] of removals) this.removals.set(on, some);
    }
    return this;
  }
}

/** One slot of a large subject. It keeps bare facts, so that a change to the subject's own leaves it standing. */
export class SlotRecord {
  private last: { endings: Endings; held: Held } | undefined;

  constructor(private readonly facts: readonly BareFact[]) {}

  heldAfter(endings: Endings): Held {
    if (this.facts.length === 0) return NOTHING_HELD;
    if (this.last?.endings !== endings) this.last = { endings, held: buildHeld(this.facts, endings) };
    return this.last.held;
  }
}

export function grantsOn(
  { grants, displaced }: Held,
  on: ResourceKey,
  withDisplaced: boolean,
): readonly Grant[] {
  const held = grants.get(on) ?? [];
  return withDisplaced ? held.concat(displaced.get(on) ?? []) : held;
}

/** For a fact about the grant's resource. */
export function endsGrantOf(role: string, { kind, qualifier }: BareFact): boolean {
  return kind === 'soleRole' ? qualifier !== role : kind === 'roleCutoff' && qualifier === role;
}
