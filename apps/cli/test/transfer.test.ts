import { once } from 'node:events';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { withFakeServer } from '../../../libs/client/test/fake-server.js';
import { apiOf, eventually, POLICY } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { cliOf, runSayso, scratchFolder, spawnSayso } from './cli.js';

const asLines = (events: unknown[]) => events.map((event) => `${JSON.stringify(event)}\n`).join('');
const grant = (principal, role = 'viewer') => ({
  type: 'role.granted',
  data: { principal, role, resource: 'ws' },
});
const grants = (prefix, length) => Array.from({ length }, (_, index) => grant(`${prefix}${index + 1}`));

let node, api, sayso;

beforeAll(async () => {
  node = await startNode();
  [api, sayso] = [apiOf(node), cliOf(node)];
  await api.applyPolicy();
});
afterAll(() => node.stop());

const mayRead = async (principal) => (await api.check(principal, 'documents:read', 'ws')).allowed;

describe('import', () => {
  it('takes a byte-order mark, CRLF, blank lines and no last newline, and names the line of a warning', async () => {
    const odd = { type: 'role.revoked', data: { ...grant('nobody').data, why: 'left' } };
    const [first, second, third] = [grant('zoë'), grant('a\u2028b'), odd].map((each) => JSON.stringify(each));
    const input = `\ufeff${first}\r\n\r\n  \r\n${second}\r\n${third}`;
    const { stdout, stderr } = await sayso('import --json', { input });
    expect(JSON.parse(stdout)).toMatchObject({ events: 3, applied: 3, warnings: 1 });
    expect(stderr).toContain('warning: line 5: data: unknown key "why"');
    expect([await mayRead('zoë'), await mayRead('a\u2028b')]).toEqual([true, true]);
  });

  it('reads UTF-16, as PowerShell writes it', async () => {
    await sayso('import', { input: Buffer.from(`\ufeff${asLines([grant('\u010aetta')])}`, 'utf16le') });
    expect(await mayRead('\u010aetta')).toBe(true);
  });

  it("restores an export's large number, and a grant that has left its customer's role", async () => {
    const time = '2020-01-01T00:00:00Z';
    const events = [
      { type: 'policy.applied', data: POLICY },
      {
        type: 'principal.upserted',
        time,
        data: { principal: 'big', properties: { n: 1234567890123456800 } },
      },
      ...['oa', 'ob'].map((under) => ({
        type: 'role.defined',
        data: { role: 'own', verbs: ['documents:read'], under },
      })),
      { type: 'workspace.migrated', data: { workspace: 'moved', to: 'oa' } },
      { type: 'role.granted', data: { principal: 'mover', role: 'own', resource: 'moved' } },
      { type: 'workspace.migrated', data: { workspace: 'moved', to: 'ob' } },
    ];
    expect(await sayso('import', { input: asLines(events) })).toMatchObject({ code: 0 });
    const exported = await api.ok('GET /v1/export');
    expect(exported).toContain('1234567890123456800');
    const copy = await startNode();
    try {
      expect(await cliOf(copy)('import', { input: exported })).toMatchObject({ code: 0 });
      for (const each of [api, apiOf(copy)])
        expect((await each.check('mover', 'documents:read', 'moved')).allowed).toBe(false);
    } finally {
      await copy.stop();
    }
  });

  it('applies a policy line in its place among the events', async () => {
    const policy = {
      type: 'policy.applied',
      data: { roles: { ...POLICY.roles, late: POLICY.roles.viewer } },
    };
    const { stdout } = await sayso('import --revive', {
      input: asLines([grant('one'), policy, grant('two', 'late')]),
    });
    expect(stdout).toMatch(/^imported the policy and 2 events: 2 applied, 0 superseded, 0 duplicate/);
    expect(await mayRead('two')).toBe(true);
  });

  it('splits more bytes than one request may hold', async () => {
    const source = 'x'.repeat(1000);
    const events = grants('big', 900).map((event) => ({ ...event, source, padding: source.repeat(19) }));
    expect((await sayso('import', { input: asLines(events) })).stdout).toContain('900 applied');
  });

  it('names the line that was refused, and says what was applied', async () => {
    const events = grants('m', 1200).with(1099, grant('m1100', 'veiwer'));
    expect(await sayso('import', { input: `\n${asLines(events)}` })).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(
        /sayso: line 1101: .*"veiwer".*Everything up to line 1001 was applied, and nothing after\.\n$/,
      ),
    });
    expect([await mayRead('m1000'), await mayRead('m1001')]).toEqual([true, false]);
  });

  it.each([
    ['is not valid JSON', '{"type":'],
    ['starts an array', '[{}]'],
    ['is not a JSON object', 'null'],
    ['is not valid UTF-8', Buffer.from('{"type":"é"}', 'latin1')],
    ['is over 4 MiB', 'x'.repeat(5 * 2 ** 20)],
  ])('applies nothing of a batch with a line that %s', async (problem, line) => {
    const input = Buffer.concat([Buffer.from(asLines([grant('never')])), Buffer.from(line)]);
    const { code, stderr } = await sayso('import', { input });
    expect(code).toBe(2);
    expect(stderr).toMatch(new RegExp(`^sayso: line 2: ${problem}.* Nothing was applied\\.\n$`));
    expect(await mayRead('never')).toBe(false);
  });

  it('fails on empty input, which is what a failed export leaves', async () => {
    expect(await sayso('import', { input: '\n' })).toMatchObject({
      code: 2,
      stderr: 'sayso: the input is empty, or has nothing to apply\n',
    });
  });

  it('says which lines are in doubt when a request gets no answer', () =>
    withFakeServer(
      (request) => request.socket.destroy(),
      async (url) => {
        const { stderr } = await runSayso(`import --url ${url} --key k3y`, {
          input: asLines(grants('d', 2)),
        });
        expect(stderr).toMatch(/Only lines 1 to 2 may have been applied\.\n$/);
      },
    ));
});

describe('export', () => {
  it('imported into an empty store, gives the same state, tombstones included', async () => {
    const at = (minute, type, data) => ({ type, data, time: `2025-01-01T00:${minute}:00.000001Z` });
    const late = (principal) => at(10, 'role.granted', grant(principal).data);
    await api.send(
      at(20, 'resource.upserted', { resource: 'ws', type: 'workspace', parent: 'org' }),
      at(20, 'principal.upserted', { principal: 'kept', properties: { note: '\x9b31m\u202e' } }),
      at(20, 'member.added', { group: 'staff', principal: 'kept', expiresAt: '2999-01-01T00:00:00Z' }),
      at(20, 'role.granted', { group: 'staff', role: 'editor', resource: 'org' }),
      at(30, 'role.revoked', grant('revoked').data),
      at(30, 'access.revoked', { principal: 'departed', resource: 'org' }),
      at(30, 'principal.deleted', { principal: 'deleted' }),
      at(40, 'workspace.migrated', { workspace: 'other', to: 'org', directGrants: 'revoke' }),
    );
    const file = join(await scratchFolder(), 'backup.jsonl');
    expect((await sayso(['export', file])).stdout).toMatch(/^exported the policy and \d+ events to /);
    const exported = await readFile(file, 'utf8');
    expect(exported).toContain('"note":"\\u009b31m\\u202e"');

    const copy = await startNode();
    try {
      expect((await cliOf(copy)(['import', file])).code).toBe(0);
      expect((await cliOf(copy)('export')).stdout).toBe(exported);
      expect(await apiOf(copy).ok('GET /v1/export')).toBe(await api.ok('GET /v1/export'));

      await apiOf(copy).send(...['revoked', 'departed', 'deleted', 'newcomer'].map(late));
      const checks = ['kept', 'revoked', 'departed', 'deleted', 'newcomer'].map((principal) =>
        apiOf(copy).check(principal, 'documents:read', 'ws'),
      );
      const allowed = (await Promise.all(checks)).map((answer) => answer.allowed);
      expect(allowed).toEqual([true, false, false, false, true]);
    } finally {
      await copy.stop();
    }
  });

  const beginExport = (response, then?) =>
    response.writeHead(200, { 'content-type': 'application/jsonl' }).write(asLines([grant('a')]), then);

  it.each([
    ['between lines', (response) => response.destroy()],
    ['within a line, though HTTP ends well', (response) => response.end('{"type"')],
  ])('leaves an earlier file as it was when the stream is cut %s', (_, cut) =>
    withFakeServer(
      (_request, response) => beginExport(response, () => cut(response)),
      async (url) => {
        const cwd = await scratchFolder();
        await writeFile(join(cwd, 'backup'), 'earlier');
        expect(await runSayso(`export backup --url ${url} --key k3y`, { cwd })).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('backup was not written'),
        });
        expect(await readdir(cwd)).toEqual(['backup']);
        expect(await readFile(join(cwd, 'backup'), 'utf8')).toBe('earlier');
        expect(await runSayso(`export --url ${url} --key k3y`)).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('the export is incomplete'),
        });
      },
    ),
  );

  it('leaves nothing behind when it is interrupted', () =>
    withFakeServer(
      (_request, response) => beginExport(response),
      async (url) => {
        const cwd = await scratchFolder();
        const child = spawnSayso(['export', 'backup', '--url', url, '--key', 'k3y'], { cwd });
        await eventually(async () => expect(await readdir(cwd)).toHaveLength(1));
        child.kill('SIGINT');
        expect(await once(child, 'close')).toEqual([2, null]);
        expect(await readdir(cwd)).toEqual([]);
      },
    ));

  it('replaces nothing but a regular file', async () => {
    expect((await sayso(['export', await scratchFolder()])).stderr).toContain('is not a regular file');
  });
});
