import {
  addressOf,
  FEW_HOLDINGS,
  isResourceKey,
  isSpent,
  keyOf,
  type ListIndex,
  type RecordKey,
} from '#core';
import type { Commit, FactVersion, Moment, Part, Past, Position, Versions } from '#engine';
import { MemoryIndex } from './fact-index.js';
import { MemoryFacts } from './facts.js';

const PARTS_AT_A_TIME = 1000;

/** A revision whole, with the facts that it wrote. */
export interface Logged extends Part {
  readonly facts: Commit['facts'];
}

/** It works everything out from the log of commits, so it is for small worlds. */
export class MemoryPast implements Past {
  private derived: FactVersion[] | undefined;

  /** The first of `log` has every fact of its revision. */
  constructor(private readonly log: readonly [Logged, ...Logged[]]) {}

  async earliest(): Promise<Position & Moment> {
    const { revision, entry, time } = this.log[0];
    return { revision, entry, time };
  }

  async commitAt(field: keyof Moment, value: number): Promise<Moment | undefined> {
    const commit = this.log.findLast((each) => each[field] <= value);
    return commit && { revision: commit.revision, time: commit.time };
  }

  versions(from: number, to: number): Versions {
    const versions = this.between(from, to);
    return {
      related: async (relation, keys) => {
        const wanted = new Set<string | null>(keys);
        return versions.filter((version) => wanted.has(keyOf(relation, version)));
      },
      largeAmong: async (subjects) =>
        subjects.filter(
          (key) =>
            versions.filter(({ owner, target }) => owner === key && isResourceKey(target)).length >
            FEW_HOLDINGS,
        ),
      onNoResource: async (subjects) => {
        const wanted = new Set<RecordKey>(subjects);
        return versions.filter(({ owner, target }) => wanted.has(owner) && !isResourceKey(target));
      },
      inSlots: async (slots) => {
        const wanted = new Set(slots.map(({ owner, target }) => `${owner}\n${target}`));
        return versions.filter(({ owner, target }) => wanted.has(`${owner}\n${target}`));
      },
    };
  }

  /** Only of that very revision. It is enough, as `revisionsAbout` needs no keys. */
  indexSince(revision: number): ListIndex {
    return new MemoryIndex(new MemoryFacts().with(this.between(revision, revision)));
  }

  async revisionsAbout(_: readonly RecordKey[], last: number, limit: number): Promise<number[]> {
    return this.log
      .flatMap(({ revision }) => (revision <= last ? revision : []))
      .reverse()
      .slice(0, limit);
  }

  async partsBefore({ revision, entry }: Position, among?: readonly number[]): Promise<Part[]> {
    const isBefore = (part: Part): boolean =>
      part.revision < revision || (part.revision === revision && part.entry < entry);
    return this.log.filter((part) => isBefore(part) && among?.includes(part.revision) !== false).reverse();
  }

  async partsFrom({ revision }: Position): Promise<{ parts: Part[]; more: boolean }> {
    const first = this.log.findLastIndex((part) => part.revision <= revision);
    const parts = this.log.slice(first, first + PARTS_AT_A_TIME);
    return { parts, more: parts.at(-1) !== this.log.at(-1) };
  }

  /** The log without what came before `cutoff`. */
  pruned(cutoff: number): [Logged, ...Logged[]] {
    const index = this.log.findLastIndex(({ time }) => time < cutoff);
    const base = this.log[index];
    if (!base) return [...this.log];
    const facts = this.between(base.revision, base.revision).map((fact) => ({
      fact,
      entry: 0,
      mayReplace: false,
    }));
    return [
      { ...base, entry: base.entry + base.entries.length, entries: [], facts },
      ...this.log.slice(index + 1),
    ];
  }

  private between(from: number, to: number): FactVersion[] {
    return (this.derived ??= versionsIn(this.log)).filter(
      ({ revision, until }) => revision <= to && (until === null || until > from),
    );
  }
}

function versionsIn(log: readonly Logged[]): FactVersion[] {
  const [former, latest] = [[] as FactVersion[], new Map<string, FactVersion>()];
  for (const { revision, facts } of log) {
    for (const { fact, entry } of facts) {
      const replaced = latest.get(addressOf(fact));
      if (replaced) former.push({ ...replaced, until: revision });
      if (isSpent(fact)) latest.delete(addressOf(fact));
      else latest.set(addressOf(fact), { ...fact, revision, entry, until: null });
    }
  }
  return [...former, ...latest.values()];
}
