import { LRUCache } from 'lru-cache';
import { readerOver } from '#cache';
import {
  buildRecord,
  type Fact,
  type FactSource,
  groupBy,
  isRead,
  isSlotKey,
  isSubjectKey,
  LARGE,
  type Reader,
  type RecordKey,
  type ResourceKey,
  SELF,
  slotKey,
  slotOf,
  type SubjectKey,
  type View,
  type World,
} from '#core';
import type { FactVersion, Versions } from '../ports/past.js';
import type { ReadSession } from '../ports/sessions.js';
import { overdueFromNow } from '../runtime/overdue.js';

/** To compile one may take far longer than all the rest of an answer. */
const policies = new LRUCache<string, ReturnType<typeof buildRecord>>({ max: 4 });

/** The store as it stood at an earlier revision. */
export function pastViewOf({ past, facts }: ReadSession, revision: number, pause: View['pause']): View {
  const versions = past.versions(revision, revision);
  const read = readerOf((keys) => versionsOfRecords(versions, keys));
  const source: FactSource = {
    inSlots: (slots) => versions.inSlots(slots),
    related: async (relation, keys, since) =>
      (await versions.related(relation, keys)).filter(({ stamp }) => stamp >= since),
    lineage: (resources) => lineageIn(versions, resources),
    ties: async (subjects) =>
      (await versions.onNoResource(subjects)).filter(({ kind }) => kind === 'membership'),
    // Only writes use these.
    newestGrants: (...query) => facts.newestGrants(...query),
    children: (...query) => facts.children(...query),
    branchesAndALeaf: (...query) => facts.branchesAndALeaf(...query),
    known: (keys) => facts.known(keys),
    around: (keys) => facts.around(keys),
  };
  const view: View = {
    facts: source,
    index: past.indexSince(revision),
    pause,
    isOverdue: overdueFromNow(),
    narrowedTo: () => view,
    async read(compute) {
      await pause();
      return read(compute);
    },
  };
  return view;
}

/** The versions that each record is built from. */
export async function versionsOfRecords(
  versions: Versions,
  keys: readonly RecordKey[],
): Promise<Map<string, FactVersion[]>> {
  const ask = <Key, Value>(
    some: Key[],
    find: (some: Key[]) => Promise<Value[]>,
  ): Promise<Value[]> | Value[] => (some.length > 0 ? find(some) : []);
  const large = await ask(keys.filter(isSubjectKey), (some) => versions.largeAmong(some));
  const isLarge = new Set<RecordKey>(large);
  const whole = keys.filter((key) => !isSlotKey(key) && !isLarge.has(key));
  const owned = [
    ...(await ask(whole, (some) => versions.related('owner', some))),
    ...(await ask(large, (some) => versions.onNoResource(some))),
    ...large.map((owner) => ({ ...LARGE, owner, revision: 0, entry: 0, until: null }) as FactVersion),
  ];
  const inSlots = await ask(keys.filter(isSlotKey).map(slotOf), (some) => versions.inSlots(some));
  return new Map([
    ...groupBy(owned, ({ owner }) => owner),
    ...groupBy(inSlots, ({ owner, target }) => slotKey(owner as SubjectKey, target as ResourceKey)),
  ]);
}

/** `factsOf` gives all the facts of these records, always of the same moment. */
export function readerOf(
  factsOf: (keys: readonly RecordKey[]) => Promise<ReadonlyMap<string, readonly Fact[]>>,
): Reader['read'] {
  const read = readerOver(async (keys) => {
    const found = await factsOf(keys);
    return {
      revision: NaN,
      token: '',
      records: new Map(keys.map((key) => [key, found.get(key)?.filter(isRead) ?? []])),
    };
  });
  let document: Promise<readonly Fact[]> | undefined;
  return async (compute) => {
    const facts = await (document ??= factsOf(['policy']).then((found) => found.get('policy') ?? []));
    const json = facts[0]?.value ?? '';
    const policy = policies.get(json) ?? buildRecord('policy', facts);
    policies.set(json, policy);
    return read((world) => compute(((key: RecordKey) => (key === 'policy' ? policy : world(key))) as World));
  };
}

/** The own facts of the resources, and of all that any of the versions puts above them. */
export async function lineageIn(versions: Versions, resources: readonly ResourceKey[]): Promise<Fact[]> {
  const [found, levels] = [new Set(resources), [] as Fact[][]];
  for (let level = [...found]; level.length > 0;) {
    const facts = await versions.inSlots(level.map((owner) => ({ owner, target: SELF })));
    const parents = facts.flatMap(
      ({ kind, value }) => ((kind === 'parent' || kind === 'formerParent') && value) || [],
    );
    level = parents.filter((key) => !found.has(key) && found.add(key));
    levels.push(facts);
  }
  return levels.flat();
}
