// Erasure, on the engine in process.
import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { parseEvents } from '#core';
import { createEngine } from '#embedded';
import { aliasOf } from '#engine';
import type { Place } from '../../libs/store/test/helpers.js';
import { eventually } from './api.js';
import { agent, enginesOn, event, grant, iso, place, POLICY } from './history-suite.js';
import { documentOf, PRINCIPALS, RESOURCES, scenarioOf, VERBS } from './relations-scenario.js';

const ANN = 'ann_lee@example.com';
const GONE = aliasOf(ANN).pseudonym;
/** Nothing of theirs may change. */
const NAMESAKES = ['joann_lee@example.com', 'ann_lee@example.com.au', 'annXlee@example.com'];
const ERASED = event(
  'principal.erased',
  { principal: ANN },
  { id: `forget-${ANN}`, source: 'dpo', reason: `${ANN} asked` },
);
const reads = (principal = ANN, resource = 'doc') => ({ principal, verb: 'read', resource });
const PUBLIC = event('role.granted', { group: '*', role: 'viewer', resource: 'org' });

async function exported({ store }) {
  const lines = [];
  await store.export(async (all) => {
    for await (const line of all) lines.push(JSON.parse(JSON.stringify(line)));
  });
  return lines.slice(1);
}

const dumpOf = async ({ where, store }) =>
  (await where.dump?.()) ??
  inspect([store.state, store.audit, store.budgets.accounts, store.budgets.calls], {
    depth: null,
    maxArrayLength: null,
    maxStringLength: null,
  });

async function tracesOf(sayso, ...texts: string[]) {
  // Without the ids that only resemble hers.
  const dump = NAMESAKES.reduce((rest, id) => rest.replaceAll(id, ''), await dumpOf(sayso));
  return texts.flatMap((text) =>
    dump.includes(text) ? dump.slice(Math.max(dump.indexOf(text) - 200, 0), dump.indexOf(text) + 100) : [],
  );
}

export function describeErasure(emptyPlace: () => Promise<Place>) {
  describe('an erasure', () => {
    const saysoWith = enginesOn(emptyPlace);
    const reasonOf = async (sayso, question) => (await sayso.check(question)).reason;

    async function withAnn() {
      const sayso = await saysoWith();
      const { send, check, engine, key } = sayso;
      await send(event('principal.upserted', { principal: ANN, properties: { name: 'Ann Marigold' } }));
      const { revision } = await send(
        event('principal.upserted', { principal: ANN, properties: { name: 'Ann Primrose' } }),
        ...[
          grant(ANN),
          grant(ANN, 'org', { role: 'owner' }),
          event('member.added', { principal: ANN, group: 'staff' }),
        ],
        ...NAMESAKES.map((each) => ({
          ...grant(each),
          by: ANN,
          reason: `a friend of ${ANN}.`,
          id: `${ANN}/${each}`,
          source: 'app',
        })),
        place('doc', 'ws', { properties: { owner: ANN, editors: [`Ann <${ANN}>`, ...NAMESAKES] } }),
        event('link.added', { resource: 'doc', link: 'author', to: ANN }),
        event('link.added', { resource: ANN, link: 'manager', to: 'bo' }),
        event('run.started', { run: 'r', principal: ANN, actor: 'bot', limits: [] }),
        event('delegation.revoked', { principal: 'bo', actor: ANN }),
      );
      for (const verb of ['read', 'edit', 'remove', 'pay'])
        await check({ ...reads(), verb, delegation: agent({ spend: verb }) });
      await check({ ...reads('bo'), delegation: agent({ priorActors: [ANN] }) });
      const { approval } = await check({
        ...reads(),
        verb: 'wipe',
        delegation: agent(),
        arguments: { note: 'Marigold' },
      });
      await engine.approvals.settle(key, approval.id, { decision: 'deny', by: ANN });
      await send(event('role.revoked', { principal: ANN, role: 'owner', resource: 'org' }));
      return { ...sayso, revision };
    }

    it('leaves neither the id nor the properties anywhere, and keeps it so', async () => {
      const sayso = await withAnn();
      expect(await tracesOf(sayso, ANN, 'Marigold', 'Primrose')).toHaveLength(3);
      expect((await sayso.send(ERASED)).results).toEqual([{ outcome: 'applied' }]);
      expect(await tracesOf(sayso, ANN, 'Marigold', 'Primrose')).toEqual([]);

      const late = [
        grant(ANN),
        event('member.added', { principal: ANN, group: 'staff' }),
        event('principal.upserted', { principal: ANN, properties: { name: 'Ann Primrose' } }),
        event('link.added', { resource: 'ws', link: 'author', to: ANN }),
        { ...grant('cy'), by: ANN },
      ];
      await sayso.send(...late.map((each) => ({ ...each, time: iso(1500) })));
      await sayso.send(
        event('principal.suspended', { principal: ANN }),
        event('principal.deleted', { principal: ANN }),
      );
      expect((await sayso.send(ERASED)).results).toEqual([{ outcome: 'duplicate' }]);
      await sayso.check({ ...reads(), delegation: agent() });
      await sayso.list('resourcePage', { principal: ANN, verb: 'read', delegation: agent() });
      await sayso.engine.approvals.approve(sayso.key, {
        principal: ANN,
        actor: 'bot',
        verb: 'remove',
        count: 1,
      });
      await sayso.audit();
      expect(await tracesOf(sayso, ANN, 'Marigold', 'Primrose')).toEqual([]);
    });

    it('keeps her records countable under the pseudonym, and changes nothing for others', async () => {
      const sayso = await withAnn();
      const { engine, key, audit, history, list, revision: atRevision } = sayso;
      const [entries, changes] = [await audit({ principal: ANN }), await history({ principal: ANN })];
      await sayso.send(ERASED);

      expect(await audit({ principal: GONE })).toEqual(
        entries.map((entry) => ({ ...entry, principal: GONE })),
      );
      expect(await audit({ actor: GONE })).toMatchObject([{ principal: 'bo', priorActors: [GONE] }]);
      for (const { id } of await audit())
        expect(await engine.explanations.replay(key, id)).toMatchObject({ reproduced: true });
      expect((await history({ principal: GONE })).map(({ type }) => type)).toEqual([
        ...['erasure.finished', 'principal.erased'],
        ...changes.map(({ type }) => type),
      ]);
      expect(await history({ by: GONE, type: 'role.granted' })).toMatchObject(
        NAMESAKES.map(() => ({ reason: `a friend of ${GONE}.` })),
      );

      const readers = { verb: 'read', resource: 'doc' };
      expect(await list('principalPage', readers)).toEqual(NAMESAKES.toSorted());
      expect(await list('principalPage', { ...readers, atRevision })).toEqual([GONE, ...NAMESAKES].sort());
      expect(await list('resourcePage', { principal: GONE, verb: 'sign', atRevision })).toEqual(['doc']);
      expect(await list('resourcePage', { principal: 'bo', verb: 'approve' })).toEqual(['doc']);
      const { data } = (await exported(sayso)).find((line) => line.data.properties);
      expect(data.properties).toEqual({ owner: GONE, editors: [`Ann <${GONE}>`, ...NAMESAKES] });
    });

    it.each([
      ['a late grant', [], [{ ...grant(ANN), time: iso(500) }], 'originator_not_entitled'],
      ['a row of an import', [], [{ ...grant(ANN), importid: 'old-file' }], 'originator_not_entitled'],
      ['a suspension', [PUBLIC, event('principal.suspended', { principal: ANN })], [], 'principal_suspended'],
      [
        'a later suspension',
        [PUBLIC],
        [event('principal.suspended', { principal: ANN })],
        'principal_suspended',
      ],
      ['a block', [PUBLIC, event('access.blocked', { principal: ANN, resource: 'ws' })], [], 'blocked'],
      [
        'a block, once she is back',
        [event('access.blocked', { principal: ANN, resource: 'ws' })],
        [grant(ANN)],
        'blocked',
      ],
      [
        "her group's block",
        [
          PUBLIC,
          event('member.added', { principal: ANN, group: 'g' }),
          event('access.blocked', { group: 'g', resource: 'ws' }),
        ],
        [],
        'blocked',
      ],
      [
        'a revocation that overtook its grant',
        [],
        [event('role.revoked', grant(ANN).data), { ...grant(ANN), time: iso(2500) }, grant(ANN, 'other')],
        'originator_not_entitled',
      ],
    ])('gives nothing back, here or where its export is restored: %s', async (_, before, after, reason) => {
      const sayso = await saysoWith();
      await sayso.send(grant(ANN), ...before);
      await sayso.send(ERASED);
      const restored = await saysoWith({ events: await exported(sayso), start: sayso.clock.time });
      for (const each of [sayso, restored]) {
        for (const one of after) await each.send(one);
        expect(await reasonOf(each, reads())).toBe(reason);
        expect(await each.list('resourcePage', { principal: ANN, verb: 'read' })).not.toContain('doc');
      }
    });

    it("is not undone by a token's groups, a listing, or acting as an agent", async () => {
      const sayso = await saysoWith();
      await sayso.send(
        grant(ANN),
        grant('bo'),
        event('role.granted', { group: 'staff', role: 'viewer', resource: 'org' }),
      );
      await sayso.send(ERASED);
      const facts = [event('member.added', { principal: ANN, group: 'staff' })];
      expect(await reasonOf(sayso, { ...reads(), facts, delegation: agent() })).toBe(
        'originator_not_entitled',
      );
      const asAgent = { ...reads('bo'), delegation: agent({ actor: ANN }) };
      expect((await sayso.engine.explanations.explain(sayso.key, asAgent)).cause.message).toContain(
        'was erased',
      );
      sayso.clock.time += 1000;
      const listing = { source: 'hr', asOf: iso(3000), events: [grant(ANN)] };
      expect((await sayso.engine.sync.apply(sayso.key, listing)).results).toMatchObject([{ withheld: true }]);
      await sayso.audit();
      expect(await tracesOf(sayso, ANN)).toEqual([]);
    });

    it('lets her come back as someone new, and be erased again', async () => {
      const sayso = await withAnn();
      await sayso.send(ERASED);
      await sayso.send(grant(ANN, 'other'));
      expect(await sayso.list('principalPage', { verb: 'read', resource: 'other' })).toEqual([ANN]);
      expect(await sayso.list('verbPage', { principal: ANN, resource: 'doc' })).toEqual([]);
      expect((await sayso.history({ principal: ANN })).map(({ type }) => type)).toEqual(['role.granted']);
      await sayso.send({ ...grant(ANN), time: iso(1500) });
      expect(await reasonOf(sayso, reads())).toBe('originator_not_entitled');

      expect((await sayso.send(ERASED)).results).toEqual([{ outcome: 'duplicate' }]);
      await sayso.send(event('principal.erased', { principal: ANN }));
      expect(await reasonOf(sayso, reads(ANN, 'other'))).toBe('originator_not_entitled');
      expect(await tracesOf(sayso, ANN)).toEqual([]);
    });

    it.each(Array.from({ length: 4 }, (_, index) => 700 + index))(
      'answers as a deletion that keeps blocks, with events in any order (seed %i)',
      async (seed) => {
        const { policy, history, shuffled, circumstances } = scenarioOf(seed);
        const checks = PRINCIPALS.flatMap((principal) =>
          VERBS.flatMap((verb) =>
            RESOURCES.map((resource) => ({ principal, verb, resource, ...circumstances })),
          ),
        );
        const start = { policy: documentOf(policy), events: [] };
        const [erasing, deleting] = [await saysoWith(start), await saysoWith(start)];
        const reasonsIn = async ({ engine, key }) =>
          (await engine.checks.batch(key, { checks })).results.map(({ reason }) => reason);
        for (const [step, next] of shuffled.entries()) {
          const leaving = (type: string, more = {}) =>
            step % 8 === 7
              ? [
                  event(
                    type,
                    { principal: PRINCIPALS[step % 3], ...more },
                    { time: history[Math.min(step, 47)].time },
                  ),
                ]
              : [];
          for (const [{ engine }, events] of [
            [erasing, [next, ...leaving('principal.erased')]],
            [deleting, [next, ...leaving('principal.deleted', { keepBlocks: true })]],
          ] as const) {
            const parsed = parseEvents(events, erasing.clock.time * 1000);
            await engine.writer.commit({}, parsed, (write) => write.applyRequest(parsed));
          }
          expect([step, await reasonsIn(erasing)]).toEqual([step, await reasonsIn(deleting)]);
        }
      },
    );

    describe.each([ANN, 'u_ann', 'auth0|123', 'zo"ë\\x'])('of %s', (id) => {
      const erasure = event('principal.erased', { principal: id });
      const back = grant(id, 'other');
      const manager = { resource: id, link: 'manager', to: 'bo' };
      const links = [
        event('link.added', { resource: 'doc', link: 'author', to: id }),
        event('link.added', manager),
      ];
      const block = { principal: id, resource: 'ws' };
      const once = { ...grant(id), source: 'app', id: `grant-${id}` };
      const unrelated = { ...grant('bo'), source: 'app', id: `for-${id}` };
      const approves = { principal: 'bo', verb: 'approve', resource: 'doc' };
      const denial = 'originator_not_entitled';

      it.each([
        [
          'a link from them can be removed',
          [...links, erasure, event('link.removed', manager)],
          approves,
          denial,
        ],
        [
          'so it can once they are back',
          [...links, erasure, back, event('link.removed', manager)],
          approves,
          denial,
        ],
        ['a repeat of an old grant stays one', [once, erasure, back, once], reads(id), denial],
        [
          "so does that of someone else's",
          [unrelated, event('role.revoked', grant('bo').data), erasure, unrelated],
          reads('bo'),
          denial,
        ],
        [
          'an old export does not divert revocations',
          [
            grant(id),
            event('principal.erased', { principal: aliasOf(id).pseudonym }),
            event('role.revoked', grant(id).data),
          ],
          reads(id),
          denial,
        ],
        [
          'an agent that was cut off stays so',
          [grant('bo'), event('delegation.revoked', { principal: 'bo', actor: id }), erasure, back],
          { ...reads('bo'), delegation: agent({ actor: id }) },
          'delegation_revoked',
        ],
        [
          'a block that was lifted stays so',
          [
            event('access.unblocked', block),
            erasure,
            grant(id),
            event('access.blocked', block, { time: iso(-3_600_000) }),
          ],
          reads(id),
          'granted',
        ],
      ])('%s', async (_, events, question, reason) => {
        const sayso = await saysoWith();
        for (const each of events) await sayso.send(each);
        expect(await reasonOf(sayso, question)).toBe(reason);
      });

      it('reaches links that a sync lists, also if it is sent twice', async () => {
        const sayso = await saysoWith();
        await sayso.engine.sync.apply(sayso.key, {
          source: 'hr',
          asOf: iso(0),
          events: [grant(id), ...links],
        });
        const trace = id.split('"')[0] === id ? id : '"ë\\';
        expect(await tracesOf(sayso, trace)).toHaveLength(1);
        await sayso.send(erasure, erasure);
        expect(await tracesOf(sayso, trace)).toEqual([]);
      });
    });

    it('does not bring back a ban that was lifted', async () => {
      const roles = { ...POLICY.roles, banned: {} };
      const sayso = await saysoWith({
        policy: { ...POLICY, roles, rules: { ...POLICY.rules, see: 'viewer but not banned' } },
      });
      const ban = { principal: ANN, role: 'banned', resource: 'org' };
      const lift = event('role.revoked', ban);
      for (const each of [event('role.granted', { ...ban, label: 'spam' }), lift, ERASED, grant(ANN)])
        await sayso.send(each);
      expect(await reasonOf(sayso, { ...reads(), verb: 'see' })).toBe('granted');
    });

    it('gets nobody past a condition that keeps their id out', async () => {
      const roles = { viewer: { verbs: [{ verb: 'read', when: 'principal.id != "u_ann"' }] } };
      const sayso = await saysoWith({ policy: { ...POLICY, roles: { ...POLICY.roles, ...roles } } });
      await sayso.send(PUBLIC, event('principal.erased', { principal: 'u_ann' }));
      expect(await sayso.check(reads('bo'))).toMatchObject({ allowed: true });
      expect(await sayso.check(reads('u_ann'))).toMatchObject({ allowed: false });
    });

    it.each(['resource.properties', 'params'])(
      'lets a list in %s keep her out when she is back',
      async (holder) => {
        const policy = { ...POLICY, conditions: { open: `!(principal.id in ${holder}.barred)` } };
        const sayso = await saysoWith({ policy });
        const condition = { name: 'open', params: { barred: [ANN] } };
        await sayso.send(place('doc', 'ws', { properties: { barred: [ANN] } }), {
          ...PUBLIC,
          data: { ...PUBLIC.data, condition },
        });
        await sayso.send(ERASED);
        await sayso.send(grant(ANN, 'other'), grant('bo', 'other'));
        expect(await reasonOf(sayso, reads())).toBe('originator_not_entitled');
        expect(await sayso.list('principalPage', { verb: 'read', resource: 'doc' })).toEqual(['bo']);
      },
    );

    it('leaves alone what she brings when she is back before it has finished', async () => {
      const sayso = await saysoWith();
      await sayso.send(ERASED, event('principal.upserted', { principal: ANN, properties: { email: ANN } }));
      expect((await exported(sayso)).map(({ data }) => data)).toContainEqual({
        principal: ANN,
        properties: { email: ANN },
      });
    });

    it('answers alike if it comes after a newer grant', async () => {
      const sayso = await saysoWith();
      await sayso.send(grant(ANN));
      sayso.clock.time += 600_000;
      await sayso.send({ ...grant(ANN, 'other'), time: iso(600_000) });
      await sayso.send({ ...ERASED, time: iso(1500) });
      expect(await sayso.list('resourcePage', { principal: ANN, verb: 'read' })).toEqual(['other']);
      expect(await tracesOf(sayso, ANN)).toEqual([]);
    });

    it('changes no resource, group or value that only has the same id', async () => {
      const sayso = await saysoWith();
      const others = [
        place('top_secret', 'org', { properties: { class: 'top_secret' } }),
        event('link.added', { resource: 'top_secret', link: 'author', to: 'bo' }),
        event('member.added', { principal: 'bo', group: 'top_secret' }),
      ];
      await sayso.send(...others);
      const before = await exported(sayso);
      await sayso.send(grant('top_secret'), event('principal.erased', { principal: 'top_secret' }));
      expect((await exported(sayso)).filter(({ data }) => !data.principal?.startsWith('erased_'))).toEqual(
        before,
      );
    });

    it('takes her out of dead letters, which stay open', async () => {
      const sayso = await saysoWith();
      const values = [
        JSON.stringify([
          event('principal.upserted', { principal: ANN, properties: { name: 'Marigold' }, stray: 1 }),
        ]),
        `\0\xff${ANN}\x02`,
        '{ "about": "bo" }',
      ];
      await sayso.store.write(async (transaction) => {
        for (const [offset, value] of values.entries()) {
          const record = {
            topic: 't',
            partition: 0,
            offset,
            timestamp: 0,
            key: Buffer.from(ANN),
            headers: {},
          };
          const letter = { id: `dl_${offset}`, refusedAt: 0, reason: `"${ANN}" is wrong`, holds: [ANN] };
          transaction.openDeadLetter({
            ...letter,
            record: { ...record, value: Buffer.from(value, 'latin1') },
          });
        }
      });
      await sayso.send(ERASED);
      const { letters } = await sayso.engine.deadLetters.list(10);
      expect(letters.map(({ record }) => [String(record.key), record.value.toString('latin1')])).toEqual([
        [GONE, JSON.stringify([event('principal.upserted', { principal: GONE, properties: {}, stray: 1 })])],
        [GONE, `\0\xff${GONE}\x02`],
        [GONE, values[2]],
      ]);
      expect(await tracesOf(sayso, ANN)).toEqual([]);
    });

    it('is taken up by another node if its own stops', async () => {
      const sayso = await withAnn();
      const [{ engine, clock, store }, events] = [sayso, parseEvents(ERASED, sayso.clock.time * 1000)];
      await engine.writer.commit({}, events, (write) => write.applyRequest(events));
      await engine.close();
      expect(await tracesOf(sayso, ANN)).toHaveLength(1);
      clock.time += 60_000;
      const other = createEngine(clock, store);
      await other.start();
      await eventually(async () => expect(await tracesOf(sayso, ANN)).toEqual([]));
      await other.close();
    });

    it('can be previewed', async () => {
      const sayso = await withAnn();
      const { lost, gained } = await sayso.engine.previews.preview(sayso.key, { events: [ERASED] });
      expect(lost.sample.map(({ principal }) => principal)).toContain(ANN);
      expect(gained.sample).toEqual([]);
      expect(await reasonOf(sayso, reads())).toBe('granted');
    });
  });
}
