import { compareBytewise } from '#api';
import {
  addressOf,
  BLOCKED,
  type Change,
  endsSubtree,
  type Fact,
  type FactInContext,
  type FactIndex,
  type FactKind,
  SYNCED_KINDS,
  hasPast,
  isGroupKey,
  isSpent,
  type Loaded,
  type RecordKey,
} from '#core';
import {
  type Commit,
  type DeadLetter,
  type Entry,
  erasedFrom,
  type Erasers,
  type Head,
  type Lineage,
  type Past,
  type Stretch,
  type WriteSession,
} from '#engine';
import { touchedWithout, versionWithout } from '../erasure.js';
import { MemoryIndex } from './fact-index.js';
import { MemoryFacts } from './facts.js';
import { type Logged, MemoryPast } from './past.js';

/** All that a memory store holds at one moment. A commit makes another, and changes none. */
export interface State {
  readonly head: Head;
  readonly facts: MemoryFacts;
  readonly changes: readonly (Change & { readonly at: number; readonly events: string })[];
  readonly log: readonly [Logged, ...Logged[]];
  /** When each identity was remembered. */
  readonly seen: ReadonlyMap<string, number>;
  readonly deadLetters: ReadonlyMap<string, DeadLetter>;
}

const byAddress = (left: Fact, right: Fact): number => compareBytewise(addressOf(left), addressOf(right));

const byEraFirst = (left: Fact, right: Fact): number =>
  left.era - right.era ||
  Number(endsSubtree(left)) - Number(endsSubtree(right)) ||
  compareBytewise(left.owner, right.owner) ||
  left.stamp - right.stamp;

/** Nothing can restore a store in memory, so it never loses a commit. */
const UNBROKEN: Lineage = {
  missingAmong: async () => [],
  unrecoveredAmong: async () => [],
  noteLost: async () => undefined,
  moveHome: async () => undefined,
};

export class MemorySession implements WriteSession {
  readonly head: Head;
  readonly facts: MemoryFacts;
  readonly index: FactIndex;
  readonly past: Past;
  readonly lineage = UNBROKEN;
  /** What `save` was given, for the store to apply once the session has ended well. */
  commit: Commit | undefined;

  constructor(private readonly state: State) {
    ({ head: this.head, facts: this.facts } = state);
    this.index = new MemoryIndex(state.facts);
    this.past = new MemoryPast(state.log);
  }

  readonly load = async (keys: readonly RecordKey[]): Promise<Loaded> => {
    const records = Array.from(
      this.facts.withAncestors(keys, ['parent']),
      (key) => [key, this.facts.ofRecord(key)] as const,
    );
    return { revision: this.head.revision, token: this.head.token, records: new Map(records) };
  };

  async stretchOf(source: string): Promise<Stretch> {
    const held = this.facts.all.filter(
      (fact) => fact.source === source && SYNCED_KINDS.includes(fact.kind) && fact.value !== null,
    );
    return { addresses: held.sort(byAddress), last: undefined };
  }

  async *factsOfKinds(kinds: readonly FactKind[], byEra: boolean): AsyncGenerator<FactInContext> {
    const facts = this.facts.all.filter(({ kind }) => kinds.includes(kind)).sort(byAddress);
    for (const fact of byEra ? facts.sort(byEraFirst) : facts) {
      const type = this.facts.own(fact.owner, 'type');
      yield { ...fact, ownerType: type?.value ?? null, ownerTypeStamp: type?.stamp ?? null };
    }
  }

  async seenAmong(identities: readonly string[]): Promise<string[]> {
    return identities.filter((identity) => this.state.seen.has(identity));
  }

  async deadLetter(id: string): Promise<DeadLetter | undefined> {
    return this.state.deadLetters.get(id);
  }

  async hasBlockedGroup(): Promise<boolean> {
    return this.facts.all.some(
      ({ owner, kind, value }) => isGroupKey(owner) && kind === 'block' && value === BLOCKED,
    );
  }

  async save(commit: Commit): Promise<void> {
    this.commit = commit;
  }
}

export function stateAfter(state: State, { at, facts, identities, deadLetters, change }: Commit): State {
  const letters = new Map(state.deadLetters);
  for (const { id, letter } of deadLetters) {
    if (letter) letters.set(id, letter);
    else letters.delete(id);
  }
  const head = change?.head ?? state.head;
  const link = { revision: head.revision, token: head.token, previous: state.head.token, at };
  const time = Math.max(at, state.log.at(-1)?.time ?? at);
  return {
    head,
    facts: state.facts.with(facts.map(({ fact }) => fact)),
    log: change
      ? [
          ...state.log,
          {
            revision: head.revision,
            entry: 0,
            time,
            entries: change.entries,
            facts: facts.filter(({ fact }) => hasPast(fact)),
          },
        ]
      : state.log,
    changes: change
      ? [...state.changes, { ...link, touched: change.touched, events: change.events }]
      : state.changes,
    seen: new Map([...state.seen, ...identities.map((identity) => [identity, at] as const)]),
    deadLetters: letters,
  };
}

export function stateWithout(state: State, erasers: Erasers): State {
  const happenings = (all: readonly Entry[], revision: number): Entry[] =>
    all.map((entry) => erasedFrom(entry, revision, erasers, (each, eraser) => eraser.happening(each)));
  const log = state.log.map(({ entries, facts, ...commit }) => ({
    ...commit,
    entries: happenings(entries, commit.revision),
    // What emptied one of the id's addresses now has the address of the pseudonym's fact, and has to come first.
    facts: facts
      .map((written) => ({
        ...written,
        fact: versionWithout({ ...written.fact, revision: commit.revision }, erasers),
      }))
      .sort((left, right) => Number(isSpent(right.fact)) - Number(isSpent(left.fact))),
  }));
  const changes = state.changes.map(({ touched, events, ...change }) => ({
    ...change,
    touched: touchedWithout(touched, change.revision, erasers),
    events: JSON.stringify(happenings(JSON.parse(events) as Entry[], change.revision)),
  }));
  const seen = Array.from(
    state.seen,
    ([identity, at]) => [erasers.reduce((each, eraser) => eraser.identity(each), identity), at] as const,
  );
  return { ...state, log: log as unknown as State['log'], changes, seen: new Map(seen) };
}
