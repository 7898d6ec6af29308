import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { startNode } from '../../../test/support/node.js';
import { runSayso, scratchFolder, spawnSayso } from './cli.js';

describe('usage', () => {
  it('has help with examples, and the version of the package', async () => {
    expect(await runSayso('check --help')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Examples:\n  sayso check '),
    });
    const { version } = JSON.parse(await readFile(new URL('../../../package.json', import.meta.url), 'utf8'));
    expect(await runSayso('--version')).toMatchObject({ code: 0, stdout: `${version}\n` });
  });

  it.each([
    [[], 'Usage: sayso'],
    [['chekc'], 'Did you mean check?'],
    [['check', 'u_read'], "missing required argument 'verb'"],
    [['feed', 'bypass'], '--for 15m'],
    [['feed', 'accept-gap', '.'], 'is not an id or a topic'],
    [['serve', '--http-port', 'many'], 'must be a port number'],
    [['\x1b]0;title\x07'], "unknown command '\\u001b]0;title\\u0007'"],
  ])('ends with 2 for %j', async (args, message) => {
    expect(await runSayso(args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  });

  it('does not repeat the value of a misspelt option', async () => {
    const { stderr } = await runSayso('status --kye=secret');
    expect(stderr).toContain("unknown option '--kye'");
    expect(stderr).not.toContain('secret');
  });
});

describe('connection', () => {
  let node, cwd, adminKey;

  beforeAll(async () => {
    cwd = await scratchFolder();
    node = await startNode({ env: { SAYSO_ADMIN_KEY: undefined, SAYSO_DATA_DIR: join(cwd, '.sayso') } });
    adminKey = (await readFile(join(node.dataDir, 'admin.key'), 'utf8')).trim();
  });
  afterAll(() => node.stop());

  const status = (flags: string[], env = {}) =>
    runSayso(['status', ...flags], { cwd, env: { SAYSO_URL: node.url, ...env } });

  it('takes --key, then SAYSO_KEY, then SAYSO_ADMIN_KEY, then admin.key', async () => {
    expect((await status(['--key', adminKey], { SAYSO_KEY: 'wrong' })).code).toBe(0);
    expect((await status([], { SAYSO_KEY: adminKey, SAYSO_ADMIN_KEY: 'wrong' })).code).toBe(0);
    expect((await status([])).code).toBe(0);
    const refused = await status([], { SAYSO_ADMIN_KEY: 'mistaken' });
    expect(refused.code).toBe(2);
    expect(refused.stderr).not.toContain('mistaken');
  });

  it('says where it looked for a key', async () => {
    expect((await status(['--data-dir', 'elsewhere'])).stderr).toMatch(/no key: .*elsewhere.admin\.key/);
  });

  it('sends admin.key only to a loopback address', async () => {
    // The wildcard address is not among those, yet could only ever reach this test's own node.
    const { code, stderr } = await status(['--url', node.url.replace('127.0.0.1', '0.0.0.0')]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('only sent to a loopback') });
  });

  it('gives up on a node that does not answer', async () => {
    node.pause();
    const result = await status(['--timeout', '200ms']).finally(node.resume);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('within 200 ms') });
  });

  it.each([
    [
      'check a b c',
      /^(libs\/(client|settings)|apps\/cli|libs\/api\/dist\/values|node_modules\/(commander|@opentelemetry))\//,
    ],
    ['adopt staff --dry-run', /^(libs\/(api|client|settings)|apps\/cli|node_modules\/(?!@nestjs))/],
    [
      'sync - --source hr --as-of 2026-01-01T00:00:00Z',
      /^(libs\/(api|client|settings)|apps\/cli|node_modules\/(?!@nestjs))/,
    ],
  ])('loads no code of a node for `%s`', async (command, allowed) => {
    // V8 reports on each script that was run.
    const coverage = await scratchFolder();
    const { code } = await runSayso(command, {
      cwd,
      env: { SAYSO_URL: node.url, NODE_V8_COVERAGE: coverage },
    });
    expect(code).not.toBe(2);
    const [report] = await readdir(coverage);
    const { result } = JSON.parse(await readFile(join(coverage, report), 'utf8'));
    const root = new URL('../../../', import.meta.url).href;
    const loaded = result.filter(({ url }) => url.startsWith(root)).map(({ url }) => url.slice(root.length));
    expect(loaded).toContain('apps/cli/dist/main.js');
    expect(loaded.filter((file) => !allowed.test(file))).toEqual([]);
  });

  it.each([['export'], ['check a b c']])('ends `%s` quietly when its pipe is closed', async (command) => {
    const child = spawnSayso(command.split(' '), { cwd, env: { SAYSO_URL: node.url } });
    child.stdout.destroy();
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: '' });
  });
});
