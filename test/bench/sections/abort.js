import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sayso } from '@sayso/client';
import { Harness } from '@sayso/client/agent';
import { apiOf } from '../../support/api.js';
import { grant, revoke } from '../../support/grants.js';
import { startNode } from '../../support/node.js';
import { percentile, seeded, times } from '../numbers.js';
import { ms, under, whole } from '../report.js';
import { profileArgs } from '../systems/sayso.js';

const BYSTANDERS = 100;
const LONGEST_PAUSE_MS = 60;
const LONGEST_CALL_MS = 600_000;

/** How soon a running tool call's signal fires once its authority is revoked. */
export async function abort(stage) {
  const revocations = stage.options.quick ? 20 : 500;
  const feed = await stage.feed();
  const env = {
    ...feed.env,
    SAYSO_DATABASE_URL: await stage.database(),
    SAYSO_REDIS_URL: (await stage.server('redis')).url,
  };
  const nodeArgs = profileArgs(stage, 'abort');
  const [watched, other] = await Promise.all([startNode({ env, nodeArgs }), startNode({ env })]);
  stage.afterSection(() => Promise.all([watched.stop(), other.stop()]));
  await apiOf(other).applyPolicy();
  const startCall = callsOn(watched);
  const ways = {
    Kafka: (event) => feed.publish([event]),
    'another node, over HTTP': (event) => apiOf(other).send(event),
  };

  const bystanders = times(BYSTANDERS, (index) => `bystander_${index}`);
  await apiOf(other).send(...bystanders.map((principal) => grant(principal)));
  const running = await Promise.all(bystanders.map(startCall));

  const below = seeded(1);
  const raw = {};
  for (const [way, send] of Object.entries(ways)) {
    const principals = times(revocations, (index) => `${way} ${index}`);
    await apiOf(other).send(...principals.map((principal) => grant(principal)));
    raw[way] = { sinceAcknowledged: [], sinceSent: [] };
    for (const principal of principals) {
      const call = await startCall(principal);
      // Uneven, so that revocations do not fall into step with a timer.
      await sleep(below(LONGEST_PAUSE_MS));
      const sentAt = performance.now();
      await send(revoke(principal));
      const acknowledgedAt = performance.now();
      const { reason, interrupted } = await call.result;
      assert.deepEqual({ reason, interrupted }, { reason: 'originator_not_entitled', interrupted: true });
      raw[way].sinceAcknowledged.push(Math.max(0, call.firedAt - acknowledgedAt));
      raw[way].sinceSent.push(call.firedAt - sentAt);
    }
  }

  assert.equal(running.filter(({ firedAt }) => firedAt).length, 0, 'A bystander was stopped.');
  await apiOf(other).send(...bystanders.map((principal) => revoke(principal)));
  await Promise.all(running.map(({ result }) => result));
  return reportOf(raw);
}

/** Gives a function that starts a call which waits on its signal, and resolves once its body runs. */
function callsOn({ url, adminKey }) {
  const harness = new Harness({ sayso: new Sayso({ url, key: adminKey }), actor: 'assistant' });
  const starts = new EventEmitter().setMaxListeners(0);
  const wait = harness.tool({
    requires: () => ({ verb: 'documents:read', resource: 'ws' }),
    execute(_args, { principal, signal }) {
      starts.emit(principal, signal);
      return sleep(LONGEST_CALL_MS, {}, { signal });
    },
  });
  return async (principal) => {
    const started = once(starts, principal);
    const call = { result: harness.run({ principal }).call(wait, {}) };
    const [signal] = await Promise.race([started, call.result.then(() => [])]);
    assert(signal, `The call of ${principal} was refused.`);
    signal.addEventListener('abort', () => (call.firedAt = performance.now()));
    return call;
  };
}

function reportOf(raw) {
  const ways = Object.entries(raw);
  return {
    title: 'From a revocation to the abort of a running call',
    table: [
      ['Acknowledged by', 'Revocations', 'p50', 'p99', 'Longest', 'p99 from sending'],
      ...ways.map(([way, { sinceAcknowledged, sinceSent }]) => [
        way,
        whole(sinceSent.length),
        ...[50, 99, 100].map((rank) => ms(percentile(sinceAcknowledged, rank))),
        ms(percentile(sinceSent, 99)),
      ]),
    ],
    notes: [
      `Two nodes on PostgreSQL, Redis and Kafka, with ${BYSTANDERS} other calls running. ` +
        'A signal that fires before the acknowledgement arrives counts as 0.',
    ],
    targets: ways.map(([way, { sinceAcknowledged }]) =>
      under(`Revocation to abort at p99, by ${way}`, percentile(sinceAcknowledged, 99), 100, ms),
    ),
    raw,
  };
}
