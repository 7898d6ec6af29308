import { expect, it } from '@jest/globals';
import { createDatabase, runSql } from '../servers/database.js';
import { createFeed } from '../support/feed.js';
import { grant, read, revoke } from '../support/grants.js';
import { describeLargeLists } from '../support/lists-suite.js';

describeLargeLists(async () => {
  const { url, drop } = await createDatabase();
  return { env: { SAYSO_DATABASE_URL: url }, execute: (statements) => runSql(url, statements), remove: drop };
});

it("answers an agent's lists and AuthZEN requests only once the feed is current", async () => {
  const feed = await createFeed();
  const node = await feed.start({ SAYSO_FEED_DEADLINE: '500ms' });
  await node.send({ type: 'resource.upserted', data: { resource: 'ws', type: 'workspace' } }, grant('u'));
  const transaction = await (await feed.kafka.transactionalProducer()).transaction();
  await transaction.send({ topic: feed.topic, messages: [{ value: JSON.stringify(revoke('u')) }] });

  const { principal, verb, resource } = read('u');
  const evaluation = {
    subject: { type: 'user', id: 'u' },
    action: { name: verb },
    resource: { type: 'workspace', id: 'ws' },
  };
  const statusesWith = (delegation, context) =>
    Promise.all(
      [
        ['/v1/list/resources', { principal, verb, delegation }],
        ['/v1/list/principals', { verb, resource, delegation }],
        ['/v1/list/verbs', { principal, resource, delegation }],
        ['/v1/explain', { principal, verb, resource, delegation }],
        ['/access/v1/evaluations', { ...evaluation, evaluations: [{}, { context }] }],
        ['/access/v1/search/resource', { ...evaluation, context }],
      ].map(
        async ([path, body]) =>
          (await node.request(`POST ${path}`, body, { 'content-type': 'application/json' })).status,
      ),
    );
  expect(new Set(await statusesWith(undefined, {}))).toEqual(new Set([200]));
  expect(new Set(await statusesWith({ actor: 'bot', scopes: [verb] }, { agent: 'bot' }))).toEqual(
    new Set([503]),
  );
});
