import { PARENT, quote, SaysoError } from '#api';
import type { ApiKey } from '../api-keys.js';
import { EVERYTHING, idOf, type ResourceKey, resourceKey } from '../facts/keys.js';
import { isWithin, liveParentsOf } from '../read/path.js';
import type { World } from '../read/records.js';
import type { CustomerRole } from '../read/role-record.js';
import { linksIn } from '../rules/dependencies.js';

/** Undefined for a key that may reach everything. */
export function tenantOf({ under, idPrefix }: Pick<ApiKey, 'under' | 'idPrefix'>): Tenant | undefined {
  return under === undefined ? undefined : new Tenant(resourceKey(under), idPrefix);
}

/** The same words whether it is someone else's or does not exist. They quote only what the caller sent. */
export function outOfReach(field: string, id: string): SaysoError {
  return new SaysoError('forbidden', `${field}: ${quote(id)} is outside the key's reach`);
}

/** What a key with `under` may reach: a subtree, and the ids that start with its prefix. */
export class Tenant {
  constructor(
    readonly root: ResourceKey,
    private readonly prefix: string | undefined,
  ) {}

  /** For what has no place in the tree: a group, an agent, a run or a source. */
  names(id: string): boolean {
    return this.prefix !== undefined && id.startsWith(this.prefix);
  }

  /** On or below the root, by any path. */
  contains(world: World, resource: ResourceKey): boolean {
    return isWithin(world, resource, this.root);
  }

  /** By its first parents, or by all where it has no first. What else it contains is only shared with it. */
  owns(world: World, resource: ResourceKey): boolean {
    if (!this.contains(world, resource)) return false;
    const line = new Set([resource]);
    for (const key of line) {
      if (key === this.root) continue;
      const record = world(key);
      const above = record.parent ? [record.parent] : liveParentsOf(world, record).map((each) => each.key);
      if (above.length === 0) return false;
      for (const parent of above) line.add(parent);
    }
    return line.has(this.root);
  }

  /** Where Sayso has not placed a resource, or has deleted it, only its id can say whose it is. */
  has(world: World, resource: ResourceKey): boolean {
    const { registered, deleted, otherParents } = world(resource);
    const isUnplaced = deleted || (!registered && otherParents.length === 0);
    return this.contains(world, resource) || (isUnplaced && this.names(idOf(resource)));
  }

  /** Of a customer's role. A resource that is shared with another tenant lies below that one's roles too. */
  sees(world: World, { under = EVERYTHING }: CustomerRole): boolean {
    return this.contains(world, under) || isWithin(world, this.root, under);
  }

  require(world: World, field: string, resource: string): void {
    if (!this.has(world, resourceKey(resource))) throw outOfReach(field, resource);
  }

  requireName(field: string, id: string): void {
    if (!this.names(id))
      throw new SaysoError('forbidden', `${field}: ${quote(id)} does not start with the key's idPrefix`);
  }
}

/** Whether what the link points to is read as a resource, and not only as a person. */
export function pointsToResource(world: World, link: string): boolean {
  const policy = world('policy');
  return link === PARENT || linksIn(policy, 'of').includes(link) || !linksIn(policy, 'link').includes(link);
}
