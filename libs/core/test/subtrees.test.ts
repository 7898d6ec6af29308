import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { LIMITS } from '#api';
import { compilePolicy, explain } from '#core';
import { Model } from '../../../test/support/model.js';
import {
  at,
  block,
  event,
  grant,
  leave,
  Ledger,
  link,
  move,
  NOW,
  place,
  POLICY,
  remove,
  revoke,
  SECOND,
  stamped,
  TREE,
} from './ledger.js';

const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));

/** Counts the facts that writes load from now on. */
function countLoads(ledger: Ledger) {
  const counts = { facts: 0 };
  for (const name of ['inSlots', 'related', 'lineage']) {
    const load = ledger.facts[name].bind(ledger.facts);
    ledger.facts[name] = async (...query) => {
      const facts = await load(...query);
      counts.facts += facts.length;
      return facts;
    };
  }
  return counts;
}

describe.each([
  ['access.revoked', leave('ann', 'ws')],
  ['revoke-subtree', move('ws', 'globex', 'revoke-subtree')],
  ['grants.revoked', event('grants.revoked', { resource: 'ws', subtree: true })],
])('%s of a large subtree', (_, ending) => {
  const documents = times(1200, (index) => `doc_${index}`);
  const grants = documents.map((id) => grant('ann', 'viewer', id));
  const held = (ledger: Ledger) => ledger.holdings('ann').grants.map(({ resource }) => resource);
  async function crowded(...events: object[]) {
    const ledger = await Ledger.after(...TREE);
    await ledger.send(...documents.map((id) => at(0, place(id, 'ws'))), ...events);
    return ledger;
  }

  it('loads and writes only a few facts', async () => {
    const ledger = await crowded(...[...grants, grant('ann', 'viewer', 'acme')].map((each) => at(1, each)));
    const [loads, stored] = [countLoads(ledger), ledger.stored.length];
    await ledger.send(ending);
    expect(loads.facts).toBeLessThan(20);
    expect(ledger.stored.length - stored).toBeLessThan(5);
    expect(held(ledger)).toEqual(['acme']);
  });

  it('comes after a grant from a fast clock there, and not after one elsewhere', async () => {
    const ledger = await crowded(
      stamped(NOW + SECOND, grants[7]),
      stamped(NOW + 2 * SECOND, grant('ann', 'viewer', 'acme')),
    );
    expect(await ledger.send(ending)).toMatchObject([{ stamp: NOW + SECOND + 1, accessStands: false }]);
    expect(held(ledger)).toEqual(['acme']);
  });

  it('comes after them all, however many are ahead', async () => {
    const ledger = await crowded(...grants.map((each, index) => stamped(NOW + SECOND + index, each)));
    const loads = countLoads(ledger);
    await ledger.send(ending);
    expect(loads.facts).toBeLessThan(30);
    expect(held(ledger)).toEqual([]);
  });

  it('from a slow clock, or late from Kafka, wins over any number of untimed grants', async () => {
    const [timed, recorded] = [await crowded(...grants), await crowded(...grants)];
    await timed.send(stamped(NOW - SECOND, ending));
    await recorded.consume(ending, NOW - SECOND);
    expect([held(timed), held(recorded)]).toEqual([[], []]);
  });

  it('keeps its time among any number of timed grants, and says that they stand', async () => {
    const ledger = await crowded(...grants.map((each, index) => at(index < 100 ? 4 : 6, each)));
    expect(await ledger.send(at(5, ending))).toMatchObject([{ outcome: 'applied', accessStands: true }]);
    expect(held(ledger)).toHaveLength(1100);
  });

  it('that is small is not misled by many newer grants elsewhere', async () => {
    const ledger = await Ledger.after(...TREE, at(1, grant('ann', 'viewer', 'doc')));
    await ledger.send(...grants.map((each) => at(6, each)));
    expect(await ledger.send(at(5, ending))).toMatchObject([{ accessStands: false }]);
  });

  it('is applied again by its repeat, to a grant that has moved in since', async () => {
    const ledger = await Ledger.after(...TREE, at(1, grant('ann', 'viewer', 'new')), at(5, ending));
    await ledger.send(at(6, place('new', 'ws')));
    expect(held(ledger)).toEqual(['new']);
    expect(await ledger.send(at(5, ending), at(5, ending))).toMatchObject([
      { outcome: 'applied' },
      { outcome: 'superseded' },
    ]);
    expect(held(ledger)).toEqual([]);
  });

  it('keeps an import from giving back a grant whose resource has moved out', async () => {
    const row = { ...grant('ann', 'viewer', 'doc'), importid: 'dump' };
    const ledger = await Ledger.after(...TREE, row, ending, move('doc', 'acme'));
    expect(await ledger.send(row)).toMatchObject([{ withheld: true }]);
    await ledger.send(grant('ann', 'viewer', 'doc'));
    expect(held(ledger)).toEqual(['doc']);
  });

  it('is what an explanation names, after a move out', async () => {
    const named = { ...ending, source: 'hr', id: 'e1' };
    const ledger = await Ledger.after(...TREE, grant('ann', 'viewer', 'doc'), named, move('doc', 'acme'));
    const { nearMisses } = await explain(
      ledger,
      { principal: 'ann', verb: 'read', resource: 'doc' },
      NOW / 1000,
    );
    expect(nearMisses).toMatchObject([{ kind: 'grant_ended', event: { id: 'e1' } }]);
  });
});

it('ends what a naive model does, through moves in and out, deletions and late grants', async () => {
  const IDS = ['a', 'b', 'c', 'd', 'e'];
  const id = fc.constantFrom(...IDS);
  const pair = fc.tuple(id, id).filter(([child, parent]) => child > parent);
  const body = fc.oneof(
    { weight: 4, arbitrary: id.map((on) => grant('ann', 'viewer', on)) },
    { weight: 6, arbitrary: pair.map(([child, parent]) => place(child, parent)) },
    pair.map(([child, parent]) => move(child, parent, 'revoke-subtree')),
    id.map((on) => leave('ann', on)),
    id.map(remove),
  );
  const history = fc.array(fc.tuple(fc.nat(3), body), { minLength: 10, maxLength: 20 });
  const property = fc.asyncProperty(fc.noBias(history), async (steps) => {
    const [ledger, model] = [new Ledger(), new Model(POLICY.document)];
    for (const [index, [lateness, each]] of steps.entries()) {
      const timed = at(20 + index - lateness * (each.type === 'role.granted' ? 4 : 1), each);
      await ledger.send(timed);
      model.apply(timed);
    }
    const placesIn = ({ grants }) => grants.map(({ resource }) => resource).sort();
    expect(placesIn(ledger.holdings('ann'))).toEqual(placesIn(model.snapshot('ann')));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

describe('the depth of the tree', () => {
  const { treeDepth } = LIMITS;
  const chain = (length: number, name = 'r') =>
    times(length, (index) => place(`${name}${index + 1}`, `${name}${index}`));
  const refusal = {
    code: 'invalid_event',
    message: expect.stringContaining(`over ${treeDepth} levels deep`),
  };
  async function timed(events: object[], ledger = new Ledger()) {
    await ledger.send(...events.map((each) => at(1, each)));
    return ledger;
  }

  it.each([
    ['from the top', chain(treeDepth + 1)],
    ['from the foot', chain(treeDepth + 1).reverse()],
    ['by links', times(treeDepth + 1, (index) => link(`r${index + 1}`, 'parent', `r${index}`))],
  ])('may reach its limit and not pass it, %s', async (_, links) => {
    await expect(new Ledger().send(...links)).rejects.toMatchObject(refusal);
    const ledger = new Ledger();
    await ledger.send(...links.slice(0, -1), grant('ann', 'viewer', '*'));
    expect(ledger.reason('ann', 'read', `r${treeDepth}`)).toBe('granted');
    await expect(ledger.send(links.at(-1))).rejects.toMatchObject(refusal);
  });

  it('counts what a move takes along, and lets a deeper tree be made shallower', async () => {
    const ledger = await timed([...chain(60), ...chain(60, 's'), ...chain(150, 't')]);
    await expect(ledger.send(move('s0', 'r40'))).rejects.toMatchObject(refusal);
    await ledger.send(move('s0', 'r39'), move('t20', 't5'));
  });

  it('denies everyone past it, in whatever order timed events came', async () => {
    const events = [
      ...chain(150),
      grant('ann', 'viewer', 'r0'),
      block('bob', 'r0'),
      grant('bob', 'viewer', 'r150'),
    ];
    for (const ledger of [await timed(events), await timed(events.toReversed())]) {
      const reasons = [100, 101, 150].map((depth) => ledger.reason('ann', 'read', `r${depth}`));
      expect(reasons).toEqual(['granted', 'originator_not_entitled', 'originator_not_entitled']);
      expect(ledger.reason('bob', 'read', 'r150')).not.toBe('granted');
      const { cause } = await explain(
        ledger,
        { principal: 'ann', verb: 'read', resource: 'r150' },
        NOW / 1000,
      );
      expect(cause?.kind).toBe('too_deep');
    }
  });

  it('does not hide a ban that lies past it from a rule', async () => {
    const policy = compilePolicy({
      roles: { viewer: { verbs: ['read'] }, banned: {} },
      links: ['home'],
      rules: { see: 'viewer but not banned of home' },
    });
    const events = [
      ...chain(150),
      link('doc', 'home', 'r150'),
      grant('ann', 'viewer', 'doc'),
      grant('ann', 'banned', 'r0'),
    ];
    expect((await timed(events, new Ledger(policy))).reason('ann', 'see', 'doc')).not.toBe('granted');
  });

  it('does not take a grant for ended because it once lay past it', async () => {
    const ledger = await timed(chain(150));
    await ledger.send(grant('ann', 'viewer', 'r150'));
    await ledger.send(leave('ann', 'elsewhere'), move('r150', 'r1'));
    await ledger.send(stamped(NOW - SECOND, revoke('ann', 'viewer', 'r150')));
    expect(ledger.reason('ann', 'read', 'r150')).toBe('originator_not_entitled');
  });

  it('does not let a grant that was ended from past it come back', async () => {
    const row = { ...grant('ann', 'viewer', 'r150'), importid: 'dump' };
    const ledger = await timed([...chain(150), row]);
    await ledger.send(event('grants.revoked', { resource: 'r0', subtree: true }), move('r150', 'r1'), row);
    expect(ledger.reason('ann', 'read', 'r150')).toBe('originator_not_entitled');
  });
});
