import assert from 'node:assert/strict';
import { checkTimesDuring, crowdedSayso, STALL_MS } from '../crowded-store.js';
import { percentile, times } from '../numbers.js';
import { ms, seconds, spread, under, whole } from '../report.js';
import { awake } from '../rounds.js';
import { settle } from '../stage.js';
import { grantToGroup, join, place } from '../world.js';

const MEMBERS = 1000;

/** How long it takes to learn what moving a large workspace would do. */
export async function preview(stage) {
  const { rounds, scale } = stage.options;
  const documents = 100_000 * scale;
  const sayso = await crowdedSayso(stage, 10, 'preview');
  const staff = (home) => [
    place(home),
    grantToGroup(home, home),
    ...times(MEMBERS, (at) => join(`user_${at}_of_${home}`, home)),
  ];
  const events = [{ type: 'workspace.migrated', data: { workspace: 'ws_large', to: 'org_new' } }];

  const durations = [];
  async function previewEach() {
    for (let round = 0; round < rounds; round++) {
      const startedAt = performance.now();
      const { gained, lost } = await sayso.api.call('POST /v1/preview', { events });
      durations.push((performance.now() - startedAt) / 1000);
      for (const { total } of [gained, lost]) assert.equal(total, MEMBERS * (documents + 1));
    }
  }

  const checkTimesMs = await awake(sayso, async () => {
    await sayso.api.sendAll([
      ...['org_old', 'org_new'].flatMap(staff),
      place('ws_large', 'org_old'),
      ...times(documents, (at) => place(`doc_large_${at}`, 'ws_large')),
    ]);
    await settle(sayso.databaseUrl);
    await previewEach();
    return checkTimesDuring(sayso, previewEach);
  });
  const [alone, beside] = [durations.slice(0, rounds), durations.slice(rounds)];
  return {
    title: 'Previewing a move',
    table: [
      ['Grants', 'Documents', 'Alone', 'Beside checks', "A check's p99", 'The longest check'],
      [
        whole(sayso.grants),
        whole(documents),
        spread(alone, seconds),
        spread(beside, seconds),
        ...[99, 100].map((rank) => ms(percentile(checkTimesMs, rank))),
      ],
    ],
    notes: [`${whole(MEMBERS)} members lose the workspace and as many gain it. The counts are verified.`],
    targets: [
      under('Previewing the move of a large workspace', alone, 2, seconds),
      under('A check during a preview, at p99', percentile(checkTimesMs, 99), STALL_MS, ms),
    ],
    raw: { alone, beside },
  };
}
