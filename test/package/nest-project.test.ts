import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { CHECKOUT, folderOutsideCheckout, INSTALL_TIMEOUT_MS, pack, run } from './project.js';

/** The example needs neither of these, which load libraries of their own. */
const THE_REST = `
import { tokenExchange } from '@sayso/client/agent';
import { forMcp } from '@sayso/client/mcp';

it('reaches a provider through openid-client', async () => {
  const issuer = 'https://id.example';
  const answer = { issuer, token_endpoint: issuer + '/token', access_token: 'issued', token_type: 'Bearer' };
  const provider = tokenExchange({ issuer, clientId: 'a', clientSecret: 'b', fetch: async () => Response.json(answer) });
  const request = { subjectToken: 'given', audience: 'c', scopes: [] };
  expect([await provider.exchange(request), typeof forMcp]).toMatchObject([{ accessToken: 'issued' }, 'function']);
});
`;

it(
  'a project from `nest new` builds with a guarded route, and passes its unit test, with its settings as they came',
  async () => {
    const parent = await folderOutsideCheckout();
    const flags = ['--package-manager', 'npm', '--strict', '--skip-git', '--skip-install'];
    await run(parent, [join(CHECKOUT, 'node_modules/.bin/nest'), 'new', 'shop', ...flags]);
    const project = join(parent, 'shop');
    await run(project, ['npm', 'install', await pack('--workspace', 'libs/client')]);
    await cp(join(CHECKOUT, 'examples/nest'), join(project, 'src'), { recursive: true });
    await writeFile(join(project, 'src/rest.spec.ts'), THE_REST);

    await run(project, ['npm', 'run', 'build']);
    const report = await run(project, ['npm', 'test', '--silent', '--', '--json', '--runInBand']);
    expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 6 });
  },
  INSTALL_TIMEOUT_MS,
);
