import type { INestApplication } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { Harness } from '@sayso/client/agent';
import { createTestKit, type TestKit } from '@sayso/client/testing';
import request from 'supertest';
import { AppModule } from './app.module';

let kit: TestKit;
let app: INestApplication;

beforeEach(async () => {
  kit = await createTestKit({
    policy: 'roles: { admin: { verbs: [members:invite] } }',
    now: '2030-01-01T00:00:00Z',
    events: [
      {
        type: 'role.granted',
        data: { principal: 'u_admin', role: 'admin', resource: 'ws', expiresAt: '2030-01-02T00:00:00Z' },
      },
    ],
  });
  const module = await kit.override(Test.createTestingModule({ imports: [AppModule] })).compile();
  app = module.createNestApplication();
  await app.listen(0, '127.0.0.1');
});
afterEach(() => app.close());

async function inviteAs(principal: string): Promise<number> {
  const token = await kit.tokenFor(principal, { actor: 'assistant', scopes: ['members:invite'] });
  const response = await request(await app.getUrl())
    .post('/workspaces/ws/members')
    .auth(token, { type: 'bearer' });
  return response.status;
}

it("lets an admin's assistant invite, and nobody else's", async () => {
  expect(await inviteAs('u_admin')).toBe(201);
  expect(await inviteAs('u_read')).toBe(403);
});

it('refuses once the grant has expired', async () => {
  kit.clock.set('2030-01-02T00:00:00Z');
  expect(await inviteAs('u_admin')).toBe(403);
});

it('fails closed', async () => {
  kit.setOutage(true);
  expect(await inviteAs('u_admin')).toBe(503);
});

it("is reached by an agent's tool", async () => {
  const harness = new Harness({ sayso: kit.sayso, actor: 'assistant', provider: kit.provider });
  const invite = harness.tool({
    audience: { name: 'workspaces', url: await app.getUrl() },
    requires: () => ({ verb: 'members:invite', resource: 'ws' }),
    execute: async (_args: object, { fetch }) =>
      (await fetch('/workspaces/ws/members', { method: 'POST' })).text(),
  });
  const run = harness.run({ principal: 'u_admin', accessToken: await kit.tokenFor('u_admin') });
  expect(await run.call(invite, {})).toBe('u_admin invited to ws');
});
