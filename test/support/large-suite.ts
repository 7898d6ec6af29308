// Large subjects, deep trees and compaction, on the engine in process.
import { describe, expect, it } from '@jest/globals';
import { FEW_HOLDINGS } from '#core';
import { createEngine } from '#embedded';
import { MemoryStore } from '#store/memory';
import { block, event, grant, join, leave, move, place, revoke } from '../../libs/core/test/ledger.js';
import { Compaction } from '../../libs/engine/src/compaction.js';
import { fixtures, type Place } from '../../libs/store/test/helpers.js';
import { documentOf, NOW, scenarioOf } from './relations-scenario.js';
import { allowedBy, engineWith } from './relations-suite.js';

const clock = { now: () => NOW };
const POLICY = { roles: { viewer: { verbs: ['read'] } } };
const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));
const at = (second: number, untimed: object) => ({
  ...untimed,
  time: new Date(NOW - 1e6 + second * 1000).toISOString(),
});

/** One pass over the store, in which all that was committed counts as old enough unless there is a `changeRetention`. */
function compact(store, changeRetention = 0) {
  const { lifetime } = createEngine(clock);
  const runtime = { settings: { changeRetention }, clock, lifetime, log: { info() {} } };
  return new Compaction(store, { commit: (job) => store.write(job) }, runtime).run();
}

export function describeLarge(emptyPlace: () => Promise<Place>, seeds: number) {
  const { open } = fixtures(emptyPlace);

  async function saysoWith(events: object[], policy: object = POLICY) {
    const store = await open(undefined, clock);
    const sayso = await engineWith(store, policy, events);
    const { engine, key } = sayso;
    const loaded: string[] = [];
    const load = store.load.bind(store);
    store.load = async (keys) => {
      const found = await load(keys);
      for (const [name, facts] of found.records) loaded.push(...facts.map(() => name), name);
      return found;
    };
    return {
      ...sayso,
      store,
      loaded,
      send: (...more: object[]) => engine.writer.send(key, more),
      reason: async (principal: string, resource: string) =>
        (await engine.checks.one(key, { principal, verb: 'read', resource })).reason,
    };
  }

  describe('a large subject', () => {
    const documents = times(FEW_HOLDINGS + 10, (index) => `doc_${String(index).padStart(4, '0')}`);
    const crowd = (who: string) => [
      ...documents.map((id) => place(id, 'ws')),
      ...documents.map((id) => grant(who, 'viewer', id)),
      place('inner', 'folder'),
      grant(who, 'viewer', 'folder'),
    ];

    it('costs a check only the slots on its path, and a change only what it changed', async () => {
      const { send, reason, loaded } = await saysoWith([...crowd('@all'), join('ann', 'all')]);
      const reasons = async () => [await reason('ann', 'doc_0001'), await reason('ann', 'doc_0002')];
      expect(await reasons()).toEqual(['granted', 'granted']);
      expect(loaded.splice(0).length).toBeLessThan(40);

      await send(revoke('@all', 'viewer', 'doc_0001'));
      expect(await reasons()).toEqual(['originator_not_entitled', 'granted']);
      expect(new Set(loaded.splice(0))).toEqual(new Set(['slot:group:all\nresource:doc_0001']));

      await send(join('@all', 'outer'));
      await reasons();
      expect(loaded.filter((key) => key.startsWith('slot:'))).toEqual([]);

      await send(block('@all', 'ws'));
      expect(await reasons()).toEqual(['blocked', 'blocked']);
      await send(event('group.deleted', { group: 'all' }), join('ann', 'all'));
      expect(await reasons()).toEqual(['originator_not_entitled', 'originator_not_entitled']);
    });

    it('loses all of many grants that one commit revokes, which the log names together', async () => {
      const { send, reason, store } = await saysoWith(crowd('ann'));
      expect(await reason('ann', 'doc_0001')).toBe('granted');
      const { head } = await store.newsSince(undefined);
      await send(...documents.slice(0, 200).map((id) => revoke('ann', 'viewer', id)));
      expect(await reason('ann', 'doc_0001')).toBe('originator_not_entitled');
      expect((await store.newsSince(head)).changes[0].touched).toHaveLength(1);
    });

    it('is seen whole by snapshots, lists, previews, explanations and the past', async () => {
      const { send, engine, key } = await saysoWith([...crowd('ann'), block('ann', 'doc_1005')]);
      const { revision } = await send(grant('bob', 'viewer', 'ws'));
      await send(revoke('ann', 'viewer', 'doc_1003'));
      const [ann, then] = [{ principal: 'ann' }, { atRevision: revision }];
      const snapshot = await engine.explanations.snapshot(key, ann);
      expect([snapshot.grants.length, snapshot.blocks]).toEqual([
        documents.length,
        [{ resource: 'doc_1005' }],
      ]);
      expect((await engine.explanations.snapshot(key, { ...ann, ...then })).grants).toHaveLength(
        documents.length + 1,
      );

      const query = { ...ann, verb: 'read', limit: 1000 };
      const { items, cursor } = await engine.lists.resourcePage(key, query);
      const rest = await engine.lists.resourcePage(key, { ...query, cursor });
      const readable = documents.filter((id) => id !== 'doc_1003' && id !== 'doc_1005');
      expect([...items, ...rest.items]).toEqual([...readable, 'inner']);
      expect((await engine.lists.resourcePage(key, { ...query, under: 'folder' })).items).toEqual(['inner']);

      const lostBy = async (...events: object[]) =>
        (await engine.previews.preview(key, { events, limit: 1000 })).lost.total;
      expect(await lostBy(leave('ann', 'ws'))).toBe(readable.length);
      expect(await lostBy(revoke('ann', 'viewer', 'doc_1001'))).toBe(1);
      expect(await lostBy(event('principal.deleted', ann))).toBe(readable.length + 2);

      const question = { ...ann, verb: 'read', resource: 'doc_1003' };
      expect((await engine.explanations.explain(key, question)).nearMisses).toMatchObject([
        { kind: 'grant_ended' },
      ]);
      expect((await engine.explanations.explain(key, { ...question, ...then })).reason).toBe('granted');
      const { flips } = await engine.flips.between(key, { ...question, sinceRevision: revision });
      expect(flips).toMatchObject([{ change: { type: 'role.revoked' } }]);
    });
  });

  it('a tree that is far too deep allows nothing at its foot, and can be exported and mended', async () => {
    const chain = times(400, (index) => at(0, place(`r${index + 1}`, `r${index}`)));
    const { send, reason, exported } = await saysoWith([...chain, at(0, grant('ann', 'viewer', 'r0'))]);
    expect([await reason('ann', 'r400'), await reason('ann', 'r100')]).toEqual([
      'originator_not_entitled',
      'granted',
    ]);
    await expect(send(place('leaf', 'r400'))).rejects.toMatchObject({ code: 'invalid_event' });
    await expect(send(move('r0', 'top'))).rejects.toMatchObject({ code: 'invalid_event' });
    expect((await exported()).filter(({ data }) => data.parent)).toHaveLength(400);
    await send(move('r390', 'r0'));
    expect(await reason('ann', 'r400')).toBe('granted');
  });

  it('a preview counts nothing that lies too deep, before or after', async () => {
    const chain = times(110, (index) => at(0, place(`r${index + 1}`, `r${index}`)));
    const leaves = ['r99', 'r100'].map((id) => at(0, place(`${id}_leaf`, id)));
    const { engine, key } = await saysoWith([...chain, ...leaves, at(0, grant('ann', 'viewer', 'r0'))]);
    const totalsOf = async (...events: object[]) => {
      const { gained, lost } = await engine.previews.preview(key, { events });
      return [gained.total, lost.total];
    };
    expect(await totalsOf(grant('bob', 'viewer', 'r90'))).toEqual([12, 0]);
    expect(await totalsOf(at(1, move('r0', 'top')))).toEqual([0, 2]);
    expect(await totalsOf(move('r5', 'r3'))).toEqual([2, 0]);
  });

  describe('the export of a subtree that was ended', () => {
    const ending = at(5, move('ws', 'org', 'revoke-subtree'));
    const history = [
      ...['left', 'joined', 'between'].map((id) => at(1, grant('ann', 'viewer', id))),
      at(2, place('left', 'ws')),
      ending,
      at(6, place('between', 'ws')),
      ending,
      at(7, place('left', 'org')),
      at(7, place('joined', 'ws')),
    ];
    const heldIn = async ({ engine, key }) =>
      (await engine.explanations.snapshot(key, { principal: 'ann' })).grants.map(({ resource }) => resource);

    it('ends the same grants, and late ones, in an empty store', async () => {
      const copy = await saysoWith(await (await saysoWith(history)).exported());
      await copy.send(
        ...['left', 'between'].map((id) => at(1, grant('ann', 'viewer', id, { label: 'late' }))),
        at(1, grant('bob', 'viewer', 'between')),
      );
      expect([await heldIn(copy), await copy.reason('bob', 'between')]).toEqual([
        ['joined'],
        'originator_not_entitled',
      ]);
    });

    it('ends no more when it is imported again', async () => {
      const lines = await (await saysoWith(history.toSpliced(6, 1))).exported();
      expect(await heldIn(await saysoWith([...lines, ...lines]))).toEqual(['between', 'joined']);
    });

    it('revives nothing in a store that has the later tree already', async () => {
      const lines = await (await saysoWith(history)).exported();
      expect(await heldIn(await saysoWith([at(7, place('left', 'org')), ...lines]))).not.toContain('left');
    });

    it('revives no role that gives access only by a rule', async () => {
      const policy = { roles: { member: {} }, rules: { read: 'member' } };
      const [before, after] = [at(2, place('left', 'ws')), at(7, place('left', 'org'))];
      const events = [at(1, grant('ann', 'member', 'left')), before, at(5, leave('ann', 'ws')), after];
      const lines = await (await saysoWith(events, policy)).exported();
      const copy = await saysoWith([after, ...lines], policy);
      expect(await copy.reason('ann', 'left')).toBe('originator_not_entitled');
    });
  });

  describe('a ban', () => {
    const policy = {
      roles: { ...POLICY.roles, banned: {} },
      rules: { read: 'granted but not banned' },
    };
    const [ban, lapsed] = [{}, { expiresAt: '2020-01-01T00:00:00Z' }].map((terms) =>
      grant('ann', 'banned', 'ws', terms),
    );
    const left = { ...at(5, leave('ann', 'ws')), source: 'hr' };
    const readmitted = at(6, grant('ann', 'viewer', 'ws'));

    it("is still its source's after access.revoked, so that no other's listing cuts it short", async () => {
      const { reason, engine, key } = await saysoWith(
        [{ ...at(1, ban), source: 'abuse' }, left, readmitted],
        policy,
      );
      expect((await engine.sourceFacts.page(key, { source: 'abuse' })).items).toMatchObject([ban]);
      const listing = { source: 'hr', asOf: at(9, {}).time, events: [lapsed] };
      expect((await engine.sync.apply(key, listing)).results).toMatchObject([{ outcome: 'foreign' }]);
      expect(await reason('ann', 'ws')).not.toBe('granted');
    });

    it('is not withheld from an import or a listing after access.revoked', async () => {
      const [imported, listed] = [
        await saysoWith([left, readmitted], policy),
        await saysoWith([left, readmitted], policy),
      ];
      await imported.send({ ...ban, importid: 'dump' });
      await listed.engine.sync.apply(listed.key, { source: 'abuse', asOf: at(9, {}).time, events: [ban] });
      expect([await imported.reason('ann', 'ws'), await listed.reason('ann', 'ws')]).not.toContain('granted');
    });

    it('is not cut short by an import', async () => {
      const { send, reason } = await saysoWith([at(1, ban), readmitted], policy);
      expect((await send({ ...lapsed, importid: 'dump' })).results).toMatchObject([{ withheld: true }]);
      expect(await reason('ann', 'ws')).not.toBe('granted');
    });
  });

  describe('compaction', () => {
    const rowsOf = async (store) =>
      store.scan(async ({ facts }) =>
        (await facts.related('owner', ['principal:ann'], -1)).map(({ kind }) => kind),
      );
    const granted = ['a', 'b', 'c'].map((id) => grant('ann', 'viewer', id));

    it.each([
      ['revocations', ['a', 'b', 'c'].map((id) => revoke('ann', 'viewer', id)), times(3, () => 'roleCutoff')],
      ['access.revoked', [revoke('ann', 'viewer', 'a'), at(6, leave('ann', 'ws'))], ['departure']],
      ['a deletion', [event('principal.deleted', { principal: 'ann' })], ['deletion', 'properties']],
    ])(
      'keeps only what ends the grants after %s, and nothing brings them back',
      async (_, removals, kept) => {
        const { store, send, reason, engine, key } = await saysoWith([
          ...['a', 'b', 'c'].map((id) => at(0, place(id, 'ws'))),
          ...granted.map((each) => at(1, each)),
        ]);
        const question = { principal: 'ann', verb: 'read', resource: 'a' };
        const { revision } = await engine.checks.one(key, question);
        await send(...removals.map((each) => ({ ...at(5, each), ...each })), at(7, move('a', 'elsewhere')));
        expect(await compact(store, 60_000)).toBe(0);
        expect(await compact(store)).toBeGreaterThan(0);
        expect((await rowsOf(store)).sort()).toEqual(kept);
        expect((await engine.explanations.explain(key, { ...question, atRevision: revision })).reason).toBe(
          'granted',
        );
        if (kept[0] === 'roleCutoff')
          expect((await engine.explanations.explain(key, question)).nearMisses).toMatchObject([
            { kind: 'grant_ended' },
          ]);

        const imported = await send(...granted.map((each) => ({ ...each, importid: 'dump' })));
        expect(imported.results).toMatchObject(times(3, () => ({ withheld: true })));
        const late = await send(...granted.map((each) => at(5, each)));
        expect(late.results).toMatchObject(times(3, () => ({ outcome: 'superseded' })));
        expect(await reason('ann', 'a')).toBe('originator_not_entitled');
        await send(granted[0]);
        expect(await reason('ann', 'a')).toBe('granted');
      },
    );

    describe('of a revocation', () => {
      const [granting, revoking] = [grant('ann', 'viewer', 'a'), revoke('ann', 'viewer', 'a')];
      async function compacted() {
        const sayso = await saysoWith([at(1, granting)]);
        await sayso.send(at(5, revoking));
        expect(await compact(sayso.store)).toBe(1);
        return sayso;
      }

      it('does not let an import take it for its own, and undo it', async () => {
        const { send, reason } = await compacted();
        await send(...[revoking, granting].map((each) => ({ ...each, importid: 'dump' })));
        expect(await reason('ann', 'a')).toBe('originator_not_entitled');
      });

      it('does not let an older one take its place in an export', async () => {
        const { send, exported } = await compacted();
        await send(at(3, revoking), at(4, grant('ann', 'viewer', 'a', { label: 'day' })));
        expect(await (await saysoWith(await exported())).reason('ann', 'a')).toBe('originator_not_entitled');
      });

      it("does not let a source's listing undo it, after that source's older one is replayed", async () => {
        const { send, reason, engine, key } = await compacted();
        await send({ ...at(3, revoking), source: 'hr' });
        await engine.sync.apply(key, { source: 'hr', asOf: at(9, {}).time, events: [granting] });
        expect(await reason('ann', 'a')).toBe('originator_not_entitled');
      });
    });

    it("keeps a grant that has expired, or that ended with everyone's", async () => {
      const { store } = await saysoWith([
        at(1, grant('ann', 'viewer', 'a', { expiresAt: '2020-01-01T00:00:00Z' })),
        at(1, grant('ann', 'viewer', 'b')),
        at(2, event('grants.revoked', { resource: 'b' })),
      ]);
      expect(await compact(store)).toBe(0);
    });

    it('changes no answer, nor what replays, imports and exports make of the store', async () => {
      let forgotten = 0;
      for (let seed = 0; seed < seeds; seed++) {
        const { policy, history, shuffled, circumstances } = scenarioOf(seed);
        const document = documentOf(policy);
        const [store, untouched] = [await open(undefined, clock), new MemoryStore(clock)];
        const both = [
          await engineWith(store, document, shuffled),
          await engineWith(untouched, document, shuffled),
        ];
        const given = history.filter(({ type }) => type === 'role.granted');
        const imported = given.map(({ type, data }) => ({ type, data, importid: 'dump' }));
        for (const events of [[], given, imported]) {
          forgotten += await compact(store);
          if (events.length > 0) for (const { engine, key } of both) await engine.writer.send(key, events);
          const restored = await engineWith(new MemoryStore(clock), document, await both[0].exported());
          const expected = await allowedBy(both[1], circumstances);
          for (const sayso of [both[0], restored])
            expect([seed, await allowedBy(sayso, circumstances)]).toEqual([seed, expected]);
        }
      }
      expect(forgotten).toBeGreaterThan(0);
    }, 60_000);
  });
}
