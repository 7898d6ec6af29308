import { describe, expect, it } from '@jest/globals';
import { compilePolicy, parsePolicy, policyAsYaml } from '#core';

const refusal = (code: string, message: RegExp) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });
const always = (...verbs: string[]) => new Map(verbs.map((verb) => [verb, 'always']));
const many = (count: number, make) => Array.from({ length: count }, (_, index) => make(index));

describe('a policy', () => {
  const yaml = `
roles:
  admin: { includes: [editor, viewer], verbs: [members:invite] }
  editor:
    includes: [viewer]
    verbs:
      - documents:write
  viewer: { verbs: [documents:read] }
  guest: {}
`;

  it('gives each role its own verbs and those of all that it includes', () => {
    const { roles, verbs } = parsePolicy(yaml);
    expect(roles.get('admin')).toEqual(always('members:invite', 'documents:write', 'documents:read'));
    expect(roles.get('viewer')).toEqual(always('documents:read'));
    expect(roles.get('guest')).toEqual(always());
    expect(verbs).toEqual(new Set(roles.get('admin')?.keys()));
  });

  it('reads the same from JSON and from the YAML that it prints', () => {
    const policy = parsePolicy(yaml);
    const same = { ...policy, rolesIncluding: expect.any(Function) };
    expect(parsePolicy(JSON.stringify(policy.document))).toEqual(same);
    expect(parsePolicy(policyAsYaml(policy.document))).toEqual(same);
  });

  it.each(['__proto__', 'constructor', '007', 'true', 'null', '"<<"', '"// a, b\u00a0"'])(
    'may name a role %s',
    (written) => {
      const { document } = parsePolicy(`roles:\n  ${written}: { verbs: [read] }`);
      const name = written.replaceAll('"', '');
      const stored = compilePolicy(JSON.parse(JSON.stringify(document)));
      expect([...stored.roles]).toEqual([[name, always('read')]]);
      expect([...parsePolicy(policyAsYaml(document)).roles.keys()]).toEqual([name]);
    },
  );

  it.each([
    [
      'markers around it',
      '---\n---\nroles: { a: { verbs: [read] }, b: { verbs: [read] } }\n...\n---\n# end\n',
    ],
    ['a directive', '%YAML 1.2\n---\nroles: { a: { verbs: [!!str read] }, b: { verbs: [read] } }'],
    ['a merge key', 'roles:\n  a: &base { verbs: [read] }\n  b:\n    <<: *base'],
    [
      'a merge that is overridden',
      'roles:\n  a: { <<: [{ verbs: [x] }], verbs: &v [read] }\n  b: { verbs: *v }',
    ],
  ])('may be written with %s', (_, text) => {
    expect(parsePolicy(text).document).toEqual({ roles: { a: { verbs: ['read'] }, b: { verbs: ['read'] } } });
  });

  it('may use one anchor in every role', () => {
    const merging = many(2000, (n) => `  r${n}: { <<: *base }`);
    expect(parsePolicy(['roles:', '  a: &base { verbs: [read] }', ...merging].join('\n')).roles.size).toBe(
      2001,
    );
  });

  it('may chain as many roles as it may hold', () => {
    const chain = many(10_000, (n) => [`r${n}`, n === 0 ? { verbs: ['read'] } : { includes: [`r${n - 1}`] }]);
    expect(compilePolicy({ roles: Object.fromEntries(chain) }).roles.get('r9999')).toEqual(always('read'));
  });
});

describe('a policy is refused', () => {
  it.each([
    ['broken YAML', 'roles: [', /^not valid YAML or JSON/],
    ['nesting without end', '['.repeat(10_000), /^not valid YAML or JSON/],
    ['two documents', 'roles: {}\n---\nroles: {}', /^not valid YAML or JSON/],
    [
      'aliases without end',
      many(40, (n) => `k${n}: &a${n} [${n ? `*a${n - 1}, *a${n - 1}` : 'x'}]`).join('\n'),
      /aliases make it/,
    ],
    ['an alias within its own anchor', 'roles: &a { b: *a }', /no anchor before it/],
    ['a comment in JSON', '{"roles": {"a": {"verbs": [\n// "x",\n"y"]}}}', /at line 2, JSON has no comments/],
    [
      'a reserved verb that no role has',
      'roles: {}\nreservedVerbs: [raed]',
      /^line 2: .*no role has the verb "raed"/,
    ],
    ['a role defined twice', 'roles: { a: {}, "a": {} }', /"a" is not unique/],
    ['an empty text', '', /must be an object/],
    ['no roles', '{}', /^line 1: roles: is required/],
    ['an unknown section', 'roles: {}\ngrants: {}', /unknown key "grants"/],
    ['a misspelt key', 'roles: { a: { verb: [read] } }', /^line 1: roles\.a: unknown key "verb"/],
    [
      'a verb that is no string',
      'roles: { a: { verbs: [read, 7] } }',
      /^line 1: roles\.a\.verbs\[1\]: must be a string/,
    ],
    ['an empty role name', 'roles: { "": {} }', /must be 1 to 512 bytes/],
    ['an undefined inclusion', 'roles: { a: { includes: [toString] } }', /"toString", which is not defined/],
    ['a role that includes itself', 'roles: { a: { includes: [a] } }', /circle/],
    [
      'a circle of roles',
      'roles: { a: { includes: [b] }, b: { includes: [c] }, c: { includes: [a] } }',
      /circle/,
    ],
  ])('for %s', (_, text, message) => {
    expect(() => parsePolicy(text)).toThrow(refusal('invalid_policy', message));
  });

  it.each([
    ['an unknown key', '  b:\n    includes: [a]\n    verb: [x]', /^line 6: roles\.b: unknown key "verb"/],
    [
      'a missing include',
      '  b:\n    includes:\n      - a\n      - c',
      /^line 7: .*"c", which is not defined/,
    ],
    ['a circular include', '  b: { includes: [c] }\n  c:\n    includes: [b]', /^line [46]: .*circle/],
    [
      'bad CEL',
      '  b:\n    verbs:\n      - verb: x\n        when: 1 +',
      /^line 7: roles\.b\.verbs\[0\]\.when: /,
    ],
    [
      'a misspelt "when"',
      '  b:\n    verbs:\n      - x\n      - { verb: x, if: y }',
      /^line 7: .*unknown key "if"/,
    ],
    [
      'a "!" that YAML would drop',
      '  b:\n    verbs:\n      - verb: x\n        when: ! context.locked',
      /line 7, .*in quotes/,
    ],
    [
      'a "!" that YAML takes for a tag',
      '  b: { verbs: [{ verb: x, when: !context.locked }] }',
      /line 4, .*in quotes/,
    ],
    [
      'two verbs in one item',
      '  b:\n    verbs:\n      - read, list',
      /"read, list" would be one name, at line 6/,
    ],
    [
      'a missing dash',
      '  b:\n    verbs:\n      - read\n        list',
      /"read list" would be one name, at line 6/,
    ],
    ['a missing comma', '  b: { verbs: [a:read a:list] }', /"a:read a:list" would be one name, at line 4/],
    [
      'two verbs for one condition',
      '  b:\n    verbs:\n      - verb: a, b',
      /"a, b" would be one name, at line 6/,
    ],
    ['a fault after a bare CR', '  b: {}\r  a: {}', /"a" is not unique, at line 5/],
    ['a no-break space', '  b:\n    verbs:\u00a0[read]', /line 5, there is a no-break/],
    ['a repeated role', '  a: {}', /"a" is not unique, at line 4/],
    ['broken YAML', '  b: { verbs: x y: z }', /at line 4/],
  ])('with the line of %s', (_, rest, message) => {
    const text = `# Roles\nroles:\n  a: { verbs: [read] }\n${rest}\n`;
    for (const saved of [text, text.replaceAll('\n', '\r\n')]) {
      expect(() => parsePolicy(saved)).toThrow(refusal('invalid_policy', message));
    }
  });

  it.each([
    ['{ verbs: [raed], max: 1, per: 1m }', /^line 4: budgets\[1\].verbs\[0\]: "raed" is in no role/],
    ['{ verbs: [read], max: 1, per: 1m }', /^line 4: .*"read" already has a budget/],
    ['{ verbs: [write], max: -1, per: 1m }', /^line 4: .*max: must be a whole number from 0/],
    ['{ verbs: [write], max: 1, per: 600 }', /^line 4: .*per: must be a duration/],
    ['{ verbs: [write], max: 1, per: 31d }', /^line 4: .*per: must be at most 30d/],
  ])('for the budget %s', (budget, message) => {
    const text = `roles: { a: { verbs: [read, write] } }\nbudgets:\n- { verbs: [read], max: 0, per: 30d }\n- ${budget}`;
    expect(() => parsePolicy(text)).toThrow(refusal('invalid_policy', message));
  });

  it.each([
    ['of one verb', many(101, (n) => ({ verb: 'read', when: `context.n == ${n}` })), /"read" has over 100/],
    ['in all', many(1001, (n) => ({ verb: `v${n}`, when: `context.n == ${n}` })), /over 1000 different/],
  ])('for too many conditions %s', (_, verbs, message) => {
    expect(() => compilePolicy({ roles: { a: { verbs } } })).toThrow(refusal('too_large', message));
  });

  it('for more than 10,000 roles', () => {
    const text = `roles:\n${many(10_001, (n) => `  r${n}: {}\n`).join('')}`;
    expect(() => parsePolicy(text)).toThrow(refusal('too_large', /10000 roles/));
  });

  it('for more than a million pairs of a role and a verb', () => {
    const heirs = Object.fromEntries(many(1000, (n) => [`r${n}`, { includes: ['base'] }]));
    const roles = { base: { verbs: many(1000, (n) => `v${n}`) }, ...heirs };
    expect(() => compilePolicy({ roles })).toThrow(refusal('too_large', /1000000 verbs/));
  });
});
