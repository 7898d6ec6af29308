import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf, POLICY } from '../../../test/support/api.js';
import { grant, revoke } from '../../../test/support/grants.js';
import { startNode } from '../../../test/support/node.js';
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
  it('warns once of untimed events, unless the store holds no more than a policy', async () => {
    expect(await importing(`--as-of ${LAST_NIGHT}`, { type: 'policy.applied', data: POLICY })).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect(await importing('', grant('first'))).toMatchObject({ code: 0, stderr: '' });
    const { stderr } = await importing(
      '',
      { ...grant('timed'), time: LAST_NIGHT },
      grant('second'),
      grant('third'),
    );
    expect(stderr).toMatch(/^warning: line 2: has no time.*--as-of\n$/);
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

  it('refuses a time in the future', async () => {
    expect(await importing('--as-of 2999-01-01T00:00:00Z', grant('early'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('a past RFC 3339 time'),
    });
  });
});
