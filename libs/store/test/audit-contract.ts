import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { type AuditEntry, auditIds, type AuditQuery, type Store, timeOfAuditId } from '#store';
import { AUDIT_ROWS_PER_PAGE } from '../src/audit/search.js';
import { fixtures, headOf, type Place, suspending, backToFormat } from './helpers.js';

const nextId = auditIds();

export const entryAt = (time: number, fields: Partial<AuditEntry> = {}): AuditEntry => ({
  ...{ id: nextId(time), principal: 'ann', actor: 'agent', priorActors: [], run: null, verb: 'read' },
  ...{ resource: 'doc', reason: 'granted', revision: 1, feedBypassed: false, ...fields },
});

async function allOf(store: Store, query: Partial<AuditQuery> = {}) {
  const found: AuditEntry[] = [];
  let cursor = query.cursor;
  do {
    const page = await store.searchAudit({ limit: 1000, ...query, cursor });
    found.push(...page.entries);
    cursor = page.cursor;
  } while (cursor);
  return found;
}

export function describeAuditContract(emptyPlace: () => Promise<Place>) {
  const { newPlace, open } = fixtures(emptyPlace);

  describe('the audit log', () => {
    it('finds, by any filters and page size, what a scan of the entries would', async () => {
      const store = await open();
      const name = fc.constantFrom('a', 'A', '7', `'"\\%{é,😀}`, 'NULL');
      const time = fc.integer({ min: 10, max: 20 });
      const fields = fc.record({
        ...{ principal: name, actor: name, priorActors: fc.array(name, { maxLength: 2 }) },
        ...{ run: fc.option(name), resource: fc.option(name), feedBypassed: fc.boolean() },
        reason: fc.constantFrom('granted' as const, 'blocked' as const),
      });
      const generated = fc.sample(fc.tuple(time, fields), { seed: 1, numRuns: 200 });
      const entries = generated.map(([at, given]) => entryAt(at, given));
      entries.push(entryAt(15, { actor: null }));
      await store.appendAudit(entries);
      const newestFirst = entries.toSorted((a, b) => timeOfAuditId(a.id) - timeOfAuditId(b.id)).reverse();

      const maybe = <Value>(value: fc.Arbitrary<Value>) =>
        fc.oneof(fc.constant(undefined), fc.constant(undefined), value);
      const queries = fc.record({
        ...{ principal: maybe(name), actor: maybe(name), run: maybe(name), resource: maybe(name) },
        ...{ allowed: maybe(fc.boolean()), since: maybe(time), until: maybe(time) },
        limit: fc.constantFrom(5, 40, 1000),
      });
      const property = fc.asyncProperty(queries, async (query) => {
        const { actor, allowed, since = 0, until = Infinity } = query;
        const expected = newestFirst
          .filter((entry) =>
            ['principal', 'run', 'resource'].every((key) => [undefined, entry[key]].includes(query[key])),
          )
          .filter((entry) => !actor || [entry.actor, ...entry.priorActors].includes(actor))
          .filter((entry) => allowed !== (entry.reason !== 'granted'))
          .filter(({ id }) => since <= timeOfAuditId(id) && timeOfAuditId(id) < until);
        expect(await allOf(store, query)).toEqual(expected);
      });
      await fc.assert(property, { seed: 1, numRuns: 80 });
    });

    it('keeps an entry once however often it is appended, and two equal decisions apart', async () => {
      const store = await open();
      const entries = [entryAt(1), entryAt(1), entryAt(1, { id: auditIds()(1) })];
      await store.appendAudit(entries.slice(0, 2));
      await store.appendAudit(entries);
      expect(await allOf(store, { actor: 'agent' })).toHaveLength(3);
    });

    it('neither repeats nor skips an entry when others are appended between pages', async () => {
      const store = await open();
      const entries = [entryAt(5), entryAt(5), entryAt(5), entryAt(5)];
      await store.appendAudit(entries);
      const first = await store.searchAudit({ limit: 2 });
      await store.appendAudit([entryAt(5), entryAt(6)]);
      const second = await store.searchAudit({ limit: 2, cursor: first.cursor });
      expect([...first.entries, ...second.entries]).toEqual(entries.toReversed());
      expect(second.cursor).toBeUndefined();
    });

    it('makes no revision, and takes turns with the writes that do', async () => {
      const store = await open();
      const written = await Promise.all([
        store.appendAudit([entryAt(1)]),
        store.write(suspending('ann')),
        store.appendAudit([entryAt(2)]),
      ]);
      expect(await headOf(store)).toMatchObject({ revision: 1 });
      expect(written[1].revision).toBe(1);
      expect(await allOf(store)).toHaveLength(2);
    });

    it('keeps nothing of a write that fails, says why, and takes the next', async () => {
      const place = await newPlace();
      const store = await open(place);
      await place.execute('alter table audit_actors rename to hidden');
      await expect(store.appendAudit([entryAt(1)])).rejects.toMatchObject({
        code: 'unavailable',
        message: expect.stringContaining('audit_actors'),
      });
      await place.execute('alter table hidden rename to audit_actors');
      await store.appendAudit([entryAt(2, { verb: 'later' })]);
      expect(await allOf(store)).toMatchObject([{ verb: 'later' }]);
    });

    it('ends a page early rather than read without bound, but not for a filter that its index answers', async () => {
      const store = await open();
      const rare = entryAt(1, {
        principal: 'bob',
        actor: 'scout',
        run: 'r',
        resource: 'x',
        reason: 'blocked',
      });
      const denied = entryAt(2, { reason: 'blocked' });
      const common = Array.from({ length: AUDIT_ROWS_PER_PAGE + 600 }, () => entryAt(3, { actor: null }));
      await store.appendAudit([rare, denied]);
      while (common.length > 0) await store.appendAudit(common.splice(0, 2000));

      const filters = [
        { principal: 'bob' },
        { actor: 'scout' },
        { run: 'r' },
        { resource: 'x' },
        { until: 2 },
      ];
      for (const filter of [...filters, { allowed: false }]) {
        expect((await store.searchAudit({ ...filter, limit: 2 })).entries).toContainEqual(rare);
      }
      const query = { principal: 'ann', allowed: false, limit: 2 };
      const { entries, cursor } = await store.searchAudit(query);
      expect(entries).toEqual([]);
      expect(await store.searchAudit({ ...query, cursor })).toEqual({ entries: [denied] });
    });

    it('is pruned in small steps, with its index of actors', async () => {
      const place = await newPlace();
      const store = await open(place);
      const kept = entryAt(10);
      await store.appendAudit([...Array.from({ length: 2001 }, () => entryAt(9)), kept]);
      expect([await store.pruneAudit(10), await store.pruneAudit(10)]).toEqual([true, false]);
      expect(await allOf(store)).toEqual([kept]);
      // Fails if the agent has more rows than the one.
      await place.execute('create unique index one_each on audit_actors (actor)');
    });

    it('is added to a store from before there was one', async () => {
      const place = await newPlace();
      await (await open(place)).write(suspending('ann'));
      await place.execute(backToFormat(1));
      const store = await open(place);
      await store.appendAudit([entryAt(1)]);
      expect([(await headOf(store)).revision, (await allOf(store)).length]).toEqual([1, 1]);
    });
  });
}
