import { BEFORE_ALL, chunksOf, SaysoError } from '#api';
import { addressOf, type Fact, SELF, type Slot } from '../facts/fact.js';
import {
  isResourceKey,
  isSlotKey,
  isSubjectKey,
  type RecordKey,
  type ResourceKey,
  slotKey,
  slotOf,
  type SubjectKey,
} from '../facts/keys.js';
import { resourcesHeldBy } from '../lists/held.js';
import type { Policy } from '../policy.js';
import { type BareFact, KINDS_READ, LARGE } from '../read/bare-fact.js';
import { type Held, HeldTogether } from '../read/held.js';
import { type AnyRecord, buildRecord, heldOn, type World } from '../read/records.js';
import type { SubjectRecord } from '../read/subject-record.js';
import { groupBy, readEach, type PresentView } from '../view.js';
import type { FactSource } from '../write/draft.js';

/** Something as it is, and as it would be. */
export type Both<Value> = readonly [before: Value, after: Value];

export function onBoth<From, To>(
  [before, after]: Both<From>,
  convert: (value: From, side: 0 | 1) => To,
): Both<To> {
  return [convert(before, 0), convert(after, 1)];
}

/** A subject with all that it holds, even if it is large. */
export type WholeSubject = SubjectRecord & { readonly held: Held };

/** The store as it is, and with some changes laid over it. */
export class Worlds {
  private readonly wholes = new Map<SubjectKey, Both<WholeSubject>>();

  private constructor(
    readonly view: PresentView,
    readonly policies: Both<Policy>,
    private readonly altered: ReadonlyMap<RecordKey, AnyRecord>,
  ) {}

  static async of(view: PresentView, changed: readonly Fact[], policy: Policy | undefined): Promise<Worlds> {
    const current = await view.read((world) => world('policy'));
    const altered = new Map<RecordKey, AnyRecord>([['policy', policy ?? current]]);
    const read = changed.filter(({ kind }) => KINDS_READ.includes(kind));
    const subjects = new Set(read.map(({ owner }) => owner).filter(isSubjectKey));
    const large = new Set<RecordKey>(
      await readEach(view, subjects, (world, key) => (world(key).held ? [] : [key])),
    );
    const recordOf = ({ owner, target }: Fact): RecordKey =>
      large.has(owner) && isResourceKey(target) ? slotKey(owner as SubjectKey, target) : owner;
    const changes = groupBy(read, recordOf);
    for (const keys of chunksOf(changes.keys() as Iterable<RecordKey>)) {
      await view.pause();
      const stored = groupBy(await factsOf(view.facts, keys, large), recordOf);
      for (const key of keys) {
        const facts = [stored, changes].flatMap((each) => each.get(key) ?? []);
        const latest: BareFact[] = [...new Map(facts.map((fact) => [addressOf(fact), fact])).values()];
        altered.set(key, buildRecord(key, large.has(key) ? [...latest, LARGE] : latest));
      }
    }
    return new Worlds(view, [current, policy ?? current], altered);
  }

  async read<Value>(compute: (worlds: Both<World>) => Value): Promise<Value> {
    return (await this.each([0], (both) => [compute(both)]))[0] as Value;
  }

  /** `subjects` are of that side. */
  async whole(subjects: readonly SubjectRecord[], side: 0 | 1): Promise<WholeSubject[]> {
    const wholes: WholeSubject[] = [];
    for (const subject of subjects)
      wholes.push(subject.held ? (subject as WholeSubject) : (await this.loadWhole(subject.key))[side]);
    return wholes;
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

  private async loadWhole(key: SubjectKey): Promise<Both<WholeSubject>> {
    const known = this.wholes.get(key);
    if (known) return known;
    const held = [new HeldTogether(), new HeldTogether()] as const;
    const add = async (resources: readonly ResourceKey[]): Promise<void> => {
      const parts = await this.each(resources, (both, on) => [
        onBoth(both, (world) => heldOn(world, world(key), on)),
      ]);
      onBoth(held, (whole, side) => whole.add(parts.map((part) => part[side])));
    };
    for await (const resources of resourcesHeldBy(this.view, key)) await add(resources);
    const slots = [...this.altered.keys()].filter(isSlotKey).map(slotOf);
    await add(slots.flatMap(({ owner, target }) => (owner === key && target) || []));
    const whole = await this.read((both) =>
      onBoth(both, (world, side) => ({ ...world(key), held: held[side] })),
    );
    this.wholes.set(key, whole);
    return whole;
  }
}

export function refuseOver(limit: number, count: number, what: string): void {
  if (count > limit) throw new SaysoError('too_large', `the preview would go through over ${limit} ${what}`);
}

/** Of a large subject, only its own facts and memberships. */
async function factsOf(
  source: FactSource,
  keys: readonly RecordKey[],
  large: ReadonlySet<RecordKey>,
): Promise<Fact[]> {
  const whole = keys.filter((key) => !isSlotKey(key) && !large.has(key));
  const subjects = keys.filter(isSubjectKey).filter((key) => large.has(key));
  const slots = [
    ...keys.filter(isSlotKey).map(slotOf),
    ...subjects.map((owner): Slot => ({ owner, target: SELF })),
    ...(subjects.length > 0 ? await source.ties(subjects) : []),
  ];
  return [
    ...(await source.related('owner', whole, BEFORE_ALL)),
    ...(slots.length > 0 ? await source.inSlots(slots) : []),
  ];
}
