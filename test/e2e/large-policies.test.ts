import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { PolicyTexts } from '#engine';
import { apiOf, POLICY } from '../support/api.js';
import { grant } from '../support/grants.js';
import { startNode } from '../support/node.js';

const many = Array.from({ length: 500 }, (_, at) => [`role_${at}`, { verbs: [`verb_${at}`] }]);
const LARGE = { roles: { ...POLICY.roles, ...Object.fromEntries(many) } };

let node;
beforeAll(async () => void (node = await startNode()));
afterAll(() => node.release());

it('applies, previews, gives back and refuses a policy that is read in a thread, as any other', async () => {
  const api = apiOf(node);
  await api.ok('PUT /v1/policy', stringify(LARGE));
  await api.send(grant('u_read', 'ws', 'role_499'));
  expect(await api.check('u_read', 'verb_499', 'ws')).toMatchObject({ allowed: true });
  expect(parse(await api.ok('GET /v1/policy', undefined, { accept: 'application/yaml' }))).toEqual(LARGE);
  const policy = { roles: { ...LARGE.roles, role_499: { verbs: [] } } };
  expect(await api.ok('POST /v1/preview', { policy })).toMatchObject({ lost: { total: 1 } });

  const text = `${stringify(LARGE)}  last: { includes: [missing] }\n`;
  expect((await api.request('PUT /v1/policy', text)).body).toMatchObject({
    code: 'invalid_policy',
    detail: `line ${text.trim().split('\n').length}: role "last" includes "missing", which is not defined`,
  });
});

it('keeps long text and aliases off the event loop, and tests the size first', async () => {
  const inThread = [];
  const texts = new PolicyTexts((job) => Promise.resolve(inThread.push(job) && JSON.stringify(POLICY)));
  for (const input of [POLICY, stringify(POLICY), LARGE, 'roles: { a: &same { verbs: [x] }, b: *same }'])
    await texts.read('key', input);
  for (const input of ['#'.repeat(3 * 2 ** 20), { roles: Array(2 ** 21).fill(0) }])
    await expect(texts.read('key', input)).rejects.toMatchObject({ code: 'too_large' });
  expect(inThread).toEqual(['fromJson', 'fromText']);
});
