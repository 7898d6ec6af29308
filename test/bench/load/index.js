import assert from 'node:assert/strict';
import { times } from '../numbers.js';
import { drive } from './drive.js';
import { connectGrpc } from './grpc.js';
import { connectHttp } from './http.js';
import { wrk } from './wrk.js';

/**
 * @typedef {object} Endpoint One way to ask a system.
 * @property {'HTTP' | 'gRPC'} transport
 * @property {string} url
 * @property {Record<string, string>} headers
 * @property {(check: object) => Record<string, string>} [headersOf] More of them, for one check at a time.
 * @property {(check: object) => string | Uint8Array} encode
 * @property {(answer: Buffer) => boolean} isAllowed
 */

/**
 * @typedef {object} Connection
 * @property {(check: object) => Buffer} prepare Encodes a request ahead of the timing.
 * @property {(prepared: Buffer) => Promise<Buffer>} send Rejects unless the call succeeds.
 * @property {() => void} close
 */

export const IN_FLIGHT = 64;
const VERIFIERS = 16;

async function connected(endpoint, use) {
  const connection = await (endpoint.transport === 'gRPC' ? connectGrpc : connectHttp)(endpoint);
  return use(connection).finally(connection.close);
}

/** Lends `use` a function that asks one check at a time, and says whether it is allowed. */
export function asking(endpoint, use) {
  return connected(endpoint, ({ prepare, send }) =>
    use(async (check) => endpoint.isAllowed(await send(prepare(check)))),
  );
}

export async function verify(endpoint, questions) {
  const remaining = questions.values();
  const verifier = async (ask) => {
    for (const { check, allowed } of remaining) {
      assert.equal(await ask(check), allowed, `${endpoint.url} is wrong about ${JSON.stringify(check)}.`);
    }
  };
  await Promise.all(times(VERIFIERS, () => asking(endpoint, verifier)));
}

const positions = new WeakMap();

/**
 * Times checks. A load goes on from the question where the endpoint's last one stopped: a slow system would
 * otherwise be asked the same first few each time, and answer from its cache.
 * @returns {Promise<import('./drive.js').Timing>}
 */
export async function load(endpoint, questions, { seconds, inFlight = IN_FLIGHT }) {
  const positionIn = positions.get(endpoint) ?? positions.set(endpoint, new Map()).get(endpoint);
  const start = positionIn.get(questions) ?? 0;
  const inTurn = [...questions.slice(start), ...questions.slice(0, start)];
  const byOwnClient = ({ prepare, send }) =>
    drive(
      send,
      inTurn.map(({ check }) => prepare(check)),
      { inFlight, seconds },
    );
  const timing = await (endpoint.transport === 'HTTP' && inFlight > 1
    ? wrk(endpoint, inTurn, { inFlight, seconds })
    : connected(endpoint, byOwnClient));
  positionIn.set(questions, (start + timing.count) % questions.length);
  return timing;
}
