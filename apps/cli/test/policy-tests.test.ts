import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { EDITOR_SCHEMAS } from '../../../test/support/editor-schemas.js';
import { runTestFile } from '../src/policy-test/run.js';
import { runSayso, scratchFolder } from './cli.js';

const FILE = `policy:
  roles:
    viewer: { verbs: [read] }
now: 2030-01-01T00:00:00Z
events:
  - type: role.granted
    data: { principal: ann, role: viewer, resource: ws, expiresAt: 2030-06-01T00:00:00Z }
tests:
  - name: revoked
    events: [{ type: role.revoked, source: hr, id: '7', data: { principal: ann, role: viewer, resource: ws } }]
    checks: [{ principal: ann, verb: read, resource: ws, allowed: false }]
  - name: as it was
    checks:
      - { principal: ann, verb: read, resource: doc, parent: ws, allowed: true }
  - name: later
    now: 2031-01-01T00:00:00Z
    checks: [{ principal: ann, verb: read, resource: ws, allowed: false, reason: originator_not_entitled }]
`;

async function saved(text: string | Buffer, others = {}) {
  const cwd = await scratchFolder();
  for (const [name, contents] of Object.entries({ 't.yaml': text, ...others }))
    await writeFile(join(cwd, name), contents);
  return { cwd, file: join(cwd, 't.yaml') };
}

const failuresIn = async (text) =>
  (await runTestFile((await saved(text)).file)).tests.flatMap(({ failures }) => failures);

describe('sayso test', () => {
  it('passes the example, whose policy and events are in files beside it', async () => {
    expect(await runSayso('test examples/world/policy.test.yaml')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/2 tests, 0 failed\n$/),
    });
  });

  it('ends with 1 and explains each failure', async () => {
    const { cwd } = await saved(FILE.replace('allowed: false }]', 'allowed: true }]'));
    expect(await runSayso('test t.yaml', { cwd })).toEqual({
      code: 1,
      stderr: '',
      stdout: `FAIL revoked (1 check)
     t.yaml:11: ann read ws
     expected allowed, but got denied: originator_not_entitled
     ├─ no grant gives "ann" "read" on "ws"
     ├─ ws
     └─ near miss: the grant was revoked  [2030-01-01T00:00:00.000001Z, from hr, event 7]
        └─ ann: granted viewer on ws
ok   as it was (1 check)
ok   later (1 check)
3 tests, 1 failed
`,
    });
  });

  it('ends with 2 if a file cannot be read', async () => {
    expect(await runSayso('test missing.yaml')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/cannot read missing.yaml/),
    });
  });

  it.each([
    ['as it is', FILE],
    ['with a byte-order mark and CRLF', `\ufeff${FILE.replaceAll('\n', '\r\n')}`],
    ['as JSON', JSON.stringify(parse(FILE))],
  ])("keeps each test's events and clock to itself, in a file saved %s", async (_, text) => {
    expect(await failuresIn(text)).toEqual([]);
  });

  it('does not let a misspelt verb pass for a denial', async () => {
    expect(await failuresIn(FILE.replace('verb: read', 'verb: raed'))).toMatchObject([
      { explanation: { reason: 'unknown_verb' } },
    ]);
  });

  it.each([
    [['allowed: true', 'alowed: true'], /t\.yaml: line 14: .*unknown key "alowed"/],
    [['allowed: true', 'allowed: yes'], /line 14: .*allowed: must be a boolean/],
    [['allowed: true', 'allowed: true, reason: blocked'], /line 14: .*contradicts/],
    [['verbs: [read]', 'includes: [nobody]'], /line 3: .*"nobody", which is not defined/],
    [['2030-06-01T00:00:00Z', '6/1/2030'], /line 7: .*not an RFC 3339 time/],
    [['role: viewer', 'role: veiwer'], /line 6: .*no role "veiwer"/],
    [['role.revoked', 'role.removed'], /line 10: .*not an event type/],
    [[/tests:.*/s, 'tests: []'], /must hold a test/],
    [[/policy:.*?now/s, 'policy: p.yaml\nnow'], /t\.yaml: p\.yaml: line 2: .*unknown key "verb"/],
    [[/events:.*?tests/s, 'events: e.jsonl\ntests'], /e\.jsonl: line 2: .*data.principal: is required/],
  ])('names the file and line after the change %s', async ([from, to], message) => {
    const others = {
      'p.yaml': 'roles:\n  a: { verb: [] }',
      'e.jsonl': '\n{"type":"principal.deleted","data":{}}',
    };
    await expect(runTestFile((await saved(FILE.replace(from, to), others)).file)).rejects.toThrow(message);
  });

  it('refuses a file in UTF-16, and says how to save it', async () => {
    await expect(failuresIn(Buffer.from(`\ufeff${FILE}`, 'utf16le'))).rejects.toThrow(/save it as UTF-8/);
  });
});

describe.each([
  ['policy.schema.json', readFileSync('examples/world/policy.yaml', 'utf8'), 'verbs'],
  ['policy-test.schema.json', FILE, 'allowed'],
])('schemas/%s', (name, example, key) => {
  const schema = JSON.parse(readFileSync(join('schemas', name), 'utf8'));

  it('is up to date; `npm run generate` writes it again', () =>
    expect(schema).toEqual(JSON.parse(JSON.stringify(EDITOR_SCHEMAS[name]))));

  it('takes a good file, and not one with a misspelt key', () => {
    const isValid = new Ajv({ validateFormats: false, strictTypes: false }).compile(schema);
    expect([example, example.replace(key, 'typo')].map((text) => isValid(parse(text)))).toEqual([
      true,
      false,
    ]);
  });
});
