import { connect } from 'node:http2';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { afterAll, afterEach, beforeAll, expect, it, jest } from '@jest/globals';
import protobuf from 'protobufjs';
import { LIMITS } from '#api';
import { type Access, NO_LOG } from '#engine';
import { eventually } from '../../../test/support/api.js';
import { Allowance } from '../src/transport/common/allowance.js';
import { FULL_SERVICE } from '../src/transport/grpc/definition.js';
import { Incoming } from '../src/transport/grpc/incoming.js';
import { intake } from '../src/transport/grpc/intake.js';
import { SCOPES_NEEDED } from '../src/transport/grpc/rpc.js';
import { TIMEOUTS } from '../src/transport/http/respond.js';

const PATH = `/${FULL_SERVICE}/Test`;
const MIB = 1024 * 1024;

let server: Server, session;

beforeAll(async () => {
  SCOPES_NEEDED.set('Test', 'write');
  const access = { admit: (id: string) => ({ id }) } as unknown as Access;
  server = new Server({
    'grpc.max_receive_message_length': LIMITS.eventsBodyBytes,
    interceptors: [intake(access, NO_LOG, [])],
  });
  const decode = (bytes: Buffer) => new Incoming(new protobuf.Type('Empty'), bytes);
  server.register(
    PATH,
    (_, answer) => answer(null, {}),
    () => Buffer.alloc(0),
    decode,
    'unary',
  );
  const port = await promisify(server.bindAsync.bind(server))(
    '127.0.0.1:0',
    ServerCredentials.createInsecure(),
  );
  session = connect(`http://127.0.0.1:${port}`);
});
afterEach(() => void jest.restoreAllMocks());
afterAll(() => {
  session.destroy();
  server.forceShutdown();
});

function frameOf(bytes: Buffer, isCompressed: boolean) {
  const head = Buffer.from([Number(isCompressed), 0, 0, 0, 0]);
  head.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([head, bytes]);
}

function call(key: string, more = {}) {
  const stream = session.request({
    ...{ ':method': 'POST', ':path': PATH, te: 'trailers', authorization: key },
    ...{ 'content-type': 'application/grpc', 'grpc-encoding': 'gzip', ...more },
  });
  const headers: Record<string, string> = {};
  for (const event of ['response', 'trailers']) stream.on(event, (more) => Object.assign(headers, more));
  stream.on('error', () => {}).resume();
  const outcome = new Promise((resolve) =>
    stream.on('close', () => resolve(headers['sayso-code'] ?? headers['grpc-status'])),
  );
  return { stream, outcome };
}

function expectAllRoomFor(key: string) {
  const allowance = new Allowance(key);
  allowance.growTo(LIMITS.eventsBodyBytes);
  allowance.release();
}

it('counts a compressed message as what it holds, and not as the most that it might', async () => {
  const frame = frameOf(gzipSync(Buffer.alloc(20_000), { level: 0 }), true);
  const calls = Array.from({ length: 8 }, () => call('zips'));
  for (const { stream } of calls) stream.end(frame);
  expect(await Promise.all(calls.map(({ outcome }) => outcome))).toEqual(Array(8).fill('0'));
});

it('keeps no room for a call whose deadline passes while its message is inflated', async () => {
  const frame = frameOf(gzipSync(Buffer.alloc(15 * MIB)), true);
  const { stream, outcome } = call('leaves', { 'grpc-timeout': '10m' });
  stream.end(frame);
  await outcome;
  // As long as that one takes.
  const other = call('stays');
  other.stream.end(frame);
  await other.outcome;
  await eventually(() => expectAllRoomFor('leaves'), 2000);
});

it('gives up on a message that stops halfway, and frees its room', async () => {
  jest.replaceProperty(TIMEOUTS, 'requestTimeout', 100);
  const { stream, outcome } = call('stalls');
  stream.write(frameOf(Buffer.alloc(15 * MIB), false).subarray(0, 100));
  expect(await outcome).toBe('invalid_request');
  expectAllRoomFor('stalls');
}, 3000);
