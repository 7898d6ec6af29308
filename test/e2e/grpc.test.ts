import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { protoPath as healthProto } from 'grpc-health-check';
import protobuf from 'protobufjs';
import { apiOf, eventually } from '../support/api.js';
import { buf, buildDescriptors, DESCRIPTORS_FILE } from '../support/buf.js';
import { grant, read, revoke } from '../support/grants.js';
import { grpcOf, METHODS, methodsIn, refusalOf } from '../support/grpc.js';
import { startNode } from '../support/node.js';

const SERVICE = 'sayso.v1.EntitlementService';

let node;
let api: ReturnType<typeof apiOf>;
let grpc: ReturnType<typeof grpcOf>;

beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
  grpc = grpcOf(node);
  await api.applyPolicy();
  await api.send(grant('u_read'));
});
afterAll(async () => {
  grpc.close();
  await node.stop();
});

/** One length-delimited field, as it goes on the wire. */
function field(number: number, bytes: Uint8Array): Buffer {
  return Buffer.from(
    protobuf.Writer.create()
      .uint32((number << 3) | 2)
      .bytes(bytes)
      .finish(),
  );
}

/** A check whose context is `{ a: value }`, where `value` is an encoded google.protobuf.Value. */
function checkWith(value?: Buffer): Buffer {
  const entry = Buffer.concat([field(1, Buffer.from('a')), value ? field(2, value) : Buffer.alloc(0)]);
  return Buffer.concat([METHODS.Check!.requestSerialize(read('u_read')), field(7, field(1, entry))]);
}

const listsInLists = (levels: number) =>
  Array.from({ length: levels }).reduce<Buffer>((inner) => field(6, field(1, inner)), Buffer.alloc(0));

describe('a message', () => {
  const invalid = { status: status.INVALID_ARGUMENT, code: 'invalid_request' };

  it.each(Object.keys(METHODS))('that is not protobuf is refused by %s', async (method) => {
    await expect(grpc.call(method, Buffer.from([0x0a, 0xff]))).rejects.toMatchObject(invalid);
  });

  it('may nest 32 levels', async () => {
    expect(await grpc.call('Check', checkWith(listsInLists(31)))).toMatchObject({ allowed: true });
  });

  it.each([
    ['a Struct of 5,000 levels', checkWith(listsInLists(5000))],
    ['a Struct entry without a value', checkWith()],
    ['a string that is not UTF-8', checkWith(field(3, Buffer.from([0xff])))],
  ])('is refused for %s', async (_, bytes) => {
    await expect(grpc.call('Check', bytes)).rejects.toMatchObject(invalid);
  });

  it('is not parsed for a caller without a key', async () => {
    const stranger = grpcOf(node, { key: '' });
    await expect(stranger.call('Check', Buffer.from([0xff]))).rejects.toMatchObject({
      code: 'unauthenticated',
    });
    stranger.close();
  });
});

describe('the check stream', () => {
  it('answers every check under its id, and ends after the last', async () => {
    const stream = grpc.open('CheckStream');
    const principals = Array.from({ length: 3000 }, (_, index) => (index % 2 ? 'u_read' : 'u_other'));
    principals.forEach((principal, index) => stream.write({ id: String(index), check: read(principal) }));
    const responses = (await stream.end().toArray()).sort((left, right) => left.id - right.id);
    expect(responses.map(({ id, answer }) => [id, answer.allowed])).toEqual(
      principals.map((principal, index) => [String(index), principal === 'u_read']),
    );
  });

  it('is as fresh as a single check, and goes on after one that is refused', async () => {
    const stream = grpc.open('CheckStream');
    const ask = async (check?: object) => {
      stream.write({ id: 'one', check });
      return (await once(stream, 'data'))[0];
    };
    await api.send(grant('u_stream'));
    expect(await ask(read('u_stream'))).toMatchObject({ answer: { allowed: true } });
    expect(await ask()).toMatchObject({ id: 'one', problem: { code: 'invalid_request' } });
    expect(await ask({ ...read('u_stream'), delegation: {} })).toMatchObject({
      problem: { code: 'invalid_request', detail: 'delegation.actor: is required' },
    });
    const { revision } = await api.send(revoke('u_stream'));
    expect(await ask(read('u_stream'))).toMatchObject({ answer: { allowed: false, revision } });
    stream.cancel();
  });

  it('answers what came before a message that it cannot decode, and then fails', async () => {
    const stream = grpc.open('CheckStream');
    const answered: string[] = [];
    stream.on('data', ({ id }) => answered.push(id)).write({ id: 'first', check: read('u_read') });
    stream.write(Buffer.from([0xff]));
    const [error] = await once(stream, 'error');
    expect(refusalOf(error)).toMatchObject({ code: 'invalid_request' });
    expect(answered).toEqual(['first']);
  });

  it('takes no more checks from a caller who reads no answers, until they do', async () => {
    const sent = 6000;
    const before = await api.metric('sayso_decisions_total');
    const decided = async () => (await api.metric('sayso_decisions_total')) - before;
    const stream = grpc.open('CheckStream');
    stream.read(0); // Until it has read once, grpc-js takes in whatever comes.
    for (let index = 0; index < sent; index++) stream.write({ id: 'x'.repeat(200), check: read('u_read') });
    const stalledAt = await eventually(async () => {
      const earlier = await decided();
      await sleep(300);
      expect(earlier).toBeGreaterThanOrEqual(1000);
      expect(await decided()).toBe(earlier);
      return earlier;
    });
    expect(stalledAt).toBeLessThan(sent);
    expect(await stream.end().toArray()).toHaveLength(sent);
  });
});

it.each(['', SERVICE])('tells a caller without a key that "%s" is serving', async (service) => {
  const health = grpcOf(node, { key: '', methods: methodsIn(healthProto, 'grpc.health.v1.Health') });
  expect(await health.call('Check', { service })).toEqual({ status: 'SERVING' });
  health.close();
});

// With buf, since protobufjs accepts descriptors that other implementations reject.
describe('reflection', () => {
  const curl = async (path: string, ...args: string[]) =>
    String(
      await buf([
        'curl',
        '--protocol=grpc',
        '--http2-prior-knowledge',
        ...args,
        `http://${node.grpcAddress}${path}`,
      ]),
    );

  it('serves what the proto says; `npm run generate` writes it again', async () => {
    expect(readFileSync(DESCRIPTORS_FILE, 'base64')).toBe((await buildDescriptors()).toString('base64'));
  });

  it('lists every method to a caller without a key', async () => {
    const methods = Object.keys(METHODS).map((method) => `${SERVICE}/${method}`);
    expect((await curl('', '--list-methods')).split('\n')).toEqual(
      expect.arrayContaining([...methods, 'grpc.health.v1.Health/Check']),
    );
  });

  it('lets a tool send JSON for a Struct', async () => {
    const message = JSON.stringify({ events: [grant('u_reflected')] });
    await curl(
      `/${SERVICE}/SendEvents`,
      '--header',
      `authorization: Bearer ${node.adminKey}`,
      '--data',
      message,
    );
    expect(await grpc.call('Check', read('u_reflected'))).toMatchObject({ allowed: true });
  });
});

it('has logged no error for any of this', () => {
  expect(node.log.filter(({ level }) => level === 'error')).toEqual([]);
  expect(node.stderr()).toBe('');
});
