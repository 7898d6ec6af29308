// The audit stream and its sender, on the engine in process with a clock that the tests set.
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Engine, NO_LOG, NO_METRICS } from '#engine';
import { entryAt } from '../../libs/store/test/audit-contract.js';
import { type Place } from '../../libs/store/test/helpers.js';
import { eventually } from './api.js';
import { agent, enginesOn, event, grant } from './history-suite.js';
import { NOW } from './relations-scenario.js';

const READ = { principal: 'ann', verb: 'read', resource: 'doc', delegation: agent() };

/** All after the cursor, and the cursor after that. `page` takes a query. */
export async function drain(page, cursor?: string, limit = 3) {
  const items = [];
  for (let more = true; more;) {
    const answer = await page({ limit, ...(cursor && { cursor }) });
    items.push(...answer.items);
    ({ cursor, more } = answer);
  }
  return { items, cursor, ids: items.map(({ id }) => id) };
}

export function describeStream(emptyPlace: () => Promise<Place>) {
  const engineWith = enginesOn(emptyPlace);
  const start = async () => {
    const world = await engineWith();
    const page = (query) => world.engine.auditStream.page(world.key, query);
    return { ...world, page, read: (cursor?: string, limit?: number) => drain(page, cursor, limit) };
  };

  describe('the audit stream', () => {
    it('has every decision and change once, each change before what was decided on it, from any cursor', async () => {
      const { send, check, read, history, audit } = await start();
      const followed = await read();
      const steps = fc.sample(fc.tuple(fc.nat(3), fc.integer({ min: 1, max: 3 })), { seed: 1, numRuns: 30 });
      await send(...Array.from({ length: 205 }, (_, at) => grant(`many_${at}`)));
      for (const [index, [step, count]] of steps.entries()) {
        const some = Array.from({ length: count }, (_, at) => `user_${index}_${at}`);
        if (step === 0) await send(...some.map((principal) => grant(principal)));
        else if (step < 3) await Promise.all(some.map((principal) => check({ ...READ, principal })));
        else {
          const { items, cursor } = await read(followed.cursor, 20 * count);
          Object.assign(followed, { items: [...followed.items, ...items], cursor });
        }
      }
      followed.items.push(...(await read(followed.cursor, 100)).items);

      const whole = await read(undefined, 1000);
      for (const { items } of [followed, whole]) {
        expect(items.flatMap(({ change }) => change ?? [])).toEqual(
          (await history({ limit: 1000 })).reverse(),
        );
        expect(items.flatMap(({ decision }) => decision ?? [])).toEqual((await audit()).reverse());
        expect(new Set(items.map(({ id }) => id))).toEqual(new Set(whole.ids));
        let decidedOn = -1;
        for (const { change, decision } of items) {
          if (change) expect(Number(change.revision)).toBeGreaterThan(decidedOn);
          else decidedOn = Math.max(decidedOn, Number(decision.revision));
        }
      }
      expect(new Set(whole.ids).size).toBe(whole.items.length);
      for (const at of [0, 104, 105, 106, 209, 210, 215, 230, whole.items.length - 1])
        expect((await read(whole.items[at].cursor, 37)).ids).toEqual(whole.ids.slice(at + 1));
    });

    it('gives an entry that is stored late with an early time, and one that is appended again once', async () => {
      const { store, read } = await start();
      const [early, between, late] = [entryAt(NOW - 5000), entryAt(NOW - 1), entryAt(NOW)];
      const around = [entryAt(NOW - 2), late];
      await store.appendAudit(around);
      const first = await read();
      expect(first.ids).toContain(late.id);
      await store.appendAudit([early, between, ...around]);
      expect((await read(first.cursor, 1)).ids).toEqual([early.id, between.id]);
    });

    it('refuses a cursor that retention has passed, and no other', async () => {
      const { store, read, send, clock } = await start();
      const entries = [10, 20, 30, 40].map((offset) => entryAt(NOW + offset));
      await store.appendAudit(entries);
      const { items, cursor } = await read();
      const after = (index: number) => items.find(({ id }) => id === entries[index].id).cursor;
      const gone = { code: 'revision_gone' };
      await store.pruneAudit(NOW + 21);
      await expect(read(after(0))).rejects.toMatchObject(gone);
      expect((await read(after(1))).ids).toEqual(expect.arrayContaining([entries[2].id, entries[3].id]));

      // One from a slow clock is pruned before anyone has read it. A reader who starts afterwards has missed nothing.
      await store.appendAudit([entryAt(NOW - 1000)]);
      await store.pruneAudit(NOW + 21);
      await expect(read(cursor)).rejects.toMatchObject(gone);
      const fresh = (await read()).items.find(({ id }) => id === entries[2].id).cursor;
      await store.pruneAudit(NOW + 31);
      const current = await read(fresh);
      expect(current.ids).toContain(entries[3].id);

      await send(grant('ann'), grant('bob'));
      const [ann, bob] = (await read(current.cursor)).items;
      while (await store.prune({ changes: 0, eventIds: 0, history: clock.time + 1 }));
      await send(grant('cat'));
      for (const old of [current.cursor, ann.cursor]) await expect(read(old)).rejects.toMatchObject(gone);
      expect((await read(bob.cursor)).items).toMatchObject([{ change: { data: { principal: 'cat' } } }]);
    });

    it("refuses a cursor that is malformed, or another store's", async () => {
      const [{ read }, other] = [await start(), await start()];
      await expect(read('7')).rejects.toThrow('cursor: must be one that the audit stream gave');
      await expect(read((await other.read()).cursor)).rejects.toThrow('cursor: is from another store');
    });

    it('has the changes of a restored store that come under revisions already read', async () => {
      const { read, send } = await start();
      // As a reader has it who got five commits further, in the same millisecond, before the store lost them.
      const [store, revision, ...rest] = (await read()).cursor.split('.');
      await send(grant('ann'));
      const { items } = await read([store, Number(revision) + 5, ...rest].join('.'));
      expect(items).toMatchObject([{ change: { data: { principal: 'ann' } } }]);
    });

    it('ends a page of large items early, and goes on past them', async () => {
      const { apply, page, read } = await start();
      const { cursor } = await read();
      const verbs = Array.from({ length: 2000 }, (_, at) => `${'v'.repeat(200)}${at}`);
      for (const role of ['a', 'b', 'c', 'd'])
        await apply({ roles: { viewer: { verbs: ['read'] }, [role]: { verbs } } });
      expect(await page({ cursor })).toMatchObject({ more: true });
      const { items } = await read(cursor, 100);
      expect(items.filter(({ change }) => change.type === 'policy.applied')).toHaveLength(4);
    });

    it('shows what an erasure has left, under the same ids', async () => {
      const { send, check, read } = await start();
      await send(grant('ann@example.com'));
      await check({ ...READ, principal: 'ann@example.com' });
      const before = await read();
      expect(JSON.stringify(before)).toContain('ann@example.com');
      await send(event('principal.erased', { principal: 'ann@example.com' }));
      await eventually(async () => expect(JSON.stringify(await read())).not.toContain('ann@example.com'));
      expect((await read()).ids).toEqual(expect.arrayContaining(before.ids));
    });

    it('goes to a topic at least once, from one engine at a time, and tells it of a gap', async () => {
      const { store, clock, read, send } = await start();
      const sent = [];
      let failure = 'no broker answers';
      const senderOf = (name: string) => {
        const auditSink = {
          topic: 'audit',
          async send(records) {
            if (failure) throw new Error(failure);
            sent.push(...records.map(({ value }) => ({ ...JSON.parse(value), name })));
            return 'sent' as const;
          },
        };
        const settings = { adminKey: 'key', cacheMb: 1, auditBufferMb: 1 } as never;
        const ports = { settings, store, auditStore: store, clock, log: NO_LOG, metrics: NO_METRICS };
        const engine = new Engine({ ...ports, auditSink });
        engine.auditTopic.start();
        return { topic: engine.auditTopic, stop: () => engine.lifetime.end() };
      };
      const senders = [senderOf('failing')];
      try {
        await eventually(() =>
          expect(senders[0].topic.state).toMatchObject({ state: 'failing', problem: failure }),
        );
        await senders[0].stop();
        failure = '';
        senders.push(senderOf('a'), senderOf('b'));
        await send(grant('ann'));
        const { ids } = await read();
        await eventually(() => expect(sent.map(({ id }) => id)).toEqual(ids));
        expect(new Set(sent.map(({ name }) => name)).size).toBe(1);
        await Promise.all(senders.map(({ stop }) => stop()));

        const [lost, kept] = [entryAt(NOW), entryAt(NOW + 10)];
        await store.appendAudit([lost, kept]);
        await store.pruneAudit(NOW + 1);
        senders.push(senderOf('c'));
        await eventually(() => expect(sent.map(({ id }) => id)).toContain(kept.id));
        expect(sent[ids.length]).toMatchObject({ kind: 'gap', name: 'c' });
      } finally {
        await Promise.all(senders.map(({ stop }) => stop()));
      }
    });
  });
}
