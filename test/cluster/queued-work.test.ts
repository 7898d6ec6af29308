import { expect, it } from '@jest/globals';
import { Sayso } from '@sayso/client';
import { clientCredentials, Harness } from '@sayso/client/agent';
import { forExpress, Guard } from '@sayso/client/guard';
import express from 'express';
import { startIdentityProvider } from '../../examples/demo/identity-provider.js';
import { withFakeServer } from '../../libs/client/test/fake-server.js';
import { eventually } from '../support/api.js';
import { afterTest, createFeed } from '../support/feed.js';
import { grant, revoke } from '../support/grants.js';

const need = { verb: 'documents:read', resource: 'ws' };

it('a queued export stops at its next step once Kafka has the revocation, and the audit names all three', async () => {
  const feed = await createFeed();
  const node = await feed.start();
  await node.send(grant('ann'));
  const sayso = new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 30_000 });
  const scopes = [need.verb];
  const idp = await startIdentityProvider({
    users: {},
    clients: { assistant: scopes, exporter: scopes },
    audiences: ['workspaces'],
  });
  afterTest(idp.stop);
  const queue = [
    JSON.stringify(
      new Harness({ sayso, actor: 'assistant' }).run({ principal: 'ann' }, { id: 'export', scopes }).save(),
    ),
  ];

  const guard = new Guard({
    sayso,
    issuer: idp.issuer,
    audience: 'workspaces',
    trustedWorkers: ['exporter'],
  });
  const service = express().get('/pages/:page', forExpress(guard, need), ({ params }, response) =>
    response.send(`page ${params.page}`),
  );
  await withFakeServer(service, async (url) => {
    const worker = new Harness({
      sayso,
      actor: 'exporter',
      provider: clientCredentials(idp.credentialsOf('exporter')),
    });
    const readPage = worker.tool({
      audience: { name: 'workspaces', url },
      requires: () => need,
      execute: async (page: number, { fetch }) => (await fetch(`/pages/${page}`)).text(),
    });
    const run = worker.resume(JSON.parse(queue.pop()));
    expect([await run.call(readPage, 1), await run.call(readPage, 2)]).toEqual(['page 1', 'page 2']);
    await feed.publish(revoke('ann'));
    expect(await run.call(readPage, 3)).toMatchObject({ denied: true, reason: 'originator_not_entitled' });
  });

  const named = { principal: 'ann', actor: 'exporter', priorActors: ['assistant'], run: 'export' };
  // Each page was checked by the harness, and again by the guard.
  const expected = [false, true, true, true, true].map((allowed) => ({ ...named, allowed }));
  await eventually(async () => expect((await sayso.audit({ run: 'export' })).items).toMatchObject(expected));
});
