import { apiOf, POLICY } from '../../support/api.js';
import { grant, read } from '../../support/grants.js';
import { toStruct } from '../../support/grpc.js';
import { startNode } from '../../support/node.js';
import { checkTimesDuring, STALL_MS } from '../crowded-store.js';
import { curlOf } from '../load/curl.js';
import { median, times } from '../numbers.js';
import { megabytes, ms, progress, spread, under } from '../report.js';
import { awake } from '../rounds.js';
import { profileArgs } from '../systems/sayso.js';
import { peakMbOf } from '../usage.js';

const entries = (count, make) => Object.fromEntries(times(count, make));
const upsert = (resource, properties) => ({
  type: 'resource.upserted',
  data: { resource, type: 'document', properties },
});

/** Requests at and past the limits, each as a function that gives the way to send it. */
function requestsOf({ http, grpc }, scale) {
  const count = (most) => Math.ceil(most * scale);
  const manyKeys = () => entries(count(730_000), (at) => [`key_${at}`, at % 10]);
  const fatEvents = () => times(count(1000), (at) => upsert(`fat_${at}`, { text: 'x'.repeat(16_000) }));
  const inProto = (events) => ({ events: events.map(({ type, data }) => ({ type, data: toStruct(data) })) });
  const policyOf = (roles) => ({
    roles: {
      ...POLICY.roles,
      ...entries(count(roles), (at) => [`role_${at}`, { verbs: times(10, (next) => `verb_${at + next}`) }]),
    },
  });
  const asked = read('user_0', 'doc_0');
  const costly = {
    verb: 'documents:share',
    when: 'context.list.all(a, context.list.all(b, a + b >= 0))',
  };
  const context = { list: times(60, (at) => at) };
  return {
    '50 bodies of 16 MiB': () => http('POST /v1/events', fatEvents(), { copies: 50 }),
    '50 such gRPC messages': () => grpc('SendEvents', inProto(fatEvents()), { copies: 50 }),
    'The same with no key': () => grpc('SendEvents', inProto(fatEvents()), { copies: 50, key: '' }),
    '11 MiB of properties': () => http('POST /v1/events', upsert('huge', manyKeys())),
    'The same by gRPC': () => grpc('SendEvents', inProto([upsert('huge', manyKeys())])),
    '10,000 grants': () =>
      http(
        'POST /v1/events',
        times(count(10_000), (at) => grant(`many_${at}`, 'ws_1')),
      ),
    'A batch of 4 MiB': () =>
      http('POST /v1/check/batch', {
        checks: times(count(1000), () => ({ ...asked, context: { list: times(1000, (at) => at) } })),
      }),
    async 'A batch of costly conditions'() {
      const policy = { roles: { ...POLICY.roles, sharer: { verbs: [costly] } } };
      await (
        await http('PUT /v1/policy', policy)
      )();
      await (
        await http('POST /v1/events', grant('user_0', 'doc_0', 'sharer'))
      )();
      return http('POST /v1/check/batch', {
        checks: times(count(1000), () => ({ ...asked, verb: costly.verb, context })),
      });
    },
    'A preview of an oversized policy': () =>
      http('POST /v1/preview', { policy: JSON.stringify(policyOf(60_000)) }),
    'A preview of 10,000 roles': () => http('POST /v1/preview', { policy: JSON.stringify(policyOf(9990)) }),
    async 'That policy, applied'() {
      let turn = 0;
      const both = await Promise.all([9989, 9990].map((roles) => http('PUT /v1/policy', policyOf(roles))));
      return () => both[turn++ % 2]();
    },
    'That policy, read as YAML': () => http('GET /v1/policy', undefined, { accept: 'application/yaml' }),
  };
}

/** The longest that a check waits beside one outsized request, and the node's memory through them all. */
export async function stalls(stage) {
  const env = { SAYSO_DATABASE_URL: await stage.database() };
  const node = { server: await startNode({ env, nodeArgs: profileArgs(stage, 'stalls') }) };
  stage.afterSection(node.server.stop);
  await apiOf(node.server).applyPolicy();
  const requests = requestsOf(await curlOf(stage, node.server), stage.options.scale);
  const rows = [];
  await awake(node, async () => {
    for (const [name, prepare] of Object.entries(requests)) {
      progress(name);
      const [send, statuses, longestMs, checkMs] = [await prepare(), new Set(), [], []];
      // curl shows no status for a gRPC call that is closed while it still sends.
      const work = async () =>
        (await send()).filter((status) => /\d/.test(status)).forEach((status) => statuses.add(status));
      for (let round = 0; round < stage.options.rounds; round++) {
        const timesMs = await checkTimesDuring(node, work);
        longestMs.push(timesMs.reduce((most, each) => Math.max(most, each)));
        checkMs.push(median(timesMs));
      }
      rows.push({
        name,
        statuses: [...statuses].sort(),
        longestMs,
        checkMs,
        peakMb: peakMbOf(node.server.pid),
      });
    }
  });

  return {
    title: 'A check beside an outsized request',
    table: [
      ['Beside', 'Answered with', "A check's p50", 'The longest', 'Peak memory so far'],
      ...rows.map(({ name, statuses, longestMs, checkMs, peakMb }) => [
        ...[name, statuses.join(', '), ms(median(checkMs)), spread(longestMs, ms), megabytes(peakMb)],
      ]),
    ],
    notes: [
      'Checks are asked one after another while the request lasts. The node starts with an empty store, and its memory is the sum over its processes.',
    ],
    targets: [
      under('Peak memory, after the bodies of 16 MiB', rows[2].peakMb, 512, megabytes),
      ...rows.map(({ name, longestMs }) =>
        under(`The longest check beside: ${name}`, longestMs, STALL_MS, ms),
      ),
    ],
    raw: rows,
  };
}
