import { describe, expect, it } from '@jest/globals';
import { runSql } from '../servers/database.js';
import { apiOf } from '../support/api.js';
import { grant } from '../support/grants.js';
import { changesUpTo, TRANSPORTS, untilFailure } from '../support/transports.js';
import { useTwoNodes } from '../support/two-nodes.js';
import { expectEveryChangeOnce, writeConcurrently } from '../support/watching.js';

const nodes = useTwoNodes();

describe.each(TRANSPORTS)('a watch over $name', ({ name, connect }) => {
  it('gives each change once and in order while both nodes write, on one node or hopping between them', async () => {
    const clients = nodes.map((node) => connect(node));
    const steady = clients[0]!.watch();
    const since = (await steady.next()).value.heartbeat.revision;
    let last = Infinity;
    const writing = writeConcurrently(nodes, name).then((acknowledged) => {
      last = Number(acknowledged.at(-1)!.revision);
      return acknowledged;
    });

    const hopped: unknown[] = [];
    for (let place = Number(since), hop = 0; place < last; hop++) {
      const watch = clients[hop % 2]!.watch(String(place));
      const { change } = (await watch.next()).value;
      await watch.return();
      if (!change) continue;
      hopped.push(change);
      place = Number(change.revision);
    }

    const acknowledged = await writing;
    expectEveryChangeOnce(await changesUpTo(steady, last), since, acknowledged);
    expectEveryChangeOnce(hopped, since, acknowledged);
    for (const client of clients) client.close();
  });

  it('resumes from a revision that the other node has only just acknowledged', async () => {
    const client = connect(nodes[1]);
    for (let round = 0; round < 10; round++) {
      const { revision } = await apiOf(nodes[0]!).send(grant(`u_${name}_${round}`));
      const watch = client.watch(revision);
      expect((await watch.next()).value).toMatchObject({ heartbeat: { revision } });
      await watch.return();
    }
    client.close();
  });

  it('ends if the store turns out to have another history under the same revision', async () => {
    const client = connect(nodes[1]);
    const watch = client.watch();
    await watch.next();
    await runSql(nodes[0]!.databaseUrl, `update heads set token = 'restored for ${name}'`);
    expect(await untilFailure(watch)).toMatchObject({ changes: [], failure: { code: 'revision_gone' } });
    client.close();
  });
});
