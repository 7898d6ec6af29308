import assert from 'node:assert/strict';
import { eventually } from '../../support/api.js';
import { IN_FLIGHT, verify } from '../load/index.js';
import { bestOf, median, ratios } from '../numbers.js';
import { atLeast, ms, percent, spread, under } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { freshPeers } from '../systems/index.js';
import { warmSayso } from '../systems/sayso.js';
import { asAgent, worldOf } from '../world.js';

/** Checks for an agent, which pass both barriers and are audited. */
export async function delegated(stage) {
  const { wide } = worldOf(stage);
  const peers = await freshPeers(stage);
  const sayso = await warmSayso(stage, { profile: 'delegated', env: (await stage.feed()).env });
  const { metric } = sayso.api;
  const agent = { ...sayso, name: 'Sayso, delegated', questions: asAgent(wide) };
  const plain = { ...sayso, name: 'Sayso, plain' };

  /** Ends once the audit log has caught up, so that the next turn does not pay for this one. */
  async function measure(system, options) {
    const timing = await turn(stage, system, system.questions ?? wide, options);
    if (system.questions)
      await eventually(async () => assert.equal(await metric('sayso_audit_pending'), 0), 60_000);
    return timing;
  }

  await awake(sayso, () => verify(sayso.endpoint, agent.questions));
  const loaded = await alternate(stage, [agent, plain], measure);
  const single = await alternate(stage, [agent, ...peers], (system) =>
    measure(system, { inFlight: 1, leadIn: 1 }),
  );
  await awake(sayso, async () => {
    const timed = [...loaded[0].each('count'), ...single[0].each('count')].reduce(
      (sum, count) => sum + count,
    );
    assert((await metric('sayso_audit_entries_total')) >= timed, 'Some checks were not audited.');
    assert((await metric('sayso_feed_waits_total')) >= timed, 'Some checks did not wait for the feed.');
  });

  const rowsOf = (inFlight, results) =>
    results.map(({ name, each }) => [
      name,
      inFlight,
      spread(each('rate')),
      spread(each('p50Ms'), ms),
      ms(median(each('p99Ms'))),
    ]);
  const [ours, ...theirs] = single.map(({ each }) => each('p50Ms'));
  return {
    title: 'Delegated checks',
    table: [
      ['Check', 'In flight', 'Checks a second', 'p50', 'p99'],
      ...rowsOf(1, single),
      ...rowsOf(IN_FLIGHT, loaded),
    ],
    notes: [
      "Sayso has Kafka and its audit log. The peers' checks are plain. One at a time, all get ready-made bytes on a bare socket.",
    ],
    targets: [
      under(
        "One delegated check, p50 of the faster fresh peer's plain one",
        ratios(ours, bestOf(theirs, Math.min)),
        1,
        percent,
      ),
      atLeast(
        'Delegated checks under load, of the plain rate',
        ratios(loaded[0].each('rate'), loaded[1].each('rate')),
        0.5,
        percent,
      ),
    ],
    raw: { single: rawOf(single), loaded: rawOf(loaded) },
  };
}
