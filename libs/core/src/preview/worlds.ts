import { BEFORE_ALL, chunksOf, SaysoError } from '#api';
import { addressOf, type Fact } from '../facts/fact.js';
import type { RecordKey } from '../facts/keys.js';
import type { Policy } from '../policy.js';
import { KINDS_READ } from '../read/bare-fact.js';
import { type AnyRecord, buildRecord, type World } from '../read/records.js';
import { readEach, type PresentView } from '../view.js';

/** Something as it is, and as it would be. */
export type Both<Value> = readonly [before: Value, after: Value];

export function onBoth<From, To>(
  [before, after]: Both<From>,
  convert: (value: From, side: 0 | 1) => To,
): Both<To> {
  return [convert(before, 0), convert(after, 1)];
}

/** The store as it is, and with some changes laid over it. */
export class Worlds {
  private constructor(
    readonly view: PresentView,
    readonly policies: Both<Policy>,
    private readonly altered: ReadonlyMap<RecordKey, AnyRecord>,
  ) {}

  static async of(view: PresentView, changed: readonly Fact[], policy: Policy | undefined): Promise<Worlds> {
    const current = await view.read((world) => world('policy'));
    const altered = new Map<RecordKey, AnyRecord>([['policy', policy ?? current]]);
    const changes = groupedByOwner(changed.filter(({ kind }) => KINDS_READ.includes(kind)));
    for (const owners of chunksOf(changes.keys())) {
      await view.pause();
      const stored = groupedByOwner(await view.facts.related('owner', owners, BEFORE_ALL));
      for (const owner of owners) {
        const facts = [stored, changes].flatMap((each) => each.get(owner) ?? []);
        altered.set(
          owner,
          buildRecord(owner, [...new Map(facts.map((fact) => [addressOf(fact), fact])).values()]),
        );
      }
    }
    return new Worlds(view, [current, policy ?? current], altered);
  }

  async read<Value>(compute: (worlds: Both<World>) => Value): Promise<Value> {
    return (await this.each([0], (both) => [compute(both)]))[0] as Value;
  }

  /** As `readEach`, over the two worlds. */
  each<Item, Value>(
    items: Iterable<Item>,
    compute: (worlds: Both<World>, item: Item) => readonly Value[],
  ): Promise<Value[]> {
    return readEach(this.view, items, (before, item) => {
      const after = ((key: RecordKey) => this.altered.get(key) ?? before(key)) as World;
      return compute([before, after], item);
    });
  }
}

export function refuseOver(limit: number, count: number, what: string): void {
  if (count > limit) throw new SaysoError('too_large', `the preview would go through over ${limit} ${what}`);
}

function groupedByOwner(facts: readonly Fact[]): Map<RecordKey, Fact[]> {
  const groups = new Map<RecordKey, Fact[]>(facts.map(({ owner }) => [owner, []]));
  for (const fact of facts) groups.get(fact.owner)?.push(fact);
  return groups;
}
