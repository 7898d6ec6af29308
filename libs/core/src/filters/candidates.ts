/** Finds the resources that a filter may have to name, as parents or as rows. Each search may find too many, never too few. */
import { formatMilliseconds, LIMITS } from '#api';
import { EVERYTHING, type ResourceKey, type SubjectKey } from '../facts/keys.js';
import { namedAmong } from '../lists/graph.js';
import { batchesAfter, LARGE_BATCH } from '../lists/page.js';
import { type Held, HeldTogether } from '../read/held.js';
import { heldOn } from '../read/records.js';
import type { ResourceRecord } from '../read/resource-record.js';
import { type PresentView, keepEach, readEach, type Table } from '../view.js';
import { tooBroad } from './clauses.js';

const FIRST: ResourceKey = 'resource:';
const ONE_TOO_MANY = LIMITS.filterCandidates + 1;

export class Candidates {
  private count = 0;

  private constructor(
    private readonly view: PresentView,
    private readonly table: Table,
  ) {}

  /** Unless it is told otherwise, it takes rows to lie in rows only if some that are registered do. */
  static async of(
    view: PresentView,
    type: string,
    parentTypes: readonly string[] | undefined,
  ): Promise<Candidates> {
    const nests = parentTypes?.includes(type) ?? (await view.index.rows.nests(type));
    return new Candidates(view, { type, parentTypes, nests });
  }

  rowsAmong(keys: readonly ResourceKey[]): Promise<ResourceKey[]> {
    const { type } = this.table;
    return this.among(keys, (record) => (record.type ?? type) === type);
  }

  parentsAmong(keys: readonly ResourceKey[]): Promise<ResourceKey[]> {
    const { type: own, parentTypes, nests } = this.table;
    return this.among(
      keys,
      ({ type }) => type === undefined || (type === own ? nests : (parentTypes?.includes(type) ?? true)),
    );
  }

  /** A large subject's is put together from its slots. */
  async heldBy(subject: SubjectKey, now: number): Promise<Held> {
    const { view } = this;
    const { held } = await view.read((world) => world(subject));
    if (held) return held;
    const time = formatMilliseconds(now);
    const places = await this.all((after, limit) => view.index.heldBy([subject], { after, limit, time }));
    return new HeldTogether().add(
      await readEach(view, places, (world, on) => [heldOn(world, world(subject), on)]),
    );
  }

  /**
   * The tops and what lies below them, leaving out most of the table's own rows. With `links`, also what depends on
   * any of that by a link, a further parent or a grant to holders: those are `related`.
   */
  async downstreamOf(
    tops: Iterable<ResourceKey>,
    links: ReadonlySet<string> | undefined,
  ): Promise<{ found: Set<ResourceKey>; related: ResourceKey[] }> {
    const { index, pause } = this.view;
    const [found, related] = [new Set(tops), [] as ResourceKey[][]];
    // A cycle does not lie below `*`.
    const isAll = found.has(EVERYTHING);
    const containersIn = async (parents: readonly ResourceKey[] | undefined): Promise<ResourceKey[]> =>
      this.counted(await index.rows.containers(parents, this.table, links !== undefined, ONE_TOO_MANY));
    if (isAll) for (const key of await containersIn(undefined)) found.add(key);
    for (let level = [...found]; level.length > 0;) {
      await pause();
      const sources = level;
      const [children, dependents = []] = await Promise.all([
        isAll ? [] : containersIn(sources),
        links &&
          this.all((after, limit) =>
            index.dependents(sources, namedAmong(links), { type: undefined, after, limit }),
          ),
      ]);
      related.push(dependents);
      level = [...children, ...dependents].filter((key) => !found.has(key) && found.add(key));
    }
    return { found, related: related.flat() };
  }

  /** The rows under these parents that do not simply take after them. */
  async irregularUnder(parents: readonly ResourceKey[], withFormer: boolean): Promise<ResourceKey[]> {
    return this.counted(
      await this.view.index.rows.irregular([...new Set(parents)], withFormer, ONE_TOO_MANY),
    );
  }

  async describedUnder(parents: readonly ResourceKey[]): Promise<ResourceKey[]> {
    const described: ResourceKey[] = [];
    if (parents.length === 0) return described;
    for await (const { key, properties } of this.view.index.leaves(parents, {
      properties: true,
      relations: false,
    })) {
      this.counted([key]);
      if (properties !== null) described.push(key);
    }
    return described;
  }

  async allRelated(): Promise<ResourceKey[]> {
    return this.counted(await this.view.index.rows.related(ONE_TOO_MANY));
  }

  counted(keys: ResourceKey[]): ResourceKey[] {
    if ((this.count += keys.length) <= LIMITS.filterCandidates) return keys;
    throw tooBroad(`would go through over ${LIMITS.filterCandidates} resources`);
  }

  private among(
    keys: readonly ResourceKey[],
    test: (record: ResourceRecord) => boolean,
  ): Promise<ResourceKey[]> {
    return keepEach(this.view, new Set(keys), (world, key) => key !== EVERYTHING && test(world(key)));
  }

  private async all(
    next: (after: ResourceKey, limit: number) => Promise<ResourceKey[]>,
  ): Promise<ResourceKey[]> {
    const keys: ResourceKey[] = [];
    for await (const batch of batchesAfter(FIRST, next, 8 * LARGE_BATCH)) keys.push(...this.counted(batch));
    return keys;
  }
}
