import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf, POLICY } from '../../../test/support/api.js';
import { grant, revoke } from '../../../test/support/grants.js';
import { startNode } from '../../../test/support/node.js';
import { mixWritePaths, TIMEOUT_MS } from '../../../test/support/write-paths-suite.js';
import { cliOf } from './cli.js';

const LAST_NIGHT = '2020-01-01T02:00:00Z';
let node, api;
beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
});
afterAll(() => node.stop());

const importing = (flags: string, ...events: object[]) =>
  cliOf(node)(`import ${flags}`.trim(), { input: events.map((event) => JSON.stringify(event)).join('\n') });
const mayRead = async (user) => (await api.check(user, 'documents:read', 'ws')).allowed;

describe('sayso import', () => {
  it('gives back nothing that was taken away, and counts such rows, unless told to', async () => {
    const file = [{ type: 'policy.applied', data: POLICY }, grant('kept'), grant('revoked')];
    expect(await importing('', ...file)).toMatchObject({ code: 0, stderr: '' });
    await api.send(revoke('revoked'));
    expect(await importing('', ...file)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/\n1 row would give back .*--revive\n$/),
      stderr: expect.stringMatching(/^warning: line 3: [^\n]*\n$/),
    });
    expect(await Promise.all(['kept', 'revoked'].map(mayRead))).toEqual([true, false]);
    await importing('--revive', ...file);
    expect(await mayRead('revoked')).toBe(true);
  });

  it('fails if a removal loses, but not one that an export restates', async () => {
    const removals = ['kept', 'Kept'].map((user) => ({ ...revoke(user), time: LAST_NIGHT }));
    expect(await importing('', ...removals)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/line 1: access stands.*did you mean "kept".*1 removal lost/s),
    });
    expect(await importing('', { type: 'policy.applied', data: POLICY }, ...removals)).toMatchObject({
      code: 0,
      stderr: '',
    });
  });

  it("with --as-of undoes neither a newer revocation nor the store's policy, and keeps an event's own time", async () => {
    await api.send(
      { ...revoke('fired'), time: '2020-01-01T09:00:00Z' },
      { ...revoke('rehired'), time: '2020-01-01T09:00:00Z' },
    );
    const dump = [
      { type: 'policy.applied', data: { roles: {} } },
      grant('fired'),
      grant('stayed'),
      { ...grant('rehired'), time: '2020-01-02T00:00:00Z' },
    ];
    expect((await importing(`--as-of ${LAST_NIGHT}`, ...dump)).stderr).toMatch(
      /^warning: line 1: the store's policy/,
    );
    expect(await Promise.all(['fired', 'stayed', 'rehired'].map(mayRead))).toEqual([false, true, true]);
  });

  it(
    'beside syncs, replays and directories, leaves it to a deliberate grant to give back what was taken',
    () => mixWritePaths(node),
    TIMEOUT_MS,
  );

  it('refuses a time in the future', async () => {
    expect(await importing('--as-of 2999-01-01T00:00:00Z', grant('early'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('a past RFC 3339 time'),
    });
  });
});
