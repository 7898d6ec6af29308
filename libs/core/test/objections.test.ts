import { describe, expect, it } from '@jest/globals';
import { applyEvent, parseEvent } from '#core';
import { at, change, grant, leave, Ledger, move, NOW, place, POLICY, quit, remove, TREE } from './ledger.js';

describe.each([
  ['a move that makes a cycle', move('acme', 'doc'), 'resource_cycle', /"acme" under "doc" makes a cycle/],
  ['a resource as its own parent', place('ws', 'ws'), 'resource_cycle', /makes a cycle/],
  [
    "a change of a live resource's type",
    place('ws', 'acme', { type: 'drive' }),
    'type_conflict',
    /data\.type/,
  ],
  ['a grant of an unknown role', grant('ann', 'owner', 'ws'), 'unknown_role', /data\.role.*"owner"/],
])('%s', (_, doubtful, code, message) => {
  const warned = { outcome: 'applied', warnings: [expect.stringMatching(message)] };

  it('is refused if it comes untimed in a request', async () => {
    const ledger = await Ledger.after(...TREE);
    await expect(ledger.send(doubtful)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  it('is applied with a warning if it has a time, or comes from Kafka', async () => {
    expect(await (await Ledger.after(...TREE)).send(at(5, doubtful))).toMatchObject([warned]);
    expect(await (await Ledger.after(...TREE)).consume(doubtful, NOW)).toMatchObject(warned);
  });
});

it('a cycle is found, even one as long as the tree may be deep', async () => {
  const ledger = new Ledger();
  await ledger.send(...Array.from({ length: 100 }, (_, depth) => place(`r${depth + 1}`, `r${depth}`)));
  await expect(ledger.send(move('r0', 'r100'))).rejects.toMatchObject({ code: 'resource_cycle' });
});

it('a link that a deletion has ended is no part of a cycle', async () => {
  const ledger = await Ledger.after(...TREE, remove('acme'));
  expect(await ledger.send(place('acme', 'doc'))).toMatchObject([{ warnings: [] }]);
});

it('role.changed to an unknown role still revokes, with a warning', async () => {
  const ledger = await Ledger.after(grant('ann', 'viewer', 'doc'));
  const applied = await ledger.send(change('ann', 'owner', 'doc'));
  expect(applied).toMatchObject([
    { warnings: expect.arrayContaining([expect.stringContaining('no role "owner"')]) },
  ]);
  expect(ledger.reach('ann')).toEqual([]);
});

it('removing a principal from group * changes no access, and warns of that', async () => {
  const ledger = await Ledger.after(grant('@*', 'viewer', 'doc'), grant('ann', 'viewer', 'other'));
  const applied = await ledger.send(quit('ann', '*'));
  expect(applied).toMatchObject([{ warnings: [expect.stringContaining('holds every principal')] }]);
  expect(ledger.reach('ann')).toEqual(['doc']);
});

it('a refused request leaves nothing in a draft that later requests share', async () => {
  const draft = (await Ledger.after(...TREE, grant('ann', 'viewer', 'doc'))).draft();
  const request = (...events) =>
    draft.allOrNothing(async () => {
      for (const one of events)
        await applyEvent(draft, parseEvent(one, NOW), { via: 'request', now: NOW }, POLICY);
    });
  const refused = request(leave('ann', 'acme'), move('ws', 'globex'), move('globex', 'doc'));
  await expect(refused).rejects.toMatchObject({ code: 'resource_cycle' });
  expect({ changed: draft.changed, era: draft.era }).toEqual({ changed: [], era: 0 });

  await request(at(1, grant('ann', 'editor', 'doc')), leave('ann', 'globex'));
  expect(draft.changed).toMatchObject([{ kind: 'grant', value: 'never' }, { kind: 'departure' }]);
});
