// What a node does with the bytes of a connection, in its main process and in a worker.
import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import { Sayso, UnavailableError } from '#client';
import { apiOf, eventually } from '../support/api.js';
import { connectTo, crowdMain } from '../support/cores.js';
import { grant, read } from '../support/grants.js';
import { grpcOf, toStruct } from '../support/grpc.js';
import { ADMIN_KEY, startNode } from '../support/node.js';

const MIB = 1024 * 1024;
let node, api;
const undoings = [];

beforeAll(async () => {
  node = await startNode({ env: { SAYSO_CORES: '2' } });
  api = apiOf(node);
  await api.applyPolicy();
  await api.send(grant('u_read'));
});
afterEach(() => undoings.splice(0).forEach((undo) => undo()));
afterAll(() => node.release());

const newKey = async (more = {}) =>
  (await api.ok('POST /v1/keys', { name: 'test', scopes: ['check', 'write'], ...more })).key;

function requestOf(line: string, body: unknown = '', headers: object = {}) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const all = {
    Host: 'sayso',
    Authorization: `Bearer ${ADMIN_KEY}`,
    'Content-Length': Buffer.byteLength(text),
    ...headers,
  };
  const lines = Object.entries(all).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${name}: ${value}`),
  );
  return [`${line} HTTP/1.1`, ...lines, '', text].join('\r\n');
}

const checkOf = (principal: string, headers?: object) =>
  requestOf('POST /v1/check', read(principal), headers);

/** A socket, and a way to wait for its next responses. */
async function open() {
  const socket = (await connectTo(node)).setNoDelay();
  undoings.push(() => socket.destroy());
  let received = '';
  socket.setEncoding('latin1').on('data', (text) => (received += text));
  async function next() {
    for (;;) {
      const [head, status] = /^HTTP\/1.1 (\d+).*?\r\n\r\n/s.exec(received) ?? [];
      const end = head && head.length + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? 0);
      if (end && received.length >= end) {
        const body = JSON.parse(received.slice(head.length, end) || '{}');
        received = received.slice(end);
        return { ...body, status: Number(status), head };
      }
      await once(socket, 'data');
    }
  }
  return { socket, next, ask: (request: string) => (socket.write(request), next()) };
}

describe.each(['the main process', 'a worker'])('in %s', (where) => {
  async function openThere() {
    if (where === 'a worker') undoings.push(await crowdMain(node));
    return open();
  }

  it('answers pipelined requests in their order, before and after one that is no check', async () => {
    const { socket, next } = await openThere();
    const batch = requestOf('POST /v1/check/batch', { checks: [read('u_read'), read('ü')] });
    socket.write(
      [
        checkOf('u_read'),
        checkOf('nobody'),
        batch,
        requestOf('GET /healthz'),
        checkOf('nobody'),
        checkOf('u_read'),
      ].join(''),
    );
    for (const expected of [
      { allowed: true },
      { allowed: false },
      { results: [{ allowed: true }, { allowed: false }] },
      { alive: true },
      { allowed: false },
      { allowed: true },
    ])
      expect(await next()).toMatchObject({ status: 200, ...expected });
  });

  it('answers a request wherever it is cut in two', async () => {
    const request = checkOf('u_read');
    const bodyAt = request.indexOf('{');
    const { socket, next } = await openThere();
    for (const at of [request.length - 1, bodyAt + 1, bodyAt, bodyAt - 1, 5]) {
      socket.write(request.slice(0, at));
      await sleep(10);
      socket.write(request.slice(at) + checkOf('nobody'));
      expect([await next(), await next()]).toMatchObject([{ allowed: true }, { allowed: false }]);
    }
  });

  it('refuses an unknown key before its body comes, and takes nothing in that body for a request', async () => {
    const { socket, next, ask } = await openThere();
    const hidden = checkOf('u_read');
    const refusal = await ask(
      requestOf('POST /v1/check', '', { Authorization: 'Bearer unknown', 'Content-Length': hidden.length }),
    );
    expect(refusal).toMatchObject({
      status: 401,
      code: 'unauthenticated',
      head: expect.stringContaining('www-authenticate'),
    });
    socket.write(hidden + checkOf('nobody'));
    expect(await next()).toMatchObject({ allowed: false });
  });

  it.each([
    ['two lengths', { 'Content-Length': [64, 2] }],
    ['a length and chunks', { 'Transfer-Encoding': 'chunked' }],
    ['a signed length', { 'Content-Length': '+64' }],
    ['a space before a colon', { 'Transfer-Encoding ': 'chunked' }],
    ['a bare line feed', { Accept: 'a\nTransfer-Encoding: chunked' }],
    ['no host', { Host: undefined }],
  ])('refuses a check with %s', async (_, headers) => {
    expect(await (await openThere()).ask(checkOf('u_read', headers))).toMatchObject({ status: 400 });
  });

  it('takes a body in chunks, one that waits to be asked for, and one whose sender closes its side', async () => {
    const body = JSON.stringify(read('u_read'));
    const chunked = requestOf('POST /v1/check', `${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`, {
      'Content-Length': undefined,
      'Transfer-Encoding': 'chunked',
    });
    expect(await (await openThere()).ask(chunked)).toMatchObject({ allowed: true });
    const [waiting, closing] = [await open(), await open()];
    expect(await waiting.ask(checkOf('u_read', { Expect: '100-continue' }).replace(body, ''))).toMatchObject({
      status: 100,
    });
    expect(await waiting.ask(body)).toMatchObject({ allowed: true });
    closing.socket.end(checkOf('u_read'));
    expect(await closing.next()).toMatchObject({ allowed: true });
  });

  it('refuses a key on an open connection once it is revoked', async () => {
    const { id, key } = await api.ok('POST /v1/keys', { name: 'leaver', scopes: ['check'] });
    const { ask } = await openThere();
    const request = checkOf('u_read', { Authorization: `Bearer ${key}` });
    expect(await ask(request)).toMatchObject({ allowed: true });
    await api.ok(`DELETE /v1/keys/${id}`);
    expect(await ask(request)).toMatchObject({ status: 401 });
  });

  it('answers about the past, with staleness, and for an agent', async () => {
    const { ask } = await openThere();
    const { revision } = await ask(checkOf('u_read'));
    const asked = (more: object) => ask(requestOf('POST /v1/check', { ...read('u_read'), ...more }));
    expect(await asked({ atRevision: revision })).toMatchObject({ past: true, reason: 'granted' });
    expect(await asked({ maxStaleMs: 1000 })).toMatchObject({ allowed: true });
    expect(await asked({ verb: 7 })).toMatchObject({ status: 400, detail: 'verb: must be a string' });
    expect(await asked({ delegation: { actor: where, scopes: [] } })).toMatchObject({
      reason: 'scope_missing',
    });
    expect(await asked({ delegation: { actor: where, scopes: ['documents:read'] } })).toMatchObject({
      allowed: true,
    });
    const { items } = await api.ok(`GET /v1/audit?actor=${where.replaceAll(' ', '+')}`);
    expect(items.map(({ reason }) => reason)).toEqual(['granted', 'scope_missing']);
  });

  it("counts a batch against a key's rate limit, and says how long to wait", async () => {
    const key = await newKey({ rateLimit: 2 });
    const batch = requestOf(
      'POST /v1/check/batch',
      { checks: Array(200).fill(read('u_read')) },
      { Authorization: `Bearer ${key}` },
    );
    const { ask } = await openThere();
    expect(await ask(batch)).toMatchObject({ status: 200 });
    expect(await ask(batch)).toMatchObject({
      status: 429,
      code: 'rate_limited',
      head: expect.stringMatching(/retry-after: (100|[5-9]\d)\r/),
    });

    const refusal = await new Sayso({ url: node.url, key }).snapshot('u_read').catch((error) => error);
    expect([refusal instanceof UnavailableError, refusal.code]).toEqual([true, 'rate_limited']);
    const grpc = grpcOf(node, { key });
    undoings.push(grpc.close);
    await expect(grpc.call('Check', read('u_read'))).rejects.toMatchObject({
      status: 8,
      code: 'rate_limited',
    });
    expect(await api.check('u_read', 'documents:read', 'ws')).toMatchObject({ allowed: true });
  });
});

it('refuses the message of a gRPC call that was opened before its key was revoked', async () => {
  const { id, key } = await api.ok('POST /v1/keys', { name: 'leaver', scopes: ['write'] });
  const grpc = grpcOf(node, { key });
  undoings.push(grpc.close);
  const events = [{ type: 'role.granted', data: toStruct(grant('u_late').data) }];
  const stream = grpc.open('SendEvents');
  await grpc.call('SendEvents', { events: [] }).catch(() => undefined);
  await api.ok(`DELETE /v1/keys/${id}`);
  await expect(once(stream.end({ events }), 'data')).rejects.toMatchObject({ code: 16 });
});

describe('bytes in flight', () => {
  /** The head of a request of 16 MiB, whose body is never sent. */
  const announce = async (key: string) => {
    const connection = await open();
    connection.socket.write(
      requestOf('POST /v1/events', '', { Authorization: `Bearer ${key}`, 'Content-Length': 16 * MIB }),
    );
    return connection;
  };
  const padded = (event: object) => JSON.stringify(event) + ' '.repeat(5 * MIB);
  const statusOf = async (key: string, body: unknown) =>
    (await apiOf(node, key).request('POST /v1/events', body)).status;

  /** A gRPC call that sends only the size of its message. Gives its status's headers. */
  function announceOverGrpc(key: string | undefined) {
    const session = connectHttp2(`http://${node.grpcAddress}`).on('error', () => {});
    undoings.push(() => session.destroy());
    const stream = session.request({
      ...{ ':method': 'POST', ':path': '/sayso.v1.EntitlementService/SendEvents', te: 'trailers' },
      ...{ 'content-type': 'application/grpc', ...(key && { authorization: `Bearer ${key}` }) },
    });
    stream.on('error', () => {}).write(Buffer.from([0, 1, 0, 0, 0]));
    return {
      hangUp: () => session.destroy(),
      // Given once the node has also closed the stream, so that nothing more can be sent on it.
      refusal: new Promise((resolve) =>
        stream.resume().on('response', (headers) => stream.on('close', () => resolve(headers))),
      ),
    };
  }

  it("are bounded over HTTP, without keeping out a key's small requests or another key", async () => {
    const [loud, quiet] = [await newKey(), await newKey()];
    const first = await announce(loud);
    await eventually(async () => expect(await statusOf(loud, padded(grant('u_a')))).toBe(503));
    expect(await (await announce(loud)).next()).toMatchObject({ status: 503, code: 'overloaded' });
    expect([await statusOf(loud, grant('u_a')), await statusOf(quiet, padded(grant('u_b')))]).toEqual([
      200, 200,
    ]);
    first.socket.destroy();
    await eventually(async () => expect(await statusOf(loud, padded(grant('u_a')))).toBe(200));
  });

  it('are bounded over gRPC, where a key is checked before the message is read', async () => {
    expect(await announceOverGrpc(undefined).refusal).toMatchObject({ 'sayso-code': 'unauthenticated' });
    const stranger = grpcOf(node, { key: 'sayso_unknown' });
    undoings.push(stranger.close);
    await expect(stranger.call('SendEvents', Buffer.alloc(15 * MIB))).rejects.toMatchObject({
      code: 'unauthenticated',
    });
    const key = await newKey();
    const both = [announceOverGrpc(key), announceOverGrpc(key)];
    expect(await Promise.race(both.map(({ refusal }) => refusal))).toMatchObject({
      'sayso-code': 'overloaded',
    });
    expect(await statusOf(key, padded(grant('u_a')))).toBe(503);
    for (const { hangUp } of both) hangUp();
    await eventually(async () => expect(await statusOf(key, padded(grant('u_a')))).toBe(200));
  });

  it('are given back, so that large requests can follow each other', async () => {
    const grpc = grpcOf(node);
    undoings.push(grpc.close);
    const events = Array.from({ length: 400 }, (_, index) => ({
      type: 'principal.upserted',
      data: toStruct({
        principal: `u_${index}`,
        properties: { text: 'x'.repeat(15_000), none: null, list: [0, false, ''] },
      }),
    }));
    for (let round = 0; round < 4; round++) {
      expect((await grpc.call('Preview', { events })).results).toHaveLength(400);
      expect(await statusOf(ADMIN_KEY, padded(grant('u_a')))).toBe(200);
    }
  });
});
