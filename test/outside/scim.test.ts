// scim2-tester reads what the service advertises, and tries every attribute of it.
import { expect, it } from '@jest/globals';
import { startNode } from '../support/node.js';
import { pythonWith } from '../support/python.js';

const CHECK = 'test/outside/scim2-tester/check.py';

it('passes scim2-tester, which skips only the search across resource types', async () => {
  const python = await pythonWith('test/outside/scim2-tester/requirements.txt');
  const node = await startNode();
  try {
    const env = { SCIM_URL: `${node.url}/scim/v2`, SCIM_KEY: node.adminKey };
    const results = JSON.parse(await python(['-W', 'ignore', CHECK], { env }));
    const skipped = {
      status: 'SKIPPED',
      title: 'search_with_attributes',
      reason: expect.stringContaining('several resource types'),
    };
    expect(results.filter(({ status }) => status !== 'SUCCESS')).toEqual([skipped, skipped]);
    expect(results.length).toBeGreaterThan(100);
  } finally {
    await node.stop();
  }
}, 300_000);
