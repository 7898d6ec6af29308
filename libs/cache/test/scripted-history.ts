import { randomUUID } from 'node:crypto';
import type { FactCache } from '#cache';
import {
  type BareFact,
  type Change,
  type FeedState,
  type RecordSource,
  type LoadRecords,
  NO_FEED,
  type RecordKey,
  resourceKey,
  type Version,
} from '#core';

interface State extends Change {
  readonly values: ReadonlyMap<RecordKey, number>;
  readonly feed: FeedState;
}

type Call = 'load' | 'newsSince';
type Moment = 'before' | 'after';

/** Each record here is one number, carried as the stamp of a fact. */
const asFacts = (stamp?: number): BareFact[] =>
  stamp === undefined ? [] : [{ target: '', kind: 'grantCutoff', qualifier: '', value: '', stamp, era: 0 }];

export const ABSENT = -1;

/** The named numbers, as the cache has them now. */
export async function read(cache: FactCache, ...names: string[]) {
  return cache.read((world) => names.map((name) => world(resourceKey(name)).grantsEndedAt));
}

/** The same behind the barrier, as a check reads. */
export async function readFresh(cache: FactCache, ...names: string[]) {
  await cache.catchUp();
  return read(cache, ...names);
}

/** A store in which a test decides what happens in the middle of each call. */
export class ScriptedHistory implements RecordSource {
  /** The keys of each load so far, outside snapshots. */
  readonly loads: RecordKey[][] = [];
  private readonly states: State[] = [
    { revision: 0, token: randomUUID(), previous: '', touched: [], values: new Map(), feed: NO_FEED },
  ];
  private readonly interruptions: { point: string; action: () => unknown }[] = [];
  private prunedUpTo = 0;

  private get head() {
    return this.states.at(-1)!;
  }

  commit(numbers: Record<string, number>, feed = this.head.feed) {
    const entries = Object.entries(numbers).map(([name, value]) => [resourceKey(name), value] as const);
    this.states.push({
      revision: this.head.revision + 1,
      token: randomUUID(),
      previous: this.head.token,
      touched: entries.map(([key]) => key),
      values: new Map([...this.head.values, ...entries]),
      feed,
    });
  }

  pruneLog() {
    this.prunedUpTo = this.head.revision;
  }

  restoreTo(revision: number) {
    this.states.length = revision + 1;
  }

  /** Runs `action` within the next such call, before or after the call has looked at the state. */
  interrupt(call: Call, moment: Moment, action: () => unknown) {
    this.interruptions.push({ point: `${call} ${moment}`, action });
  }

  newsSince(known: Version | undefined) {
    return this.interruptibly('newsSince', () => {
      const { revision, token, feed } = this.head;
      const changes = known ? this.log.filter((change) => change.revision > known.revision) : [];
      return { head: { revision, token }, changes, feed: token === known?.token ? undefined : feed };
    });
  }

  async changesUpTo(revision: number) {
    return this.log.filter((change) => change.revision <= revision);
  }

  load(keys: readonly RecordKey[]) {
    this.loads.push([...keys]);
    return this.interruptibly('load', () => recordsIn(this.head, keys));
  }

  inOneSnapshot<Result>(work: (load: LoadRecords) => Promise<Result>) {
    const state = this.head;
    return work(async (keys) => recordsIn(state, keys));
  }

  private get log() {
    return this.states.slice(this.prunedUpTo + 1);
  }

  private async interruptibly<Result>(call: Call, look: () => Result) {
    const pass = async (moment: Moment) => {
      const index = this.interruptions.findIndex(({ point }) => point === `${call} ${moment}`);
      if (index >= 0) await this.interruptions.splice(index, 1)[0]?.action();
    };
    await pass('before');
    const result = look();
    await pass('after');
    return result;
  }
}

function recordsIn({ revision, token, values }: State, keys: readonly RecordKey[]) {
  return { revision, token, records: new Map(keys.map((key) => [key, asFacts(values.get(key))])) };
}
