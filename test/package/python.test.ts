import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { parse } from 'yaml';
import { startIdentityProvider } from '../../examples/demo/identity-provider.js';
import { EVENTS, POLICY } from '../../examples/demo/world.js';
import { digestOfToken } from '../../libs/client/src/token-digest.js';
import { apiOf, eventually } from '../support/api.js';
import { startNode } from '../support/node.js';
import { pythonWith } from '../support/python.js';
import { CHECKOUT, folderOutsideCheckout, INSTALL_TIMEOUT_MS } from './project.js';

let python;

beforeAll(async () => {
  const cwd = await folderOutsideCheckout();
  await cp(join(CHECKOUT, 'test/compatibility/python'), cwd, { recursive: true });
  const run = await pythonWith(join(cwd, 'requirements.txt'));
  python = (args, env) => run(args, { cwd, env });
  const outputs = ['python', 'grpc_python'].map((kind) => `--${kind}_out=.`);
  await python([
    '-m',
    'grpc_tools.protoc',
    '-I',
    join(CHECKOUT, 'proto'),
    ...outputs,
    'sayso/v1/sayso.proto',
  ]);
}, INSTALL_TIMEOUT_MS);

describe('a program that copied the gRPC example', () => {
  it(
    'ends the confused deputy',
    async () => {
      const scopes = ['members:invite', 'documents:read'];
      const node = await startNode();
      const users = { u_read: scopes, u_admin: scopes, u_own: scopes };
      const clients = { assistant: scopes, reader: ['documents:read'], 'web-app': scopes };
      const idp = await startIdentityProvider({ users, clients, audiences: ['workspaces'] });
      try {
        const api = apiOf(node);
        // The story invites four times, and would run out if the harness and the guard each counted.
        const budgets = [
          { verbs: ['members:invite'], max: 4, per: '1h' },
          { verbs: ['members:remove'], max: 2, per: '1h' },
        ];
        await api.applyPolicy({ ...parse(POLICY), budgets, approvals: [{ verbs: ['documents:read'] }] });
        await api.send(...EVENTS, {
          type: 'role.granted',
          data: { principal: 'u_own', role: 'admin', resource: 'ws_finance' },
        });
        const tokenOf = async (user, options?) => (await idp.signIn(user, options)).accessToken;
        const audience = 'workspaces';
        const bound = await tokenOf('u_admin', { audience });
        const expiresAt = new Date(Date.now() + 3_600_000);
        await api.send(
          {
            type: 'run.started',
            data: { run: 'task', principal: 'u_admin', actor: 'assistant', limits: [] },
          },
          { type: 'run.bound', data: { run: 'task', token: digestOfToken(bound), expiresAt } },
        );
        const stage = {
          bound,
          ...{ url: node.url, grpc: node.grpcAddress, key: node.adminKey, issuer: idp.issuer },
          secret: idp.credentialsOf('assistant').clientSecret,
          tokens: { u_read: await tokenOf('u_read'), u_admin: await tokenOf('u_admin') },
          own: await tokenOf('u_own', { audience, clientId: 'web-app' }),
          bypassing: {
            viewer: await tokenOf('u_read', { audience }),
            admin: await tokenOf('u_admin', { audience }),
            unscoped: await tokenOf('u_admin', { audience, clientId: 'reader' }),
            misdirected: await tokenOf('u_admin'),
            forged: `${(await tokenOf('u_admin', { audience })).slice(0, -8)}AAAAAAAA`,
          },
        };

        const [refused, invited] = ['originator_not_entitled', '200 "u_admin invited to ws_finance"'];
        const problem = (status, detail) => `${status} ${JSON.stringify({ detail })}`;
        expect(
          JSON.parse(
            (await python(['story.py'], { STORY: JSON.stringify(stage) })).trim().split('\n').at(-1),
          ),
        ).toEqual({
          together: [refused, invited],
          steered: refused,
          stray: [problem(401, 'unauthenticated'), problem(401, 'unauthenticated')],
          bypassing: {
            viewer: problem(403, refused),
            admin: invited,
            unscoped: problem(403, 'insufficient_scope'),
            misdirected: problem(401, 'invalid_token'),
            forged: problem(401, 'invalid_token'),
          },
          undeclared: [
            ...['undeclared', 'undeclared', 'undeclared', refused].map((detail) =>
              JSON.stringify({ detail }),
            ),
            '"answered"',
          ],
          truth: [false, true],
          budget: ['removed', 'removed', 'approval_required'],
          bound: ['outside_task', 'run_mismatch', 'run_mismatch'].map((detail) => JSON.stringify({ detail })),
          approved: [false, true, false],
          'signed out': ['200 "u_own invited to ws_finance"', problem(401, 'invalid_token')],
          revoked: [refused, problem(403, refused)],
        });
        await eventually(async () =>
          expect((await api.ok('GET /v1/audit?run=run+of+u_read')).items).toMatchObject([
            { actor: 'assistant', reason: refused },
          ]),
        );
      } finally {
        await Promise.all([node.stop(), idp.stop()]);
      }
    },
    INSTALL_TIMEOUT_MS,
  );
});
