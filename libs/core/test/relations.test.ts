import { describe, expect, it } from '@jest/globals';
import { formatMilliseconds, LIMITS, parseCheck } from '#api';
import { decide, explain, parsePolicy, successionOf } from '#core';
import {
  at,
  block,
  change,
  event,
  grant,
  join,
  leave,
  Ledger,
  link,
  move,
  NOW,
  place,
  quit,
  remove,
  revoke,
  SECOND,
  share,
  stamped,
  TREE,
  unlink,
} from './ledger.js';

const ROLES = `
roles:
  viewer: { verbs: [read] }
  editor: { includes: [viewer], verbs: [write] }
  member: {}
  banned: {}
links: [owner, boss]
conditions:
  small: context.amount <= params.limit
  capped: context.amount <= context.limit
  morning: now.getHours("UTC") < 12
  locked: resource.properties.locked
`;
const MS = NOW / 1000;
const inHours = (hours: number) => formatMilliseconds(MS + hours * 3_600_000);

async function worldOf(more: string, ...events: object[]) {
  const ledger = new Ledger(parsePolicy(ROLES + more));
  for (const each of [...TREE, ...events]) await ledger.send(each);
  const may = (principal, verb, resource, { now = MS, ...rest } = {}) =>
    decide(ledger.world, parseCheck({ principal, verb, resource, ...rest }, now), now).allowed;
  return { ledger, may };
}

describe('a policy is refused, with its line, for', () => {
  it.each([
    [
      'a misspelt name',
      'rules: { see: veiwer }',
      /line 13: rules\.see: "veiwer" is no verb, role or link; did you mean "viewer"/,
    ],
    [
      'an undeclared link',
      'rules: { see: viewer of ownr }',
      /"ownr" is not in "links"; did you mean "owner"/,
    ],
    ['mixed operators', 'rules: { see: viewer or editor and member }', /"or" and "and" need parentheses/],
    ['a negation by itself', 'rules: { see: not banned }', /expected a name, but found "not"/],
    ['an open parenthesis', 'rules: { see: (viewer or editor }', /expected an operator or "\)", but it ends/],
    ['two names in a row', 'rules: { see: viewer editor }', /expected "or", "and", "but not" or "of"/],
    ["a rule that ignores a role's verb", 'rules: { read: member }', /a role lists this verb/],
    ['"granted" that no role gives', 'rules: { see: granted }', /no role lists this verb/],
    ['"granted" in a requirement', 'requires: { org: granted }', /requires\.org: "granted" needs a verb/],
    ['a bare "parent"', 'rules: { see: parent }', /can only follow "of"/],
    ['deep nesting', `rules: { see: viewer${' of owner'.repeat(17)} }`, /nests over 16 levels/],
    [
      'deep parentheses',
      `rules: { see: ${'('.repeat(2000)}viewer${')'.repeat(2000)} }`,
      /nests over 16 levels/,
    ],
    ['a bad rule under an odd name', 'rules: { __proto__: nothing }', /"nothing" is no verb/],
  ])('%s', (_, more, message) => expect(() => parsePolicy(ROLES + more)).toThrow(message));
});

describe('several parents', () => {
  const inBoth = [place('prj', 'globex'), link('doc', 'parent', 'prj')];

  it('a move of a subtree changes one record', async () => {
    const { ledger } = await worldOf('', ...inBoth);
    const before = new Set(ledger.stored);
    await ledger.send(move('prj', 'acme'));
    expect(new Set(ledger.stored.filter((fact) => !before.has(fact)).map(({ owner }) => owner))).toEqual(
      new Set(['resource:prj']),
    );
  });

  it('a link that makes a cycle is refused', async () => {
    const { ledger } = await worldOf('');
    await expect(ledger.send(link('acme', 'parent', 'doc'))).rejects.toMatchObject({
      code: 'resource_cycle',
    });
  });

  it('leaving a tenant ends a late grant on what was linked into it then, and not on what came later', async () => {
    const late = (resource) => at(1, grant('ann', 'viewer', resource));
    const { may } = await worldOf(
      '',
      ...inBoth,
      leave('ann', 'globex'),
      unlink('doc', 'parent', 'prj'),
      link('ws', 'parent', 'prj'),
      late('doc'),
      late('ws'),
      place('doc', 'acme'),
    );
    expect([may('ann', 'read', 'doc'), may('ann', 'read', 'ws')]).toEqual([false, true]);
  });

  it("a grant of one tenant's role keeps its meaning on a document that another tenant shares", async () => {
    const define = (under, verbs) => event('role.defined', { role: 'reviewer', under, verbs });
    const { may } = await worldOf(
      '',
      define('acme', ['read']),
      grant('ann', 'reviewer', 'ws'),
      grant('bo', 'reviewer', 'doc'),
      ...inBoth,
      define('globex', ['write']),
    );
    const verbsOf = (who) => ['read', 'write'].filter((verb) => may(who, verb, 'doc'));
    expect([verbsOf('ann'), verbsOf('bo')]).toEqual([['read'], ['read']]);
  });
});

describe('labels', () => {
  const both = [
    grant('ann', 'viewer', 'ws'),
    grant('ann', 'viewer', 'ws', { label: 'hour', expiresAt: inHours(1) }),
  ];
  const endOf = (label) => event('role.revoked', { principal: 'ann', role: 'viewer', resource: 'ws', label });

  it("an hour's access leaves the permanent one, also when it is revoked", async () => {
    const { ledger, may } = await worldOf('', ...both);
    expect(may('ann', 'read', 'doc', { now: MS + 7_200_000 })).toBe(true);
    await ledger.send(endOf('hour'));
    expect(ledger.holdings('ann').grants).toEqual([{ role: 'viewer', resource: 'ws', verbs: ['read'] }]);
  });

  it('a revocation ends them all, and a new grant brings none of the others back', async () => {
    const { ledger } = await worldOf(
      '',
      ...both,
      revoke('ann', 'viewer', 'ws'),
      grant('ann', 'viewer', 'ws'),
      at(1, grant('ann', 'viewer', 'ws', { label: 'late' })),
    );
    expect(ledger.holdings('ann').grants.map(({ label }) => label)).toEqual([undefined]);
  });

  it('a revocation by a slow clock still ends one', async () => {
    const { may } = await worldOf('', both[1], stamped(NOW - 2 * SECOND, revoke('ann', 'viewer', 'ws')));
    expect(may('ann', 'read', 'ws')).toBe(false);
  });

  it('an import gives none back', async () => {
    const { may } = await worldOf('', revoke('ann', 'viewer', 'ws'), { ...both[1], importid: 'file' });
    expect(may('ann', 'read', 'ws')).toBe(false);
  });

  it.each([
    [endOf('huor'), /no grant has the label "huor"; those that stand have none, "hour"/],
    [unlink('doc', 'ownr', 'acme'), /defines no link "ownr"/],
    [
      { ...share('editor', 'ws', 'viewer', 'doc'), type: 'role.revoked' },
      /nothing was ever granted to these holders/,
    ],
  ])('a removal that names the wrong thing is flagged (%#)', async (removal, warning) => {
    const { ledger } = await worldOf('', ...both);
    expect(await ledger.send(removal)).toMatchObject([
      { misspelt: true, warnings: [expect.stringMatching(warning)] },
    ]);
  });
});

describe('a condition on a grant', () => {
  const upTo = (name, params) => grant('ann', 'viewer', 'ws', { condition: { name, params } });

  it.each(['small', 'capped'])('has parameters that no caller can override (%s)', async (name) => {
    const { may } = await worldOf('', upTo(name, { limit: 10 }));
    expect(
      [10, 11].map((amount) =>
        may('ann', 'read', 'doc', { context: { amount, limit: 99, params: { limit: 99 } } }),
      ),
    ).toEqual([true, false]);
  });

  it("reads the node's clock", async () => {
    const { may } = await worldOf('', upTo('morning'));
    expect([11, 12].map((hours) => may('ann', 'read', 'doc', { now: MS + hours * 3_600_000 }))).toEqual([
      true,
      false,
    ]);
  });

  it('beats a grant without one on a tie, in either order', async () => {
    const events = [at(5, upTo('small', { limit: 1 })), at(5, grant('ann', 'viewer', 'ws'))];
    for (const order of [events, events.toReversed()])
      expect((await worldOf('', ...order)).may('ann', 'read', 'ws')).toBe(false);
  });

  it('is added by a slow clock, and no import takes it off', async () => {
    const plain = grant('ann', 'viewer', 'ws');
    const { may } = await worldOf('', plain, stamped(NOW - 2 * SECOND, upTo('small', { limit: 1 })), {
      ...plain,
      importid: 'file',
    });
    expect(may('ann', 'read', 'ws')).toBe(false);
  });

  it.each([
    [upTo('smal'), 'condition.name: the policy defines no condition "smal"'],
    [link('doc', 'ownr', 'ann'), 'link: the policy defines no link "ownr"'],
    [share('edtor', 'ws', 'viewer', 'doc'), 'holders.role: the policy defines no role "edtor"'],
    [link('doc', 'parent', 'acme', { expiresAt: inHours(1) }), 'takes no startsAt, expiresAt or condition'],
  ])('what the policy lacks is refused (%#)', async (bad, message) => {
    await expect((await worldOf('')).ledger.send(bad)).rejects.toThrow(message);
  });
});

describe('an exclusion', () => {
  const RULE = 'rules: { read: granted but not banned }';
  const viewer = grant('ann', 'viewer', 'ws');
  const KEEP = { keepBlocks: true };

  it('that has outlasted a change of role is shown, goes with a new id, and can be revoked', async () => {
    const { ledger, may } = await worldOf(RULE, grant('ann', 'banned', 'ws'), change('ann', 'editor', 'ws'));
    expect(ledger.holdings('ann').grants.map(({ role }) => role)).toEqual(['banned', 'editor']);
    const { steps } = await explain(ledger, { principal: 'ann', verb: 'read', resource: 'doc' }, MS);
    expect(steps.at(-1).obstacle.message).toMatch(/a ban counts until it is revoked/);
    const succession = { from: 'ann', to: 'anne', groups: new Set(), staysBehind: () => false };
    expect(await successionOf(ledger.draft(), ledger.policy, succession, MS)).toMatchObject([
      grant('anne', 'banned', 'ws'),
    ]);
    await ledger.send(revoke('ann', 'banned', 'ws'));
    expect(may('ann', 'read', 'doc')).toBe(true);
  });

  it.each([
    ['a condition that fails', [grant('ann', 'banned', 'ws', { condition: { name: 'small' } })], {}],
    [
      'a condition that the policy lacks',
      [at(1, grant('ann', 'banned', 'ws', { condition: { name: 'gone' } }))],
      {},
    ],
    ['a cycle', [share('banned', 'globex', 'banned', 'ws'), share('banned', 'ws', 'banned', 'globex')], {}],
    [
      'a block where its holders are',
      [share('member', 'globex', 'banned', 'ws'), grant('ann', 'member', 'globex'), block('ann', 'globex')],
      {},
    ],
    ['leaving out group *', [grant('@*', 'banned', 'ws')], { excludeEveryone: true }],
    [
      'properties that the check sends',
      [
        place('doc', 'ws', { properties: { locked: true } }),
        grant('ann', 'banned', 'ws', { condition: { name: 'locked' } }),
      ],
      { properties: { resource: { locked: false } } },
    ],
    ['an import', [grant('ann', 'banned', 'ws'), { ...revoke('ann', 'banned', 'ws'), importid: 'file' }], {}],
    ['a change of role', [grant('ann', 'banned', 'ws'), change('ann', 'editor', 'ws')], {}],
    ['leaving and coming back', [grant('ann', 'banned', 'ws'), leave('ann', 'acme'), viewer], {}],
    [
      'having left before it arrives',
      [leave('ann', 'acme'), at(1, grant('ann', 'banned', 'ws')), viewer],
      {},
    ],
    [
      'a move that revokes grants',
      [grant('ann', 'banned', 'doc'), move('ws', 'globex', 'revoke-subtree'), viewer],
      {},
    ],
    ['inherit: false', [grant('ann', 'banned', 'acme'), place('ws', 'acme', { inherit: false })], {}],
    [
      'a parent that a listing drops',
      [
        grant('ann', 'banned', 'globex'),
        link('doc', 'parent', 'globex'),
        unlink('doc', 'parent', 'globex', KEEP),
      ],
      {},
    ],
    ...[
      event('member.removed', { principal: 'ann', group: 'temps', ...KEEP }),
      event('group.deleted', { group: 'temps', ...KEEP }),
      event('group.deleted', { group: 'outside', ...KEEP }),
      event('principal.deleted', { principal: 'ann', ...KEEP }),
    ].map((removal) => [
      `${removal.type} with keepBlocks`,
      [grant('@outside', 'banned', 'ws'), join('@temps', 'outside'), join('ann', 'temps'), removal, viewer],
      {},
    ]),
    [
      'an older revocation that arrives late',
      [grant('ann', 'banned', 'ws'), stamped(NOW - 2 * SECOND, revoke('ann', 'banned', 'ws'))],
      {},
    ],
  ])('is not lifted by %s', async (_, events, more) => {
    expect((await worldOf(RULE, viewer)).may('ann', 'read', 'doc', more)).toBe(true);
    expect((await worldOf(RULE, viewer, ...events)).may('ann', 'read', 'doc', more)).toBe(false);
  });
});

it("no rule leads a customer's role to a reserved verb", async () => {
  const { may } = await worldOf(
    'rules: { pay: editor, sign: editor }\nreservedVerbs: [pay]',
    event('role.defined', { role: 'own', verbs: [], includes: ['editor'] }),
    grant('ann', 'own', 'ws'),
    grant('bo', 'editor', 'ws'),
  );
  expect([may('ann', 'sign', 'ws'), may('ann', 'pay', 'ws'), may('bo', 'pay', 'ws')]).toEqual([
    true,
    false,
    true,
  ]);
});

it('holders of a resource or a role that is made again get nothing that the old ones had', async () => {
  const own = event('role.defined', { role: 'own', verbs: [] });
  const { ledger, may } = await worldOf(
    '',
    own,
    share('member', 'globex', 'viewer', 'doc'),
    share('own', 'acme', 'viewer', 'doc'),
  );
  const holders = [grant('ann', 'member', 'globex'), grant('bo', 'own', 'acme')];
  await ledger.send(...holders);
  expect([may('ann', 'read', 'doc'), may('bo', 'read', 'doc')]).toEqual([true, true]);
  await ledger.send(
    remove('globex'),
    place('globex'),
    event('role.deleted', { role: 'own' }),
    own,
    ...holders,
  );
  expect([may('ann', 'read', 'doc'), may('bo', 'read', 'doc')]).toEqual([false, false]);
});

describe('facts for one check', () => {
  const RULE = 'rules: { approve: boss of owner }';
  const [before, after] = [inHours(-1), inHours(1)];
  const later = MS + 7_200_000;

  it.each([
    ['a membership', 'read', [grant('@staff', 'viewer', 'ws')], join('ann', 'staff'), quit('ann', 'staff')],
    [
      'a membership of a deleted group',
      'read',
      [grant('@all', 'viewer', 'ws')],
      join('ann', 'all'),
      event('principal.deleted', { principal: 'ann' }),
    ],
    ['a grant', 'read', [], grant('ann', 'viewer', 'ws'), revoke('ann', 'viewer', 'ws')],
    ['a grant in a tenant that was left', 'read', [], grant('ann', 'viewer', 'ws'), leave('ann', 'acme')],
    [
      'a grant to holders',
      'read',
      [grant('ann', 'member', 'globex')],
      share('member', 'globex', 'viewer', 'ws'),
      event('grants.revoked', { resource: 'ws' }),
    ],
    [
      'a link',
      'approve',
      [link('bo', 'boss', 'ann')],
      link('doc', 'owner', 'bo'),
      unlink('doc', 'owner', 'bo'),
    ],
    [
      'a parent',
      'read',
      [grant('ann', 'viewer', 'globex')],
      link('doc', 'parent', 'globex'),
      unlink('doc', 'parent', 'globex'),
    ],
  ])(
    '%s counts for that check alone, unless it was revoked since its time',
    async (_, verb, stored, fact, removal) => {
      const { ledger, may } = await worldOf(RULE, ...stored);
      const sending = (time?) => ({ facts: [{ ...fact, time }], now: later });
      const explained = async (time?) => {
        const { facts } = sending(time);
        return (
          await explain(ledger, parseCheck({ principal: 'ann', verb, resource: 'doc', facts }, later), later)
        ).allowed;
      };
      expect([may('ann', verb, 'doc', sending()), await explained(), may('ann', verb, 'doc')]).toEqual([
        true,
        true,
        false,
      ]);
      await ledger.send(removal);
      const times = [undefined, before, after, inHours(3)];
      expect(times.map((time) => may('ann', verb, 'doc', sending(time)))).toEqual([
        false,
        false,
        true,
        false,
      ]);
      expect(await Promise.all(times.map(explained))).toEqual([false, false, true, false]);
    },
  );

  it('go by the time of the delegation', async () => {
    const { may } = await worldOf('', grant('@staff', 'viewer', 'ws'), quit('ann', 'staff'));
    const asked = (issuedAt) => ({
      facts: [join('ann', 'staff')],
      delegation: { actor: 'bot', scopes: ['read'], issuedAt },
      now: later,
    });
    expect([before, after].map((time) => may('ann', 'read', 'doc', asked(time)))).toEqual([false, true]);
  });

  it("bring a group's blocks, even where they give nothing", async () => {
    const { ledger } = await worldOf(
      '',
      grant('ann', 'viewer', 'ws'),
      join('@temps', 'outside'),
      block('@outside', 'ws'),
      quit('ann', 'temps'),
    );
    const check = parseCheck(
      { principal: 'ann', verb: 'read', resource: 'doc', facts: [join('ann', 'temps')] },
      MS,
    );
    expect(await explain(ledger, check, MS)).toMatchObject({
      reason: 'blocked',
      block: { group: 'outside' },
    });
  });

  it.each([
    [[revoke('ann', 'banned', 'ws')], /facts\[0\]\.type: must be "member.added"/],
    [[join('ann', 'staff', { expires: 'soon' })], /unknown key "expires"/],
    [Array(LIMITS.factsPerCheck + 1).fill(join('ann', 'staff')), /at most 256/],
  ])('are refused if they are malformed (%#)', (facts, message) => {
    expect(() => parseCheck({ principal: 'ann', verb: 'read', resource: 'doc', facts }, MS)).toThrow(message);
  });
});

describe('limits', () => {
  const RULE = 'rules: { manage: boss or manage of boss }';
  const bossesUpTo = (count: number) =>
    Array.from({ length: count }, (_, index) => link(`p${index}`, 'boss', `p${index + 1}`));

  it('a chain is followed to the stated depth, and past that the error names it', async () => {
    const { ledger, may } = await worldOf(RULE);
    await ledger.send(...bossesUpTo(150));
    expect([may('p101', 'manage', 'p0'), may('ann', 'manage', 'p50')]).toEqual([true, false]);
    expect(() => may('p102', 'manage', 'p0')).toThrow(/limit of 100 levels/);
  });

  it('so is breadth', async () => {
    const { ledger, may } = await worldOf(RULE);
    await ledger.send(...Array.from({ length: 4000 }, (_, index) => link('doc', 'boss', `p${index}`)));
    expect(() => may('ann', 'manage', 'doc')).toThrow(
      expect.objectContaining({ code: 'too_large', message: expect.stringMatching(/limit of 10000 steps/) }),
    );
  });

  it('a graph in which all lead to all takes as many steps as it has links', async () => {
    const { ledger, may } = await worldOf(RULE);
    const people = Array.from({ length: 40 }, (_, index) => `p${index}`);
    await ledger.send(...people.flatMap((one) => people.map((other) => link(one, 'boss', other))));
    expect(may('ann', 'manage', 'p0')).toBe(false);
  });

  it('what a cycle left undecided is decided once the rest is known', async () => {
    const { may } = await worldOf(
      'rules: { a: b or member, b: a and member, both: a and b }',
      grant('ann', 'member', 'ws'),
    );
    expect(may('ann', 'both', 'ws')).toBe(true);
  });
});
