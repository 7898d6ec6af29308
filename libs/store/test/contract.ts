import { fork } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { type Fact, ownClaim, type RecordKey, SaysoError } from '#core';
import type { DeadLetter, Store, Transaction } from '#store';
import { describeAuditContract } from './audit-contract.js';
import { fixtures, headOf, type Place, suspendedAmong, suspending } from './helpers.js';
import { describeNamesContract } from './names-contract.js';

const LETTER: DeadLetter = {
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
const EVERY_LETTER = { after: '', limit: 100 };
const EVENT = { specversion: '1.0', type: 'run.stopped', data: { run: 'r' } } as const;

const link = (child: string, parent: string) => ownClaim(`resource:${child}`, 'parent', `resource:${parent}`);

async function seenAmong(store: Store, ...identities: string[]) {
  return [...(await store.write((transaction) => transaction.seenAmong(identities))).result];
}

/** What every engine promises. */
export function describeStoreContract(emptyPlace: () => Promise<Place>) {
  const { newPlace, open } = fixtures(emptyPlace);

  describe('revisions', () => {
    it('follow commit order across nodes, and each reaches the change log', async () => {
      const place = await newPlace();
      const stores = [await open(place), await open(place)] as const;
      const start = await headOf(stores[0]);
      const counter = ownClaim('run:counter', 'stop', null);
      const count = async (transaction: Transaction) => {
        await transaction.draft.loadSlots([counter]);
        const next = Number(transaction.draft.get(counter)?.value ?? 0) + 1;
        transaction.overwrite({ ...counter, value: String(next) });
        return next;
      };

      const writes: { result: number; revision: number }[] = [];
      const writer = async (store: Store, other: Store) => {
        for (let known = start, round = 0; round < 25; round++) {
          const write = await store.write(count);
          const { head, changes } = await other.newsSince(known);
          expect(changes.map(({ revision }) => revision)).toContain(write.revision);
          expect([...changes.map(({ previous }) => previous), head.token]).toEqual(
            [known, ...changes].map(({ token }) => token),
          );
          writes.push(write);
          known = head;
        }
      };
      await Promise.all([writer(stores[0], stores[1]), writer(stores[1], stores[0])]);

      expect(writes.sort((left, right) => left.result - right.result)).toEqual(
        Array.from({ length: 50 }, (_, index) => ({ result: index + 1, revision: index + 1 })),
      );
    });

    it('are not spent on a write that changes nothing', async () => {
      const store = await open();
      const { revision } = await store.write(suspending('ann'));
      expect(await store.write(async () => 'read')).toEqual({ result: 'read', revision });
    });

    it('are left out of the news once they would make it long to read', async () => {
      const store = await open();
      const start = await headOf(store);
      for (const wave of ['a', 'b']) {
        await store.write(async (transaction) => {
          for (let index = 0; index < 2500; index++)
            transaction.overwrite(ownClaim(`run:${`${wave}${index}`.padEnd(500, '.')}`, 'stop', ''));
        });
      }
      const { head, changes } = await store.newsSince(start);
      expect([head.revision, changes.map(({ revision }) => revision)]).toEqual([2, [1]]);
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

    it('leave no fact behind if the change log cannot be written', async () => {
      const place = await newPlace();
      const store = await open(place);
      await place.execute(`insert into changes values (1, 'taken', '', 0, '[]', '[]', null)`);
      await expect(store.write(suspending('ann'))).rejects.toMatchObject({ code: 'unavailable' });
      expect(await suspendedAmong(store, 'ann')).toEqual([]);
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
      await store.write(async (transaction) => links.forEach((claim) => transaction.overwrite(claim)));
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

  describe('opening', () => {
    it('is safe when several processes start on an empty store at once', async () => {
      const nodes = [1, 2, 3].map(() => fork(new URL('opener.js', import.meta.url), { execArgv: [] }));
      const replies = () => Promise.all(nodes.map(async (node) => (await once(node, 'message'))[0]));
      try {
        await replies();
        for (let round = 0; round < 5; round++) {
          const place = await newPlace();
          for (const node of nodes) node.send(place.location);
          const heads = await replies();
          expect(heads).toEqual(Array(3).fill(await headOf(await open(place))));
        }
      } finally {
        for (const node of nodes) node.kill();
      }
    });

    it('refuses a store that a newer version has migrated', async () => {
      const place = await newPlace();
      await open(place);
      await place.execute('insert into schema_versions select max(version) + 1 from schema_versions');
      await expect(open(place)).rejects.toThrow(/upgrade Sayso/);
    });
  });

  describe('retention', () => {
    const revisionsKept = async (store: Store) =>
      (await store.eventsAfter(0)).map(({ revision }) => revision);

    it('takes old changes and ids, and never a fact or a dead letter', async () => {
      const store = await open();
      const start = await headOf(store);
      await store.write(async (transaction) => {
        await suspending('ann')(transaction);
        transaction.remember('id');
        transaction.openDeadLetter(LETTER);
      });
      const [past, future] = [Date.now() - 60_000, Date.now() + 60_000];

      await store.prune({ changes: past, eventIds: past });
      expect([await revisionsKept(store), await seenAmong(store, 'id')]).toEqual([[1], ['id']]);
      await store.prune({ changes: future, eventIds: past });
      expect([await revisionsKept(store), await seenAmong(store, 'id')]).toEqual([[], ['id']]);
      await store.prune({ changes: future, eventIds: future });
      expect(await seenAmong(store, 'id')).toEqual([]);

      expect(await store.newsSince(start)).toMatchObject({ head: { revision: 1 }, changes: [] });
      expect(await suspendedAmong(store, 'ann')).toEqual(['ann']);
      expect(await store.deadLetters(EVERY_LETTER)).toHaveLength(1);
    });

    it("leaves no hole in the log when the writers' clocks disagreed", async () => {
      const place = await newPlace();
      const store = await open(place);
      for (const principal of ['a', 'b', 'c']) await store.write(suspending(principal));
      await place.execute('update changes set committed_at = 0 where revision = 2');
      await store.prune({ changes: 1, eventIds: 1 });
      expect(await revisionsKept(store)).toEqual([3]);
    });

    it('works in small steps, and says when there is more', async () => {
      const store = await open();
      await store.write(async (transaction) => {
        for (let id = 0; id < 3000; id++) transaction.remember(String(id));
      });
      const cutoffs = { changes: 0, eventIds: Date.now() + 60_000 };
      expect([await store.prune(cutoffs), await store.prune(cutoffs)]).toEqual([true, false]);
    });
  });

  describeAuditContract(emptyPlace);
  describeNamesContract(open);

  describe('dead letters', () => {
    it('keep the bytes of their record, whatever those are', async () => {
      const store = await open();
      await store.write(async (transaction) => transaction.openDeadLetter({ ...LETTER, reason: 'at \0' }));
      expect(await store.deadLetters(EVERY_LETTER)).toEqual([{ ...LETTER, reason: 'at \\0' }]);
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
