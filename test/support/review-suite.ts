// Access reviews, on the engine in process.
import { describe, expect, it } from '@jest/globals';
import { LIMITS } from '#api';
import type { Place } from '../../libs/store/test/helpers.js';
import { agent, enginesOn, event, grant, iso, place } from './history-suite.js';
import { RelationsModel } from './relations-model.js';
import { documentOf, NOW, PRINCIPALS, RESOURCES, scenarioOf } from './relations-scenario.js';

const member = (principal: string, group: string, more = {}) =>
  event('member.added', { principal, group, ...more });
const toGroup = (group: string, resource: string, more = {}) =>
  event('role.granted', { group, role: 'viewer', resource, ...more });
const lineOf = ({ change, resource, principal, name = 'block', on, group, via = [], status }) =>
  [change, `${resource}:`, principal ?? '-', name, `on ${on}`, ...via, group, status]
    .filter(Boolean)
    .join(' ');

export function describeReviews(emptyPlace: () => Promise<Place>, seeds: number) {
  describe('a review', () => {
    const engineWith = enginesOn(emptyPlace);
    async function saysoWith(options?) {
      const sayso = await engineWith(options);
      const page = (query: object) => sayso.engine.reviews.page(sayso.key, query);
      async function review(under: string, query = {}) {
        const rows = [];
        for (let cursor; ;) {
          const answer = await page({ under, limit: 1000, ...query, cursor });
          rows.push(...answer.items);
          if (!(cursor = answer.cursor)) return rows;
        }
      }
      return {
        ...sayso,
        page,
        review,
        lines: async (under, query?) => (await review(under, query)).map(lineOf),
      };
    }

    it.each(Array.from({ length: seeds }, (_, index) => 900 + index))(
      'has what the naive model says that each person holds, also afterwards (seed %i)',
      async (seed) => {
        const { history, shuffled, proposed, ...scenario } = scenarioOf(seed);
        // A review does not apply requirements. The verbs make the link point to people, and the role no ban.
        const { rules, verbs } = scenario.policy;
        const policy = {
          ...scenario.policy,
          requires: undefined,
          rules: { ...rules, sign: ['link', 'owner'], join: ['role', 'member'] },
          verbs: [...verbs, 'sign', 'join'],
        };
        const model = new RelationsModel(policy, history, NOW);
        const { review, page, send } = await saysoWith({ policy: documentOf(policy), events: shuffled });
        const whole = await review('*');
        expect(whole).not.toEqual([]);
        const identity = ({ principal, kind, name, on, group, via, holders, label }) =>
          JSON.stringify([principal, kind, name, on, group, holders, label, via?.[0] === '*']);

        for (const resource of RESOURCES) {
          const rows = (await review(resource)).filter((row) => row.resource === resource);
          expect(whole.map(identity)).toEqual(expect.arrayContaining(rows.map(identity)));
          for (const principal of PRINCIPALS) {
            const isEveryones = (row) => !row.principal && [row.group, row.via?.[0]].includes('*');
            const own = rows.filter(
              (row) => row.status === 'active' && (row.principal === principal || isEveryones(row)),
            );
            const isBlocked = own.some(({ kind }) => kind === 'block');
            for (const [asked, names] of [
              [{ role: 'viewer' }, ['viewer', 'editor']],
              [{ role: 'editor' }, ['editor']],
              [{ role: 'member' }, ['member']],
              [{ verb: 'sign' }, ['owner']],
            ]) {
              const giving = own.filter(
                (row) => names.includes(row.name) && (row.kind === 'grant' || row.on === resource),
              );
              // That anyone is among some holders leaves open whether this person is shut out of them.
              if (giving.length > 0 && giving.every((row) => isEveryones(row) && row.holders)) continue;
              const question = { principal, resource, ...asked };
              expect([question, giving.length > 0 && !isBlocked]).toEqual([question, model.allows(question)]);
              if (isBlocked) expect(giving.filter((row) => row.principal)).toEqual([]);
            }
          }
        }

        const { revision } = await page({ under: '*' });
        const inAcme = await review('acme');
        await send(
          ...proposed,
          event('principal.deleted', { principal: 'ann' }),
          event('resource.deleted', { resource: 'dir' }),
        );
        expect(await review('*', { atRevision: revision, limit: 4 })).toEqual(whole);
        expect(await review('acme', { at: iso(0), limit: 4 })).toEqual(inAcme);

        const after = new Map(whole.map((row) => [row.resource + identity(row), row.status]));
        for (const row of await review('*', { sinceRevision: revision, limit: 4 })) {
          if (row.change === 'removed') after.delete(row.resource + identity(row));
          else after.set(row.resource + identity(row), row.status);
        }
        expect(after).toEqual(
          new Map((await review('*')).map((row) => [row.resource + identity(row), row.status])),
        );
      },
    );

    it('lists what reaches a subtree, and marks what does not count', async () => {
      const { send, lines, clock } = await saysoWith();
      await send(
        ...[toGroup('staff', 'org'), member('ann', 'team'), member('bo', 'staff'), member('cy', 'staff')],
        event('member.added', { subgroup: 'team', group: 'staff' }),
        ...[toGroup('*', 'doc'), grant('di', 'ws', { startsAt: iso(9000) }), grant('ed', 'other')],
        ...[
          grant('gone', 'ws', { expiresAt: iso(2000) }),
          grant('fay', 'loose'),
          place('shut', 'ws', { inherit: false }),
        ],
        event('link.added', { resource: 'doc', link: 'author', to: 'gus' }),
        event('link.added', { resource: 'doc', link: 'parent', to: 'other' }),
        event('access.blocked', { principal: 'bo', resource: 'org' }),
        event('access.blocked', { group: 'team', resource: 'doc' }),
        event('principal.suspended', { principal: 'cy' }),
      );
      clock.time += 1000;
      expect(await lines('ws')).toEqual([
        'ws: - viewer on org staff active',
        'ws: ann viewer on org team staff active',
        'ws: bo block on org active',
        'ws: bo viewer on org staff blocked',
        'ws: cy viewer on org staff suspended',
        'ws: di viewer on ws pending',
        'doc: - viewer on doc * active',
        'doc: - block on doc team active',
        'doc: ann block on doc team active',
        'doc: ed viewer on other active',
        'doc: gus author on doc active',
      ]);
      expect(await lines('shut')).toEqual(['shut: bo block on org active']);
      expect(await lines('*')).toContain('loose: fay viewer on loose active');
    });

    it('says since when, until when and from whom', async () => {
      const { send, review } = await saysoWith();
      await send({
        ...toGroup('staff', 'org', { expiresAt: iso(90_000) }),
        by: 'cy',
        reason: 'audit season',
      });
      await send(
        { ...member('ann', 'staff', { expiresAt: iso(5000) }), by: 'di' },
        { ...member('ann', 'team', { expiresAt: iso(50_000) }), by: 'ed' },
        event('member.added', { subgroup: 'team', group: 'staff' }),
      );
      expect((await review('ws')).at(-1)).toMatchObject({
        ...{ principal: 'ann', via: ['team'], since: iso(2000), until: iso(50_000) },
        ...{ event: { key: 'admin', by: 'cy', reason: 'audit season' }, membership: { by: 'ed' } },
      });
    });

    it('marks holders who are so only on a condition', async () => {
      const policy = { roles: { viewer: { verbs: ['read'] } }, conditions: { near: 'context.km < 5' } };
      const { send, lines } = await saysoWith({ policy });
      await send(
        ...[grant('ann', 'other'), grant('bo', 'other', { condition: { name: 'near' } })],
        event('role.granted', {
          holders: { resource: 'other', verb: 'read' },
          role: 'viewer',
          resource: 'ws',
        }),
      );
      expect(await lines('ws')).toEqual([
        'ws: - viewer on ws active',
        'ws: ann viewer on ws active',
        'ws: bo viewer on ws conditional',
      ]);
    });

    it('keeps all its pages to one moment, through large groups and many resources', async () => {
      const { send, page } = await saysoWith();
      const ids = Array.from({ length: 230 }, (_, index) => `x${index}`).sort();
      await send(
        toGroup('staff', 'ws', { expiresAt: iso(2500) }),
        ...ids.flatMap((id, index) => [
          index % 2 ? member(id, 'staff') : grant(id, 'ws'),
          place(id, 'ws'),
          grant('ann', id),
        ]),
      );
      const pages = [await page({ under: 'ws', limit: 150 })];
      await send(event('resource.deleted', { resource: 'ws' }));
      await send(grant('late', 'org'));
      while (pages.at(-1).cursor)
        pages.push(await page({ under: 'ws', limit: 150, cursor: pages.at(-1).cursor }));
      expect(new Set(pages.map(({ revision, at }) => revision + at)).size).toBe(1);
      expect(pages.flatMap(({ items }) => items.map((row) => `${row.resource} ${row.principal}`))).toEqual([
        ...['ws undefined', ...ids.map((id) => `ws ${id}`), ...ids.map((id) => `${id} ann`)],
      ]);
      await expect(page({ under: 'org', cursor: pages[0].cursor })).rejects.toThrow('cursor: is not from');
    });

    it('gives what differs from an earlier moment', async () => {
      const { send, lines, page } = await saysoWith();
      await send(grant('ann', 'ws'), grant('bo', 'doc'), grant('cy', 'doc'), grant('di', 'doc'));
      await send(
        event('access.revoked', { principal: 'ann', resource: 'org' }),
        ...[grant('bo', 'doc'), event('principal.suspended', { principal: 'cy' }), grant('ed', 'doc')],
      );
      expect(await lines('org', { since: iso(1000), limit: 1 })).toEqual([
        'changed doc: cy viewer on doc suspended',
        'added doc: ed viewer on doc active',
        'removed ws: ann viewer on ws active',
      ]);
      await expect(page({ under: 'org', since: iso(2000), at: iso(1000) })).rejects.toThrow(
        'since: must not be after',
      );
      await expect(page({ under: 'ogr' })).rejects.toMatchObject({ code: 'not_found' });
    });

    it('says when an agent last used each, as of its moment', async () => {
      const { send, check, review, clock } = await saysoWith();
      await send(
        grant('ann', 'ws'),
        grant('ann', 'ws', { role: 'owner' }),
        grant('ann', 'other'),
        grant('bo', 'ws'),
      );
      const use = (resource: string, more = {}, terms = {}) => (
        (clock.time += 1000),
        check({ principal: 'ann', verb: 'read', resource, delegation: agent(terms), ...more })
      );
      await use('doc');
      await use('new', { parent: 'ws' });
      await use('doc', {}, { look: true });
      await use('doc', {}, { scopes: [] });
      await use('other');
      const lastUses = async (query?) => (await review('org', query)).map(({ lastUsed }) => lastUsed?.at);
      expect(await lastUses()).toEqual([undefined, iso(3000), undefined]);
      expect(await lastUses({ at: iso(2999) })).toEqual([undefined, iso(2000), undefined]);
    });

    it('says how far back it looked, for someone with very many entries', async () => {
      const { send, engine, key, review, clock } = await saysoWith();
      await send(grant('ann', 'ws'), grant('ann', 'other'));
      const use = (resource: string) => ({ principal: 'ann', verb: 'read', resource, delegation: agent() });
      await engine.checks.one(key, use('ws'));
      clock.time += 1000;
      for (let made = 0; made < LIMITS.reviewedUses; made += 1000)
        await engine.checks.batch(key, { checks: Array(1000).fill(use('other')) });
      expect(await review('*')).toMatchObject([{ lastUsed: { actor: 'bot' } }, { unusedSince: iso(2000) }]);
    });
  });
}
