/**
 * The part of the tree that a change reaches, counted so that nobody has to be checked on each resource of it.
 *
 * A resource _follows_ its parent if, before and after the change, it gives everyone what the parent does, apart
 * from their grants and blocks on it. The others each head a zone. So a principal's answers can differ only at the
 * head of a zone and where they hold something, and stay the same from there down.
 */
import { chunksOf, LIMITS, type Stamp } from '#api';
import { EVERYTHING, type ResourceKey } from '../facts/keys.js';
import { append } from '../read/bare-fact.js';
import { type Path, pathOf } from '../read/path.js';
import type { World } from '../read/records.js';
import type { ResourceRecord } from '../read/resource-record.js';
import { type Kind, Kinds } from './kinds.js';
import type { Reach } from './reach.js';
import { type Both, onBoth, refuseOver, type Worlds } from './worlds.js';

export interface Node {
  readonly key: ResourceKey;
  readonly kind: Kind;
  readonly records: Both<ResourceRecord>;
  /** False for a resource that is not registered, before or after. Its own census then leaves it out. */
  readonly isCounted: boolean;
  /** Before or after, it lies as deep as is allowed, so its children deny everyone. */
  readonly isDeepest: boolean;
  /** It and all that follows it, directly or not. */
  readonly census: Map<Kind, number>;
  size: number;
  follows?: Node | undefined;
}

export class Area {
  /** The resources whose holders a reshaping may affect. */
  readonly exposed = new Set<ResourceKey>();
  /** Branches, tops and heads of zones. Other leaves are only counted. */
  private readonly nodes = new Map<ResourceKey, Node>();
  /** By each resource whose grants reach them. */
  private readonly heads = new Map<ResourceKey, Node[]>();
  private readonly kinds: Kinds;
  private entries = 0;

  private constructor(
    private readonly worlds: Worlds,
    private readonly reach: Reach,
  ) {
    this.kinds = new Kinds(worlds.policies);
  }

  static async of(worlds: Worlds, reach: Reach): Promise<Area> {
    const area = new Area(worlds, reach);
    const branches = await worlds.view.index.branches([...reach.tops], LIMITS.previewNodes);
    refuseOver(LIMITS.previewNodes, branches?.length ?? Infinity, 'resources that have children');
    await area.add([...reach.tops, ...(branches ?? [])]);
    await area.add(await area.countLeaves(branches ?? []));
    await area.divideIntoZones();
    return area;
  }

  /** The nodes at which holding this resource can make a difference. */
  nodesReachedFrom(worlds: Both<World>, key: ResourceKey): Node[] {
    const heads = this.heads.get(key) ?? [];
    const known = this.nodes.get(key);
    if (known) return [known, ...heads];
    const follows = this.nodes.get(worlds[0](key).parent ?? EVERYTHING);
    return follows ? [{ ...this.nodeOf(worlds, key), follows }, ...heads] : heads;
  }

  private nodeOf(worlds: Both<World>, key: ResourceKey): Node {
    const records = onBoth(worlds, (world) => world(key));
    const kind = this.kinds.of(key, records);
    const isCounted = key === EVERYTHING || records.some(({ registered }) => registered);
    return {
      key,
      kind,
      records,
      isCounted,
      isDeepest: worlds.some((world) => isAtLimit(pathOf(world, key))),
      census: new Map(isCounted ? [[kind, 1]] : []),
      size: Number(isCounted),
    };
  }

  private async add(keys: readonly ResourceKey[]): Promise<void> {
    for (const node of await this.worlds.each(new Set(keys), (both, key) => [this.nodeOf(both, key)])) {
      refuseOver(LIMITS.previewNodes, this.nodes.set(node.key, node).size, 'resources');
      if (this.reach.reshaped.size > 0) this.exposed.add(node.key);
    }
  }

  /** Returns those that do not follow their parents. */
  private async countLeaves(branches: readonly ResourceKey[]): Promise<ResourceKey[]> {
    const { index, pause } = this.worlds.view;
    const strays: ResourceKey[] = [];
    for (const parents of chunksOf(branches)) {
      for await (const leaf of index.leaves(parents, {
        properties: this.kinds.needsProperties,
        relations: false,
      })) {
        await pause();
        if (this.nodes.has(leaf.key)) continue;
        if (leaf.isTarget && this.reach.reshaped.size > 0) this.exposed.add(leaf.key);
        const parent = this.nodes.get(leaf.parent) as Node;
        if (leaf.inherits && canFollow(leaf.linkedAt, parent))
          this.count(parent, this.kinds.of(leaf.key, [leaf, leaf]), 1);
        else refuseOver(LIMITS.previewNodes, strays.push(leaf.key), 'resources');
      }
    }
    return strays;
  }

  private async divideIntoZones(): Promise<void> {
    const followers = new Map<Node | undefined, Node[]>();
    for (const node of this.nodes.values()) append(followers, this.leaderOf(node), node);
    const heads = followers.get(undefined) ?? [];

    // What is on a cycle is never reached from a head. It denies everyone, before and after.
    const downwards = [...heads];
    for (const node of downwards) {
      for (const follower of followers.get(node) ?? [])
        downwards.push(Object.assign(follower, { follows: node }));
    }
    for (const { follows, census } of downwards.reverse()) {
      if (follows) for (const [kind, count] of census) this.count(follows, kind, count);
      await this.worlds.view.pause();
    }

    for (const some of chunksOf(heads)) {
      const sources = await this.worlds.each(some, (both, head) =>
        [...new Set(both.flatMap((world) => [...pathOf(world, head.key).reach.keys()]))].map((key) => ({
          key,
          head,
        })),
      );
      for (const { key, head } of sources) {
        this.spendEntry();
        append(this.heads, key, head);
        if (this.reach.reshaped.size > 0) this.exposed.add(key);
      }
    }
  }

  private leaderOf({ key, records: [{ parent, linkedAt, inherit, deleted }] }: Node): Node | undefined {
    if (key === EVERYTHING || this.reach.reshaped.has(key) || !inherit || deleted) return undefined;
    const leader = this.nodes.get(parent ?? EVERYTHING);
    return leader && canFollow(parent ? linkedAt : null, leader) ? leader : undefined;
  }

  private count(node: Node, kind: Kind, count: number): void {
    if (!node.census.has(kind)) this.spendEntry();
    node.census.set(kind, (node.census.get(kind) ?? 0) + count);
    node.size += count;
  }

  private spendEntry(): void {
    refuseOver(LIMITS.previewEntries, ++this.entries, 'paths, or resources that conditions tell apart');
  }
}

/** Its steps are the resource, a line of parents, and `*`. */
function isAtLimit({ steps, isTooDeep }: Path): boolean {
  return !isTooDeep && steps.size === LIMITS.treeDepth + 2;
}

/** Below a deleted parent everything is denied, as on the parent, whether or not the link has ended. */
function canFollow(linkedAt: Stamp | null, { records, isDeepest }: Node): boolean {
  if (isDeepest) return false;
  return linkedAt === null || records.every(({ deleted, deletedAt }) => deleted || linkedAt > deletedAt);
}
