import { describe, expect, it } from '@jest/globals';
import { stampOf } from '#api';
import { type Fact, ownUpdate, parseEvents, principalKey, SELF, type Update } from '#core';
import { type Job, type Store, type Transaction, UNDER_LOCK, type WriteOptions } from '#engine';
import { fixtures, headOf, type Place, suspendedAmong, suspending } from './helpers.js';

export const LARGE = { isRepeatable: true };

/** As many events as make a write a large one. Its job need not apply them. */
export const MANY = parseEvents(
  Array(UNDER_LOCK.events + 1).fill({ type: 'run.stopped', data: { run: 'r' } }),
  stampOf(Date.now()),
);

export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

const membership = (principal: string, group: string) =>
  ({
    owner: `principal:${principal}`,
    target: `group:${group}`,
    kind: 'membership',
    qualifier: '',
    value: '',
  }) as Update;

/** Runs a large write, and `meanwhile` each time that it has read and not yet committed, `times` at most. */
async function overtaken<Result>(store: Store, job: Job<Result>, meanwhile: Job<unknown>, times = 1) {
  let runs = 0;
  const committed = await store.write(
    async (transaction) => {
      const result = await job(transaction);
      if (runs++ < times) await store.write(meanwhile);
      return result;
    },
    MANY,
    LARGE,
  );
  return { ...committed, runs };
}

/** Who goes first, and what becomes of a write that is too large for the lock. */
export function describeWriteQueue(emptyPlace: () => Promise<Place>) {
  const { open } = fixtures(emptyPlace);

  /** Submits the writes while another holds the lock, and gives the revision of each. */
  async function revisionsOf(store: Store, writes: WriteOptions[]) {
    const [begun, held] = [gate(), gate()];
    const holding = store.write(() => (begun.open(), held.opened));
    await begun.opened;
    const all = writes.map((options, index) =>
      store.write(suspending(`p${index}`), [], options).then(
        ({ revision }) => revision,
        ({ code }) => code,
      ),
    );
    held.open();
    await holding;
    return Promise.all(all);
  }

  describe('the write queue', () => {
    const grants = (count: number, party: string) => Array(count).fill({ onlyGives: true, party });

    it('takes a removal first, although it is full of grants', async () => {
      const revisions = await revisionsOf(await open(), [...grants(2001, 'a'), { party: 'a' }]);
      expect(revisions.slice(-3)).toEqual([21, 'overloaded', 1]);
    });

    it('gives a quiet key its turn at once', async () => {
      const revisions = await revisionsOf(await open(), [...grants(300, 'busy'), ...grants(1, 'quiet')]);
      expect(revisions.slice(-2)).toEqual([4, 1]);
    });

    it('gives it too when the writes before it are so heavy that each takes a commit', async () => {
      const store = await open();
      const heavy = async (transaction: Transaction) => {
        await suspending('ann')(transaction);
        transaction.countWork(UNDER_LOCK.work);
      };
      const writes = ['busy', 'busy', 'busy', 'quiet'].map((party) => store.write(heavy, [], { party }));
      expect((await Promise.all(writes)).map(({ revision }) => revision)).toEqual([1, 3, 4, 2]);
    });

    it('does not keep a grant waiting for good behind removals', async () => {
      const revisions = await revisionsOf(await open(), [...Array(500).fill({}), ...grants(1, 'a')]);
      expect(revisions.at(-1)).toBe(2);
    });
  });

  describe('a large write', () => {
    const ann = { owner: principalKey('ann'), target: SELF } as const;
    const counting =
      (read: (draft: Transaction['draft']) => Promise<Fact[]>) => async (transaction: Transaction) => {
        await suspending('large')(transaction);
        return (await read(transaction.draft)).length;
      };
    const ofAnn = counting(async (draft) => (await draft.loadSlots([ann]), draft.allInSlot(ann)));
    const putting = (update: Update) => async (transaction: Transaction) => {
      await transaction.draft.loadSlots([update]);
      transaction.overwrite(update);
    };

    it('lets others commit meanwhile, and leaves no revision out of the log', async () => {
      const store = await open();
      const start = await headOf(store);
      const { revision, runs } = await overtaken(store, ofAnn, suspending('bob'));
      const { head, changes } = await store.newsSince(start);
      expect([runs, head.revision]).toEqual([1, revision]);
      expect(changes.map((change) => change.revision)).toEqual(
        Array.from({ length: revision }, (_, at) => at + 1),
      );
      expect([...changes.map(({ previous }) => previous), head.token]).toEqual(
        [start, ...changes].map(({ token }) => token),
      );
      expect(changes.flatMap(({ touched }) => touched)).toEqual(['principal:bob', 'principal:large']);
      expect(await suspendedAmong(store, 'bob', 'large')).toEqual(['bob', 'large']);
    });

    it.each<[string, Job<number>, Update]>([
      ['a slot', ofAnn, ownUpdate(ann.owner, 'suspension', 'suspended')],
      ['an owner', counting((draft) => draft.related('owner', [ann.owner])), membership('ann', 'g')],
      ['a target', counting((draft) => draft.related('target', ['group:g'])), membership('ann', 'g')],
      [
        'a lineage',
        counting(
          async (draft) => (await draft.loadLineages(['resource:a']), draft.allOwn('resource:a', 'parent')),
        ),
        ownUpdate('resource:a', 'parent', 'resource:b'),
      ],
    ])('starts again if %s that it found empty has changed', async (_, job, update) => {
      expect(await overtaken(await open(), job, putting(update))).toMatchObject({ result: 1, runs: 2 });
    });

    it('goes on if only other facts of the same owner have changed', async () => {
      expect(await overtaken(await open(), ofAnn, putting(membership('ann', 'g')))).toMatchObject({
        runs: 1,
      });
    });

    it('starts again if another write has taken one of its ids', async () => {
      const once = async (transaction: Transaction) => {
        const isRepeat = (await transaction.seenAmong(['id'])).has('id');
        if (!isRepeat) transaction.remember('id');
        return isRepeat;
      };
      expect(await overtaken(await open(), once, once)).toMatchObject({ result: true, runs: 2 });
    });

    it('starts again if an era has ended', async () => {
      const endEra = async (transaction: Transaction) => (
        await suspending('bob')(transaction),
        transaction.draft.era++
      );
      expect(await overtaken(await open(), async ({ draft }) => draft.era, endEra)).toMatchObject({
        result: 1,
        runs: 2,
      });
    });

    it("keeps what others have made of the feed's progress", async () => {
      const store = await open();
      const counted = async (transaction: Transaction) =>
        transaction.changeFeed((feed) => ({ ...feed, openDeadLetters: feed.openDeadLetters + 1 }));
      expect(await overtaken(store, counted, counted)).toMatchObject({ runs: 1 });
      expect((await store.newsSince(undefined)).feed?.openDeadLetters).toBe(2);
    });

    it('notes the last revision without its removal, and not the one that it read', async () => {
      const store = await open();
      const update = ownUpdate(ann.owner, 'suspension', 'suspended');
      const { revision } = await overtaken(
        store,
        async (transaction) => {
          const { draft } = transaction;
          transaction.overwrite(update);
          draft.put({ ...draft.get(update)!, notes: { revision: draft.revision } });
        },
        suspending('bob'),
      );
      const { result } = await store.write(
        async ({ draft }) => (await draft.loadSlots([ann]), draft.get(update)),
      );
      expect(result?.notes.revision).toBe(revision - 1);
    });

    it('takes the lock in the end, if it is overtaken again and again', async () => {
      let count = 0;
      const again = async (transaction: Transaction) =>
        transaction.overwrite(ownUpdate(ann.owner, 'suspension', 'suspended', `hold ${count++}`));
      expect(await overtaken(await open(), ofAnn, again, 4)).toMatchObject({ result: 4, runs: 5 });
    });

    it('is one that turns out to read much, which is refused only beyond its limit', async () => {
      const store = await open();
      const size = UNDER_LOCK.work + 10;
      await store.write(async (transaction) => {
        for (let at = 0; at < size; at++) transaction.overwrite(membership(`p${at}`, 'g'));
      });
      const members = counting((draft) => draft.related('target', ['group:g']));
      const outcomes = await Promise.allSettled([
        store.write(members, [], { ...LARGE, maxWork: size - 1 }),
        store.write(members, [], LARGE),
        store.write(suspending('bob')),
      ]);
      expect(outcomes).toMatchObject([
        { reason: { code: 'too_large' } },
        { value: { result: size } },
        { value: { revision: 2 } },
      ]);
    });
  });
}
