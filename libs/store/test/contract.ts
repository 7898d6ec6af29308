import { describe, expect, it } from '@jest/globals';
import { SaysoError } from '#api';
import { type Fact, ownUpdate, type RecordKey } from '#core';
import type { DeadLetter, Store, Transaction } from '#engine';
import { describeAuditContract } from './audit-contract.js';
import { fixtures, headOf, type Place, suspendedAmong, suspending } from './helpers.js';
import { describeNamesContract } from './names-contract.js';

export const LETTER: DeadLetter = {
  id: 'dl_1',
  refusedAt: 1_700_000_000_000,
  reason: 'not JSON',
  holds: [],
  record: {
    topic: 'events',
    partition: 2,
    offset: 2 ** 40,
    timestamp: 1_600_000_000_000,
    key: null,
    value: Buffer.from([0, 255, 195, 40]),
    headers: { empty: Buffer.alloc(0), absent: null },
  },
};
export const EVERY_LETTER = { after: '', limit: 100 };
const EVENT = { specversion: '1.0', type: 'run.stopped', data: { run: 'r' } } as const;

const link = (child: string, parent: string) =>
  ownUpdate(`resource:${child}`, 'parent', `resource:${parent}`);

async function seenAmong(store: Store, ...identities: string[]) {
  return [...(await store.write((transaction) => transaction.seenAmong(identities))).result];
}

export const revisionsKept = async (store: Store) =>
  (await store.eventsAfter(0)).map(({ revision }) => revision);

/** What every store promises. */
export function describeStoreContract(emptyPlace: () => Promise<Place>) {
  const { open } = fixtures(emptyPlace);

  describe('revisions', () => {
    it('are not spent on a write that changes nothing', async () => {
      const store = await open();
      const { revision } = await store.write(suspending('ann'));
      expect(await store.write(async () => 'read')).toEqual({ result: 'read', revision });
    });

    it("carry the records that they touched, their events, and the feed's progress", async () => {
      const store = await open();
      const start = await headOf(store);
      const feed = { topics: [{ topic: 't', bulk: false, partitions: [] }], openDeadLetters: 0 };
      await store.write(async (transaction) => {
        await suspending('ann')(transaction);
        transaction.announce(EVENT);
        transaction.feed = feed;
      });
      const news = await store.newsSince(start);
      expect(news).toMatchObject({ changes: [{ revision: 1, touched: ['principal:ann'] }], feed });
      expect(await store.changesUpTo(1)).toEqual(news.changes);
      expect(await store.eventsAfter(0)).toMatchObject([{ revision: 1, events: [EVENT] }]);
      expect(await store.newsSince(news.head)).toEqual({ head: news.head, changes: [], feed: undefined });
    });
  });

  describe('jobs that share a commit', () => {
    const doingEverything = (name: string, failure?: Error) => async (transaction: Transaction) => {
      await suspending(name)(transaction);
      transaction.remember(name);
      transaction.announce({ ...EVENT, id: name });
      transaction.openDeadLetter({ ...LETTER, id: name });
      if (failure) throw failure;
    };
    const writeAll = (store: Store, failure: Error) =>
      Promise.allSettled(
        ['a', 'b', 'c'].map((name) => store.write(doingEverything(name, name === 'b' ? failure : undefined))),
      );

    it('are each all or nothing: one that is refused leaves no trace, and harms no other', async () => {
      const store = await open();
      expect(await writeAll(store, new SaysoError('unknown_role', 'refused'))).toMatchObject([
        { value: { revision: 1 } },
        { reason: { code: 'unknown_role' } },
        { value: { revision: 1 } },
      ]);
      expect(await suspendedAmong(store, 'a', 'b', 'c')).toEqual(['a', 'c']);
      expect((await seenAmong(store, 'a', 'b', 'c')).sort()).toEqual(['a', 'c']);
      expect(await store.eventsAfter(0)).toMatchObject([{ events: [{ id: 'a' }, { id: 'c' }] }]);
      expect(await store.deadLetters(EVERY_LETTER)).toMatchObject([{ id: 'a' }, { id: 'c' }]);
      expect((await store.newsSince(undefined)).feed?.openDeadLetters).toBe(2);
    });

    it('all fail as unavailable if one breaks, and the next write goes through', async () => {
      const store = await open();
      const outcomes = await writeAll(store, new TypeError('broken'));
      expect(outcomes).toMatchObject(Array(3).fill({ reason: { code: 'unavailable' } }));
      expect(await store.write(suspending('d'))).toMatchObject({ revision: 1 });
      expect(await suspendedAmong(store, 'a', 'b', 'c', 'd')).toEqual(['d']);
    });

    it('see the ids that those before them remembered', async () => {
      const store = await open();
      const [, seen] = await Promise.all([
        store.write(async (one) => one.remember('a')),
        seenAmong(store, 'a', 'b'),
      ]);
      expect(seen).toEqual(['a']);
    });

    it('are shed when too many wait, not queued without bound', async () => {
      const store = await open();
      const outcomes = await Promise.allSettled(
        Array.from({ length: 2001 }, () => store.write(async () => 0)),
      );
      expect(outcomes.slice(-2)).toMatchObject([{ status: 'fulfilled' }, { reason: { code: 'overloaded' } }]);
    });
  });

  describe('facts', () => {
    it('come back exactly as they were put, with the longest and oddest ids', async () => {
      const store = await open();
      const longest = String.fromCodePoint(...Array.from({ length: 128 }, (_, n) => 0x10000 + n * 7919));
      const facts = [longest, 'NULL', '007', `'"\\{a,b} %_`].map((id): Fact => ({
        ...{ owner: `principal:${id}`, target: `resource:${id}`, kind: 'grant', qualifier: id, value: id },
        ...{ stamp: Number.MAX_SAFE_INTEGER, era: 3, raisedIn: 'roles/0', source: id, eventId: null },
        notes: { copied: `import:${id}`, earlier: [Number.MAX_SAFE_INTEGER - 1] },
      }));
      await store.write(async ({ draft }) => facts.forEach((fact) => draft.put(fact)));
      const { result } = await store.write(async ({ draft }) => {
        await draft.loadSlots(facts);
        return facts.map((fact) => draft.get(fact));
      });
      expect(result).toEqual(facts);
    });

    it('load as records, with those above them even round a cycle, and empty where there are none', async () => {
      const store = await open();
      const links = [link('doc', 'a'), link('a', 'b'), link('b', 'a'), link('other', 'a')];
      await store.write(async (transaction) => {
        await transaction.draft.loadSlots(links);
        links.forEach((update) => transaction.overwrite(update));
      });
      const { records, ...version } = await store.load(['resource:doc', 'principal:nobody']);
      const sizes = Object.fromEntries([...records].map(([key, facts]) => [key, facts.length]));
      expect(sizes).toEqual({ 'resource:doc': 1, 'resource:a': 1, 'resource:b': 1, 'principal:nobody': 0 });
      expect(version).toEqual(await headOf(store));
    });

    it('stand still within a snapshot, while writes go on', async () => {
      const store = await open();
      const keys: RecordKey[] = ['principal:ann'];
      const [before, after] = await store.inOneSnapshot(async (load) => {
        const first = await load(keys);
        await store.write(suspending('ann'));
        return [first, await load(keys)];
      });
      expect(after).toEqual(before);
      expect(await suspendedAmong(store, 'ann')).toEqual(['ann']);
    });

    it('are exported as they stood when the export began', async () => {
      const store = await open();
      await store.write(suspending('ann'));
      const exported: unknown[] = [];
      await store.export(async (events) => {
        for await (const { data } of events) {
          if (exported.push(data) === 1) await store.write(suspending('bob'));
        }
      });
      expect(exported).toEqual([{ roles: {} }, { principal: 'ann' }]);
    });
  });

  describe('retention', () => {
    it('takes old changes and ids, and never a fact or a dead letter', async () => {
      const store = await open();
      const start = await headOf(store);
      await store.write(async (transaction) => {
        await suspending('ann')(transaction);
        transaction.remember('id');
        transaction.openDeadLetter(LETTER);
      });
      const [past, future] = [Date.now() - 60_000, Date.now() + 60_000];

      await store.prune({ changes: past, eventIds: past, history: 0 });
      expect([await revisionsKept(store), await seenAmong(store, 'id')]).toEqual([[1], ['id']]);
      await store.prune({ changes: future, eventIds: past, history: 0 });
      expect([await revisionsKept(store), await seenAmong(store, 'id')]).toEqual([[], ['id']]);
      await store.prune({ changes: future, eventIds: future, history: 0 });
      expect(await seenAmong(store, 'id')).toEqual([]);

      expect(await store.newsSince(start)).toMatchObject({ head: { revision: 1 }, changes: [] });
      expect(await suspendedAmong(store, 'ann')).toEqual(['ann']);
      expect(await store.deadLetters(EVERY_LETTER)).toHaveLength(1);
    });
  });

  describeAuditContract(emptyPlace);
  describeNamesContract(open);

  describe('dead letters', () => {
    it('keep the bytes of their record, whatever those are', async () => {
      const store = await open();
      await store.write(async (transaction) => transaction.openDeadLetter(LETTER));
      expect(await store.deadLetters(EVERY_LETTER)).toEqual([LETTER]);
    });

    it('are listed in pages by id, and counted until they are closed', async () => {
      const store = await open();
      await store.write(async (transaction) => {
        for (const id of ['d', 'b', 'a', 'c']) transaction.openDeadLetter({ ...LETTER, id });
      });
      const { result: afterClosing } = await store.write(async (transaction) => {
        transaction.closeDeadLetter((await transaction.deadLetter('b'))!);
        return transaction.deadLetter('b');
      });
      expect(afterClosing).toBeUndefined();
      expect(await store.deadLetters({ after: 'a', limit: 1 })).toMatchObject([{ id: 'c' }]);
      expect((await store.newsSince(undefined)).feed?.openDeadLetters).toBe(3);
    });
  });
}
