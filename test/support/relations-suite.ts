// Random policies and histories, on the engine in process: every answer must be that of the naive model.
import { expect, it } from '@jest/globals';
import { FEW_HOLDINGS } from '#core';
import { createEngine } from '#embedded';
import { MemoryStore } from '#store/memory';
import { fixtures, type Place } from '../../libs/store/test/helpers.js';
import { RelationsModel } from './relations-model.js';
import { documentOf, GROUPS, NOW, PRINCIPALS, RESOURCES, scenarioOf, VERBS } from './relations-scenario.js';

export async function engineWith(store, document: object, events: object[]) {
  const engine = createEngine({ now: () => NOW }, store);
  const key = engine.access.adminKey;
  await engine.policies.replace(key, JSON.stringify(document), undefined);
  await engine.writer.send(key, events);
  const list = async (page: string, query: object) => {
    const items = [];
    for (let cursor; ;) {
      const answer = await engine.lists[page](key, { ...query, limit: 4, cursor });
      items.push(...answer.items);
      if (!(cursor = answer.cursor)) return items;
    }
  };
  const exported = async () => {
    const lines = [];
    await store.export(async (all) => {
      for await (const line of all) lines.push(JSON.parse(JSON.stringify(line)));
    });
    return lines.slice(1);
  };
  return { engine, key, list, exported };
}

export const EVERY_CHECK = [...PRINCIPALS, 'stranger'].flatMap((principal) =>
  VERBS.flatMap((verb) => RESOURCES.map((resource) => ({ principal, verb, resource }))),
);

export const allowedBy = async ({ engine, key }, circumstances) => {
  const { results } = await engine.checks.batch(key, {
    checks: EVERY_CHECK.map((check) => ({ ...check, ...circumstances })),
  });
  return EVERY_CHECK.filter((_, index) => results[index].allowed);
};

/** Enough dead grants to make each subject large, which must change no answer. */
const paddingFor = (...subjects: object[]) =>
  subjects.flatMap((subject) =>
    Array.from({ length: FEW_HOLDINGS + 1 }, (_, index) => ({
      type: 'role.granted',
      time: '2020-01-01T00:00:00Z',
      data: { ...subject, role: 'viewer', resource: `gone_${index}`, expiresAt: '2021-01-01T00:00:00Z' },
    })),
  );

export function compareRelationsWithModel(emptyPlace: () => Promise<Place>, count: number, firstSeed = 0) {
  const { open } = fixtures(emptyPlace);
  it.each(Array.from({ length: count }, (_, index) => firstSeed + index))(
    'checks, lists, explanations, previews and exports agree with a naive model (seed %i)',
    async (seed) => {
      const { policy, history, shuffled, proposed, circumstances } = scenarioOf(seed);
      const model = new RelationsModel(policy, history, NOW);
      const allows = (check: object) => model.allows({ ...check, ...circumstances });
      const document = documentOf(policy);
      const padding =
        seed % 10 === 5 ? paddingFor({ principal: PRINCIPALS[seed % 3] }, { group: 'staff' }) : [];
      const sayso = await engineWith(await open(), document, [...padding, ...shuffled]);
      const { engine, key, list } = sayso;

      const allowed = EVERY_CHECK.filter(allows);
      expect(await allowedBy(sayso, circumstances)).toEqual(allowed);

      const [verb, resource, principal] = [VERBS[seed % 4], RESOURCES[seed % 7], PRINCIPALS[seed % 3]];
      for (const each of VERBS) {
        const query = { principal, verb: each, ...circumstances };
        const resources = model.resources.filter((id) => allows({ ...query, resource: id }));
        expect([each, await list('resourcePage', query)]).toEqual([each, resources]);
        expect(await list('resourcePage', { ...query, type: 'doc' })).toEqual(
          resources.filter((id) => model.typeOf(id) === 'doc'),
        );
      }
      for (const each of RESOURCES) {
        const query = { verb, resource: each, ...circumstances };
        const [listed, expected] = [
          await list('principalPage', query),
          PRINCIPALS.filter((id) => allows({ ...query, principal: id })),
        ];
        // Where anyone is allowed, the list has only those whom a live fact names.
        const people = listed.filter((id) => PRINCIPALS.includes(id));
        const isPublic = allows({ ...query, principal: 'stranger' });
        if (isPublic) expect(expected).toEqual(expect.arrayContaining(people));
        else expect([each, people]).toEqual([each, expected]);
        const groups = GROUPS.filter((group) =>
          model.allows({ ...query, group, ...(isPublic && { excludeEveryone: true }) }),
        );
        expect([each, await list('groupPage', query)]).toEqual([each, groups]);
        const verbs = VERBS.filter((id) => allows({ principal, verb: id, resource: each }));
        expect(await list('verbPage', { principal, resource: each, ...circumstances })).toEqual(verbs);
      }

      for (const check of EVERY_CHECK.filter(
        (each) => each.resource === resource && each.principal !== 'stranger',
      )) {
        const {
          allowed: isAllowed,
          grant,
          cause,
          steps = [],
        } = await engine.explanations.explain(key, { ...check, ...circumstances });
        const top = steps.filter(({ depth }) => depth === 0);
        expect([isAllowed, cause === undefined]).toEqual([allows(check), allows(check)]);
        if (isAllowed) expect(grant ?? steps[0]).toBeDefined();
        if (top.length > 0) expect(top.every(({ outcome }) => outcome === 'met')).toBe(isAllowed);
      }

      const { grants } = await engine.explanations.snapshot(key, { principal });
      expect(
        new Set(grants.flatMap(({ holders }) => (holders ? Object.values(holders).join() : []))),
      ).toEqual(model.holdersAmong(principal));

      const later = new RelationsModel(policy, [...history, ...proposed], NOW);
      const { gained, lost } = await engine.previews.preview(key, { events: proposed, limit: 1000 });
      for (const [tally, from, to] of [
        [gained, model, later],
        [lost, later, model],
      ]) {
        const totalOf = (id: string) =>
          tally.sample
            .filter((shift) => shift.principal === id && shift.resource !== '*')
            .reduce((sum, { verbs, count }) => sum + verbs.length * count, 0);
        const changed = (id: string) =>
          EVERY_CHECK.filter((check) => check.principal === id && to.allows(check) && !from.allows(check));
        // Those whom no event has named are told together, as everyone.
        const named = PRINCIPALS.filter((id) => history.some(({ data }) => data.principal === id));
        expect(named.map(totalOf)).toEqual(named.map((id) => changed(id).length));
      }

      const lines = await sayso.exported();
      const restored = await engineWith(new MemoryStore({ now: () => NOW }), document, lines);
      expect(await allowedBy(restored, circumstances)).toEqual(allowed);
      // A restore may fold two links to one parent, where no subtree revocation can tell them apart.
      const isNoMove = ({ data }) => !(data.parent ?? data.workspace) && data.link !== 'parent';
      expect((await restored.exported()).filter(isNoMove)).toEqual(lines.filter(isNoMove));
    },
  );
}
