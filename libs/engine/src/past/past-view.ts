import { LRUCache } from 'lru-cache';
import { readerOver } from '#cache';
import {
  buildRecord,
  type Fact,
  type FactSource,
  groupBy,
  isRead,
  type Reader,
  type RecordKey,
  type ResourceKey,
  SELF,
  type View,
  type World,
} from '#core';
import type { ReadSession } from '../ports/sessions.js';
import type { Versions } from '../ports/past.js';

/** To compile one may take far longer than all the rest of an answer. */
const policies = new LRUCache<string, ReturnType<typeof buildRecord>>({ max: 4 });

/** The store as it stood at an earlier revision. */
export function pastViewOf({ past, facts }: ReadSession, revision: number, pause: View['pause']): View {
  const versions = past.versions(revision, revision);
  const read = readerOf((keys) => versions.related('owner', keys));
  const source: FactSource = {
    inSlots: (slots) => versions.inSlots(slots),
    related: async (relation, keys, since) =>
      (await versions.related(relation, keys)).filter(({ stamp }) => stamp >= since),
    lineage: (resources) => lineageIn(versions, resources),
    // These two only find the names that a typo may have meant.
    known: (keys) => facts.known(keys),
    around: (keys) => facts.around(keys),
  };
  const view: View = {
    facts: source,
    index: past.indexSince(revision),
    pause,
    narrowedTo: () => view,
    async read(compute) {
      await pause();
      return read(compute);
    },
  };
  return view;
}

/** `factsOf` gives all the facts of these owners, always of the same moment. */
export function readerOf(factsOf: (keys: readonly RecordKey[]) => Promise<readonly Fact[]>): Reader['read'] {
  const read = readerOver(async (keys) => {
    const found = groupBy((await factsOf(keys)).filter(isRead), ({ owner }) => owner);
    return { revision: NaN, token: '', records: new Map(keys.map((key) => [key, found.get(key) ?? []])) };
  });
  let document: Promise<readonly Fact[]> | undefined;
  return async (compute) => {
    const facts = await (document ??= factsOf(['policy']));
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
