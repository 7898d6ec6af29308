import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { transformer } from '@openfga/syntax-transformer';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { parse } from 'yaml';
import { apiOf } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { send, translate } from '../src/openfga/import.js';
import { runTestFile } from '../src/policy-test/run.js';
import { transportOf } from '../src/connection.js';
import { cliOf, runSayso, scratchFolder } from './cli.js';

const MODEL = `model
  schema 1.1
type user
type bot
type team
  relations
    define member: [user, team#member]
type shelf
  relations
    define reader: [user]
type book
  relations
    define place: [book with below, shelf, team]
    define banned: [user]
    define reader: ([user, user with below, user:*, bot:* with below, team#member] or reader from place) but not banned
condition below(amount: int, limit: int) {
  amount < limit || limit == 0
}
`;

const tuple = (text: string, limit?: number) => {
  const [user, relation, object] = text.split(' ');
  return {
    user,
    relation,
    object,
    ...(limit !== undefined && { condition: { name: 'below', context: { limit } } }),
  };
};

const TUPLES = [
  tuple('user:ann member team:core'),
  tuple('team:core#member member team:all'),
  tuple('team:all#member reader book:1'),
  tuple('user:bob reader shelf:a'),
  tuple('shelf:a place book:1'),
  tuple('book:1 place book:2', 5),
  tuple('user:* reader book:open'),
  tuple('bot:* reader book:open', 5),
  tuple('user:bob banned book:open'),
];

const asList = (items: object[]) => items.map((item) => `- ${JSON.stringify(item)}\n`).join('');
const inline = (model: string) => `model: |\n${model.replace(/^(?=.)/gm, '  ')}`;

/** Gives the path of the store file. */
async function saved(store: string, others: Record<string, string | Buffer> = {}) {
  const folder = await scratchFolder();
  for (const [name, text] of Object.entries({ 'store.fga.yaml': store, 'model.fga': MODEL, ...others })) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
  return join(folder, 'store.fga.yaml');
}

const storeOf = (tuples: object[], more = '') =>
  saved(`model_file: model.fga\ntuples:\n${asList(tuples)}${more}`);

async function eventsIn(file: string) {
  const events: unknown[] = [];
  for await (const { text } of (await translate(file)).events()) events.push(JSON.parse(text));
  return events;
}

describe('the translation of a model', () => {
  const policyIn = async (store, others?) => (await translate(await saved(store, others))).policy;

  it('has a verb for each relation, and a role or a link for those that tuples state', async () => {
    const { roles, links, rules, conditions } = await policyIn(inline(MODEL));
    expect(Object.keys(roles)).toEqual(['team:member', 'shelf:reader', 'book:banned', 'book:reader']);
    expect(links).toEqual(['book.place']);
    expect(rules).toEqual({
      'book:place': 'book.place',
      'book:reader':
        '(granted or book:reader of book.place or shelf:reader of book.place) but not book:banned',
    });
    expect(Object.keys(conditions)).toEqual(['below', 'user:*', 'bot:* with below']);
  });

  it('is the same from JSON, and from modules', async () => {
    const expected = await policyIn('model_file: model.fga');
    const json = transformer.transformDSLToJSON(MODEL);
    expect(await policyIn('model_file: m.json', { 'm.json': json })).toEqual(expected);
    const [core, rest] = MODEL.replace(/^model\n.*\n/, '').split(/(?= {4}define banned)/);
    const modules = {
      'm/fga.mod': "schema: '1.2'\ncontents: [core.fga, more/bans.fga]",
      'm/core.fga': `module core\n${core}`,
      'm/more/bans.fga': `module bans\nextend type book\n  relations\n${rest}`,
    };
    expect(await policyIn('model_file: m/fga.mod', modules)).toEqual(expected);
    const broken = {
      ...modules,
      'm/more/bans.fga': modules['m/more/bans.fga'].replace('not banned', 'not band'),
    };
    await expect(policyIn('model_file: m/fga.mod', broken)).rejects.toThrow(/bans\.fga: line 5: .*band/);
  });

  it.each([
    ['define banned: [user]', 'define banned [user]', /store\.fga\.yaml: line 15: /],
    ['define banned: [user]', 'define banned: [person]', /line 15: .*person/],
    ['shelf, team]', 'shelf#reader, team]', /line 16: /],
    ['book with below', 'book with above', /line 14: there is no condition "above"/],
    ['amount < limit', '"a".matches(string(limit))', /line 17: cannot be translated: .*written out/],
  ])('refuses %s as %s, with its line', async (from, to, message) => {
    await expect(policyIn(inline(MODEL.replace(from, to)))).rejects.toThrow(message);
  });
});

describe('tuples', () => {
  const csv = `user_type,user_id,user_relation,relation,object_type,object_id,condition_name,condition_context
team,core,member,member,team,all,,
bot,*,,reader,book,open,below,"{""limit"": 5}"
`;
  const two = [TUPLES[1], TUPLES[7]];

  it.each([
    ['t.yaml', asList(two)],
    ['t.yml', Buffer.from(`\ufeff${asList(two).replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['t.json', JSON.stringify(two, null, '\t')],
    ['t.jsonl', two.map((each) => JSON.stringify(each)).join('\n\n')],
    ['t.csv', csv],
    ['t.CSV', `Tuples\n${csv.replace('user_type', 'User Type').replaceAll(',', ';')}\n`],
  ])('are read from %s', async (name, text) => {
    const file = await saved(`model_file: model.fga\ntuple_files: [${name}]`, { [name]: text });
    expect(await eventsIn(file)).toEqual([
      { type: 'resource.upserted', data: { resource: 'team:all', type: 'team' } },
      {
        type: 'role.granted',
        data: {
          holders: { resource: 'team:core', verb: 'team:member' },
          role: 'team:member',
          resource: 'team:all',
        },
      },
      { type: 'resource.upserted', data: { resource: 'book:open', type: 'book' } },
      {
        type: 'role.granted',
        data: {
          ...{ group: '*', label: 'bot', role: 'book:reader', resource: 'book:open' },
          condition: { name: 'bot:* with below', params: { limit: 5 } },
        },
      },
    ]);
  });

  it.each([
    ['t.json', JSON.stringify(two).slice(0, -1), 'line 1: the list does not end'],
    ['t.jsonl', '\n{"user": "user:a}\n', 'line 2: starts a tuple that does not end'],
    ['t.yaml', '', 'is empty'],
    ['t.yaml', 'user: user:a', 'line 1: must be a list'],
    ['t.csv', csv.replace('condition_name', 'conditon_name'), 'row 1, column "conditon_name"'],
    ['t.csv', csv.replace(/,below.*/, ''), 'row 3: has fewer cells'],
    ['t.csv', csv.replace('below', ''), 'row 3, column condition_context: needs a condition_name'],
  ])('are refused in a damaged %s', async (name, text, message) => {
    const file = await saved(`model_file: model.fga\ntuple_file: ${name}`, { [name]: text });
    await expect(translate(file)).rejects.toThrow(`${name}: ${message}`);
  });

  it.each([
    [tuple('ann reader book:1'), 'the user "ann" is not type:id'],
    [tuple('user:ann reader book:*'), 'the object "book:*" is not type:id'],
    [tuple('user:ann raeder book:1'), 'the type "book" has no relation "raeder"'],
    [
      tuple('bot:* reader book:1'),
      'book#reader takes [user, user with below, user:*, bot:* with below, team#member], and not bot:*',
    ],
    [tuple('user:ann reader book:1', 1.5), 'the parameter "limit" must be of type int'],
    [{ ...tuple('user:ann reader book:1'), conditions: {} }, 'unknown key "conditions"'],
    [{ ...tuple('user:ann reader book:1'), condition: { name: '' } }, 'condition.name: must be 1 to'],
    [tuple('user:eve reader book:1'), 'repeats an earlier tuple, with another condition'],
  ])('are refused if they do not fit: %j', async (bad, message) => {
    const file = await storeOf([tuple('user:eve reader book:1', 5), bad]);
    await expect(translate(file)).rejects.toThrow(`store.fga.yaml: line 4: ${message}`);
  });

  it('keep their lines in a list that is read in parts, and so does what follows it', async () => {
    const many = Array.from({ length: 2100 }, (_, index) => tuple(`user:${index} reader book:"}{${index}`));
    const bad = tuple('user:ann writer book:1');
    await expect(translate(await storeOf([...many, bad]))).rejects.toThrow('line 2103: the type');
    await expect(translate(await storeOf(many, 'test: []'))).rejects.toThrow('line 2103: unknown key');
    const json = { 't.json': JSON.stringify([...many, bad]).replaceAll('},', '},\n') };
    await expect(translate(await saved('model_file: model.fga\ntuple_file: t.json', json))).rejects.toThrow(
      'line 2101: the type',
    );
  });

  it('may use anchors', async () => {
    const file = await saved(
      'name: &b book:1\nmodel_file: model.fga\ntuples:\n- { user: user:a, relation: reader, object: *b }',
    );
    expect((await translate(file)).tuples).toBe(1);
  });
});

describe('sayso test, of a store file', () => {
  const TESTS = `tests:
- name: with a tuple of its own
  tuples: [{ user: user:ann, relation: banned, object: book:1 }]
  check:
  - { user: user:ann, object: book:1, assertions: { reader: false } }
- check:
  - { users: [user:ann, user:bob, 'team:core#member'], objects: [book:1, book:2], context: { amount: 4 }, assertions: { reader: true, banned: false } }
  - { user: user:ann, object: book:2, context: { amount: 5, limit: 9 }, assertions: { reader: false } }
  - { users: [user:zoe, 'user:*'], object: book:open, assertions: { reader: true } }
  - { users: [user:bob, bot:x, team:core], object: book:open, assertions: { reader: false } }
  - { user: bot:x, object: book:open, context: { amount: 1 }, assertions: { reader: true } }
  - { user: shelf:a, object: book:1, assertions: { place: true } }
  list_objects:
  - { user: user:ann, type: book, assertions: { reader: [book:open, book:1], banned: [] } }
  - { user: 'team:new#member', type: team, assertions: { member: ['team:new'] } }
  list_users:
  - { object: book:1, user_filter: [{ type: user }], assertions: { reader: { users: [user:bob, user:ann] } } }
  - { object: book:open, user_filter: [{ type: user }], assertions: { reader: { users: ['user:*'] } } }
  - { object: book:1, user_filter: [{ type: team, relation: member }], assertions: { reader: { users: ['team:all#member', 'team:core#member'] } } }
`;

  it('runs checks and both lists', async () => {
    expect(await runSayso(['test', await storeOf(TUPLES, TESTS)])).toEqual({
      code: 0,
      stderr: '',
      stdout: 'ok   with a tuple of its own (1 check)\nok   test 2 (26 checks)\n2 tests, 0 failed\n',
    });
  });

  it('ends with 1, and gives the line of each failure', async () => {
    const wrong = TESTS.replace('reader: false', 'reader: true')
      .replace('[user:bob, user:ann]', '[user:ann, user:zoe]')
      .replace('place: true', 'plaice: false');
    const { code, stdout } = await runSayso(['test', await storeOf(TUPLES, wrong)]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/:16: user:ann book:reader book:1\n +expected allowed, but got denied/);
    expect(stdout).toMatch(/:23: shelf:a plaice book:1\n +the type "book" has no relation "plaice"/);
    expect(stdout).toMatch(
      /:28: each reader of book:1\n.* did not get user:zoe\n.* did not expect user:bob\n/,
    );
  });

  it.each(['context', 'principal', 'now', 'params', 'cel'])('takes a parameter named %s', async (name) => {
    const check = [4, 5].map((amount) => ({
      user: 'bot:x',
      object: 'book:open',
      context: { [name]: amount },
      assertions: { reader: amount < 5 },
    }));
    const file = await saved(
      JSON.stringify({ model: MODEL.replaceAll('amount', name), tuples: TUPLES, tests: [{ check }] }),
    );
    expect((await runTestFile(file)).tests).toEqual([{ name: 'test 1', checks: 2, failures: [] }]);
  });

  it('fails a condition whose parameter is missing or of another type, even where it is not needed', async () => {
    const checks = [{}, { amount: 0.5 }, { amount: 7 }].map((context, index) => ({
      ...{ user: 'user:ann', object: 'book:1', context },
      assertions: { reader: index === 2 },
    }));
    const store = { model: MODEL, tuples: [tuple('user:ann reader book:1', 0)], tests: [{ check: checks }] };
    const file = join(dirname(await saved('', { 'any-name.json': JSON.stringify(store) })), 'any-name.json');
    expect((await runTestFile(file)).tests).toEqual([{ name: 'test 1', checks: 3, failures: [] }]);
  });
});

describe('sayso import --from openfga', () => {
  let node, api;
  beforeAll(async () => {
    node = await startNode();
    api = apiOf(node);
  });
  afterAll(() => node.stop());

  const importing = (file: string, ...flags: string[]) =>
    cliOf(node)(['import', '--from', 'openfga', file, ...flags]);
  const mayRead = async (user, book) => (await api.check(user, 'book:reader', book)).allowed;

  it('prints the policy in a dry run, without a node', async () => {
    const file = await storeOf(TUPLES);
    const { code, stdout } = await runSayso(['import', '--from', 'openfga', '--dry-run', file]);
    expect([code, parse(stdout)]).toEqual([0, (await translate(file)).policy]);
    expect(stdout).toMatch('below: |-\n    cel.bind(amount, typed(context.amount, "int"),\n');
    expect(stdout).toMatch(/# would import this policy and 9 tuples; nothing was changed\n$/);
  });

  it('applies nothing if any tuple is bad', async () => {
    const { code, stderr } = await importing(await storeOf([...TUPLES, tuple('user:ann reader film:1')]));
    expect([code, stderr]).toEqual([2, expect.stringContaining('line 12: the model has no type "film"')]);
    expect(await api.ok('GET /v1/policy')).toEqual({ roles: {} });
  });

  it('lets nobody past an exclusion that a broken import has not reached, and can be run again', async () => {
    const filler = Array.from({ length: 1000 }, (_, index) => tuple(`user:${index} reader shelf:b`));
    const file = await storeOf([...TUPLES.slice(0, -1), ...filler, ...TUPLES.slice(-1)]);
    const transport = transportOf({ url: node.url, key: node.adminKey, timeout: 30_000 });
    let calls = 0;
    const failing = {
      json: (...call) => (++calls > 3 ? Promise.reject(new Error('cut off')) : transport.json(...call)),
    };
    await expect(send(await translate(file), {}, failing)).rejects.toThrow(
      /cut off. Everything up to .*line \d+ was applied/,
    );
    expect((await api.check('user:bob', 'shelf:reader', 'shelf:a')).allowed).toBe(true);
    expect(await mayRead('user:bob', 'book:open')).toBe(false);

    const onlyProgress = expect.stringMatching(/^(imported \d+ events…\n)*$/);
    expect(await importing(file)).toMatchObject({ code: 0, stderr: onlyProgress });
    expect([await mayRead('user:bob', 'book:open'), await mayRead('user:ann', 'book:open')]).toEqual([
      false,
      true,
    ]);
    expect(await api.ok('GET /v1/policy')).toEqual((await translate(file)).policy);
  });

  it('gives back nothing that was revoked, unless told to', async () => {
    const file = await storeOf(TUPLES);
    expect((await importing(file)).code).toBe(0);
    await api.send(
      {
        type: 'role.revoked',
        data: {
          holders: { resource: 'team:all', verb: 'team:member' },
          role: 'book:reader',
          resource: 'book:1',
        },
      },
      { type: 'link.removed', data: { resource: 'book:1', link: 'book.place', to: 'shelf:a' } },
    );
    const readers = () => Promise.all(['user:ann', 'user:bob'].map((user) => mayRead(user, 'book:1')));
    expect((await importing(file)).stdout).toMatch('2 rows would give back what was taken away');
    expect(await readers()).toEqual([false, false]);
    await importing(file, '--revive');
    expect(await readers()).toEqual([true, true]);
  });

  it('keeps a policy that was edited, and refuses one that the tuples do not fit', async () => {
    const file = await storeOf(TUPLES);
    const { policy } = await translate(file);
    const edited = { ...policy, roles: { ...policy.roles, auditor: { verbs: ['audit'] } } };
    await api.ok('PUT /v1/policy', edited);
    expect(await importing(file)).toMatchObject({ code: 0, stderr: expect.stringContaining('is kept') });
    const other = await saved(inline(MODEL.replaceAll('banned', 'barred')));
    expect(await importing(other)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('without "book:barred"'),
    });
    expect(await api.ok('GET /v1/policy')).toEqual(edited);
  });

  it.each([
    [['--dry-run'], '--dry-run needs --from'],
    [['--from', 'openfga', '-'], 'must be a regular file'],
    [['--from', 'openfga', '--format', 'csv', 'store.fga.yaml'], 'cannot be used with'],
  ])('refuses %j', async (flags, message) => {
    expect(await cliOf(node)(['import', ...flags])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
