import { grant } from '../../support/grants.js';
import { jsonCaller } from '../load/http.js';
import { times } from '../numbers.js';
import { awake } from '../rounds.js';
import { freshPeersOn } from '../systems/index.js';
import { tupleOf } from '../systems/peer.js';
import { worldOf } from '../world.js';

/** The most that SpiceDB takes by default. */
export const BATCH = 1000;
export const WRITERS = 3;

/** Each makes one write of many tuples, given the peer's HTTP endpoint for checks. */
const WRITES = {
  SpiceDB: ({ url, headers }, tuples) =>
    jsonCaller(new URL(url).origin, headers.authorization.split(' ')[1])('POST /v1/relationships/write', {
      updates: tuples.map(({ object, relation, subject }) => ({
        operation: 'OPERATION_TOUCH',
        relationship: {
          resource: { objectType: object.type, objectId: object.id },
          relation,
          subject: { object: { objectType: subject.type, objectId: subject.id } },
        },
      })),
    }),
  OpenFGA: ({ url }, tuples) =>
    jsonCaller(url.replace(/\/check$/, ''))('POST /write', {
      writes: {
        tuple_keys: tuples.map(({ object, relation, subject }) => ({
          user: `${subject.type}:${subject.id}`,
          relation,
          object: `${object.type}:${object.id}`,
        })),
      },
    }),
};

/** The grants a second that each fresh peer takes in batches, with nothing else to do. */
export async function peerWriteRates(stage) {
  const world = worldOf(stage);
  const rates = [];
  for (const peer of (await freshPeersOn(stage, world)).filter(({ kind }) => kind === 'fresh peer')) {
    const [name] = peer.name.split(',');
    const endpoint = peer.endpoints.find(({ transport }) => transport === 'HTTP');
    let sent = 0;
    const next = () => tupleOf(grant(`user_newcomer_${sent}`, `ws_${sent++ % world.size.workspaces}`));
    async function writeFor(seconds) {
      const [from, startedAt] = [sent, performance.now()];
      const writer = async () => {
        while (performance.now() - startedAt < 1000 * seconds)
          await WRITES[name](endpoint, times(BATCH, next));
      };
      await Promise.all(times(WRITERS, writer));
      return (1000 * (sent - from)) / (performance.now() - startedAt);
    }
    rates.push({
      name,
      rate: await awake(peer, () => writeFor(1).then(() => writeFor(stage.options.seconds))),
    });
  }
  return rates;
}
