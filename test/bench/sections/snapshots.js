import pg from 'pg';
import { whileWriting, WRITES_PER_SECOND } from '../load/writes.js';
import { ratios, times } from '../numbers.js';
import { atLeast, percent, spread, whole } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { grant } from '../../support/grants.js';
import { worldOf } from '../world.js';

/** As many as two minutes of the usual writes make. */
const COMMITS = 12_000;

/** What an old snapshot costs, such as a slow export's or a backup's. PostgreSQL keeps every row that it may need. */
export async function snapshots(stage) {
  const { wide } = worldOf(stage);
  const commits = COMMITS * stage.options.scale;
  const systems = [];
  for (const name of ['No snapshot', 'A snapshot is open']) {
    const system = { ...(await warmSayso(stage, { profile: `snapshots-${systems.length}` })), name };
    if (systems.push(system) > 1) await holdSnapshot(stage, system.databaseUrl);
    await awake(system, async () => {
      for (const event of times(commits, (at) => grant(`user_passing_${at}`, 'ws_spare')))
        await system.write(event);
    });
  }
  const results = await alternate(stage, systems, (system) =>
    whileWriting(system, wide, () => turn(stage, system, wide)),
  );
  const [without, withOne] = results.map(({ each }) => each('rate'));
  return {
    title: 'An open snapshot',
    table: [
      ['Database', 'Checks a second'],
      ...results.map(({ name, each }) => [name, spread(each('rate'))]),
    ],
    notes: [
      `The wide questions and ${WRITES_PER_SECOND} writes a second, on two databases that have each had ` +
        `${whole(commits)} commits. On one, another client opened a snapshot before those, and still has it.`,
    ],
    targets: [atLeast('Check rate kept beside an open snapshot', ratios(withOne, without), 0.9, percent)],
    raw: rawOf(results),
  };
}

async function holdSnapshot(stage, databaseUrl) {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  stage.afterSection(() => client.end());
  await client.query('begin isolation level repeatable read; select from facts limit 1');
}
