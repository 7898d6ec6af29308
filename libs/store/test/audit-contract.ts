import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { type AuditEntry, auditIds, type AuditQuery, type Store, timeOfAuditId } from '#engine';
import { fixtures, headOf, type Place, suspending } from './helpers.js';

const nextId = auditIds();

export const entryAt = (time: number, fields: Partial<AuditEntry> = {}): AuditEntry => ({
  ...{ id: nextId(time), principal: 'ann', actor: 'agent', priorActors: [], run: null, verb: 'read' },
  ...{
    resource: 'doc',
    reason: 'granted',
    revision: 1,
    feedBypassed: false,
    approval: null,
    basis: null,
    ...fields,
  },
});

export async function allOf(store: Store, query: Partial<AuditQuery> = {}) {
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
  const { open } = fixtures(emptyPlace);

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
  });
}
