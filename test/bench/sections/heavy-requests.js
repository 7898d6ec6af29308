import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { runSql } from '../../servers/database.js';
import { eventually, POLICY } from '../../support/api.js';
import { grant, read } from '../../support/grants.js';
import { jsonHeaders } from '../load/http.js';
import { times } from '../numbers.js';
import { whole } from '../report.js';
import { bulkApiOf } from '../systems/sayso.js';

const upsert = (resource, parent, more) => ({
  type: 'resource.upserted',
  data: { resource, type: 'document', parent, ...more },
});
const endSubtree = (to) => ({
  type: 'workspace.migrated',
  data: { workspace: 'tree', to, directGrants: 'revoke-subtree' },
});
const withIds = (events) => events.map((event) => ({ ...event, source: 'bench', id: randomUUID() }));

/**
 * The heaviest requests that are legal. `prepare` loads what one needs, and gives a function that makes it. Bodies are
 * encoded beforehand and answers are not decoded, so that this process is free to time other calls.
 */
export function heavyRequests({ node, publish, databaseUrl, scale }) {
  const [huge, most] = [100_000 * scale, 10_000 * scale];
  const { call, sendAll } = bulkApiOf(node);

  function request(line, body, isLegal = (status) => status < 300) {
    const [[method, path], bytes] = [line.split(' '), body && Buffer.from(JSON.stringify(body))];
    return async () => {
      const response = await fetch(node.url + path, {
        method,
        body: bytes,
        headers: jsonHeaders(node.adminKey),
      });
      const answer = Buffer.from(await response.arrayBuffer());
      assert(isLegal(response.status), `${line} answered ${response.status}: ${answer.subarray(0, 300)}`);
    };
  }
  const sending = (events, isLegal) => request('POST /v1/events', events, isLegal);

  function record(partition) {
    const grants = times(most, (at) => grant(`k${partition}_${at}`));
    return async () => {
      await publish(partition, grants);
      const check = read(grants[0].data.principal);
      await eventually(async () => assert((await call('POST /v1/check', check)).allowed), 60_000);
    };
  }

  let group;
  const members = (first) => times(huge, (at) => ({ value: `scim-${first + at}` }));
  const cases = {
    async [`One revoke-subtree of ${whole(huge)} resources`]() {
      await sendAll([upsert('tree'), ...times(100, (at) => upsert(`branch_${at}`, 'tree'))]);
      await sendAll(times(huge, (at) => upsert(`leaf_${at}`, `branch_${at % 100}`)));
      await sendAll(times(most, (at) => grant(`reader_${at}`, `leaf_${at}`)));
      return sending(endSubtree('elsewhere'));
    },
    '100 of those'() {
      const all = times(100, (at) => sending(endSubtree(`place_${at}`)));
      return () => Promise.all(all.map((send) => send()));
    },
    // A request is refused for its depth, and events with a time are taken with a warning.
    [`A chain ${whole(most)} deep`]() {
      const chain = (name) => times(most, (at) => upsert(`${name}_${at + 1}`, `${name}_${at}`));
      const untimed = sending(chain('link'), (status) => status < 500);
      const timed = sending(chain('ring').map((event) => ({ ...event, time: new Date() })));
      return () => untimed().then(timed);
    },
    [`${whole(most)} grants`]: () =>
      sending(withIds(times(most, (at) => grant(`many_${at}`, `ws_${at % 1000}`)))),
    [`${whole(16 * scale * 1024)} KiB of properties`]: () =>
      sending(
        times(1000 * scale, (at) =>
          upsert(`fat_${at}`, 'fat', { properties: { text: times(440, () => randomUUID()).join('') } }),
        ),
      ),
    [`A sync of ${whole(most)} grants in one part`]: () =>
      request('POST /v1/sync', {
        source: 'hr',
        asOf: new Date(),
        events: times(most, (at) => grant(`listed_${at}`, 'ws')),
      }),
    [`A Kafka record of ${whole(most)} grants, in another partition`]: () => record(1),
    // A partition is applied in order, so the revocations behind it wait.
    'The same in their own partition': () => record(0),
    async [`A policy that gives up a role with ${whole(huge)} grants`]() {
      await call('PUT /v1/policy', { roles: { ...POLICY.roles, guest: { verbs: ['documents:read'] } } });
      await sendAll(times(huge, (at) => grant(`guest_${at}`, `ws_${at % 1000}`, 'guest')));
      return request('PUT /v1/policy', POLICY);
    },
    async [`A SCIM push of ${whole(huge)} members`]() {
      // One request for each user would take minutes.
      await runSql(
        databaseUrl,
        `insert into scim_records select 'scim-' || n, '', 'User', 'member_' || n, '{"active":true}', 0, 0
         from generate_series(0, ${huge}) as n`,
      );
      group = await call('POST /scim/v2/Groups', { displayName: 'everybody' });
      return request(`PUT /scim/v2/Groups/${group.id}`, { displayName: 'everybody', members: members(0) });
    },
    async 'The deletion of that group, whose members keep its block'() {
      await sendAll([{ type: 'access.blocked', data: { group: group.saysoId, resource: 'vault' } }]);
      return request(`DELETE /scim/v2/Groups/${group.id}`);
    },
  };
  return Object.entries(cases).map(([name, prepare]) => ({ name, prepare }));
}
