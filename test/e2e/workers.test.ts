import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, expect, it } from '@jest/globals';
import { selfSignedCertificate } from '../servers/index.js';
import { apiOf, eventually, POLICY } from '../support/api.js';
import { connectTo, crowdMain, workersOf } from '../support/cores.js';
import { grant, read, revoke } from '../support/grants.js';
import { ADMIN_KEY, startProcess } from '../support/node.js';

const undoings = [];
afterEach(async () => {
  for (const undo of undoings.splice(0).reverse()) await undo();
});

async function start(env: object = { SAYSO_CORES: '2' }) {
  const node = await startProcess({ env });
  undoings.push(node.kill);
  return node;
}

/** Calls on one connection, which goes to a worker. */
async function callerOnWorker(node, ca?: Buffer) {
  undoings.push(await crowdMain(node));
  const protocol = ca ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, maxSockets: 1, ca });
  undoings.push(() => agent.destroy());
  return async (line: string, body?: unknown) => {
    const [method, path] = line.split(' ');
    const request = protocol.request(node.url + path, {
      method,
      agent,
      headers: { authorization: `Bearer ${ADMIN_KEY}` },
    });
    return json((await once(request.end(JSON.stringify(body)), 'response'))[0]);
  };
}

const isRunning = (pid: number) =>
  existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

it('uses every core by default, and leaves no worker behind after kill -9', async () => {
  const node = await start({ SAYSO_CORES: undefined });
  const workers = workersOf(node);
  expect(await apiOf(node).metric('sayso_processes')).toBe(workers.length + 1);
  expect(workers.length > 0).toBe(availableParallelism() > 1);
  await node.kill();
  await eventually(() => expect(workers.filter(isRunning)).toEqual([]));
});

it("answers on a worker, fresh and within budgets, and adds its counts to the node's, also after it dies", async () => {
  const node = await start();
  const api = apiOf(node);
  await api.applyPolicy({ ...POLICY, budgets: [{ verbs: ['documents:read'], max: 1, per: '1h' }] });
  const call = await callerOnWorker(node);
  for (const [event, allowed] of [
    [grant, true],
    [revoke, false],
    [grant, true],
  ] as const) {
    const { revision } = await api.send(event('u_read'));
    expect(await call('POST /v1/check', read('u_read'))).toMatchObject({ allowed, revision });
  }
  const spend = (name: string) =>
    call('POST /v1/check', {
      ...read('u_read'),
      delegation: { actor: 'assistant', scopes: ['documents:read'], spend: name },
    });
  expect([await spend('first'), await spend('second')]).toMatchObject([
    { allowed: true },
    { reason: 'approval_required', approval: { id: expect.any(String) } },
  ]);
  const counts = () =>
    Promise.all(
      ['sayso_decisions_total', 'sayso_request_duration_seconds_count{route="POST /v1/check"'].map(
        api.metric,
      ),
    );
  expect(await counts()).toEqual([5, 5]);

  const [worker] = workersOf(node);
  // That a check waits for the worker shows where those were answered.
  process.kill(worker, 'SIGSTOP');
  const held = call('POST /v1/check', read('u_read')).catch(({ code }) => code);
  await api.ok('GET /healthz');
  process.kill(worker, 'SIGKILL');
  expect(await held).toBe('ECONNRESET');
  await eventually(async () =>
    expect([workersOf(node).includes(worker), await api.metric('sayso_processes')]).toEqual([false, 2]),
  );
  expect(await counts()).toEqual([5, 5]);
  expect(await call('POST /v1/check', read('u_read'))).toMatchObject({ allowed: true });
});

it('keeps new connections while a worker has yet to take the last one that it was given', async () => {
  const node = await start();
  undoings.push(await crowdMain(node));
  const [worker] = workersOf(node);
  process.kill(worker, 'SIGSTOP');
  undoings.push(() => process.kill(worker, 'SIGCONT'));
  const [given, kept] = [await connectTo(node), await connectTo(node)];
  const answers = [given, kept].map((socket) => once(socket.end('GET /healthz HTTP/1.0\r\n\r\n'), 'data'));
  expect(String(await answers[1])).toContain('200 OK');
  process.kill(worker, 'SIGCONT');
  expect(String(await answers[0])).toContain('200 OK');
});

it('ends TLS on a worker, passes other requests on as encrypted, and stops', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-tls-'));
  undoings.push(() => rm(folder, { recursive: true }));
  const { certFile, keyFile } = await selfSignedCertificate(folder);
  const node = await start({ SAYSO_CORES: '2', SAYSO_TLS_CERT: certFile, SAYSO_TLS_KEY: keyFile });
  const call = await callerOnWorker(node, readFileSync(certFile));
  expect(await call('POST /v1/check', read('u_read'))).toMatchObject({ reason: 'unknown_verb' });
  expect(await call('GET /.well-known/authzen-configuration')).toMatchObject({
    policy_decision_point: node.url,
  });
  expect(await node.stop()).toBe(0);
});

it('finishes the check that a worker has begun before it stops', async () => {
  const node = await start();
  undoings.push(await crowdMain(node));
  const socket = await connectTo(node);
  const body = JSON.stringify(read('u_read'));
  const head = `POST /v1/check HTTP/1.1\r\nhost: sayso\r\nauthorization: Bearer ${ADMIN_KEY}\r\ncontent-length: ${body.length}\r\n\r\n`;
  socket.write(head + body + head);
  await once(socket, 'data');
  const stopped = node.stop();
  await eventually(() => expect(connectTo(node).then((other) => other.destroy())).rejects.toThrow());
  socket.write(body);
  expect(String(await once(socket, 'data'))).toContain('unknown_verb');
  expect(await stopped).toBe(0);
});

it("gives a worker some of the large batches that come on the main process's connections", async () => {
  const node = await start();
  const api = apiOf(node);
  await api.applyPolicy();
  const checks = Array.from({ length: 1000 }, () => read('u_read'));
  const batches = (more = {}) =>
    Array.from({ length: 8 }, () => api.request('POST /v1/check/batch', { checks, ...more }));
  for (const [event, allowed, more] of [
    [grant, true, {}],
    [revoke, false, {}],
    [grant, true, { maxStaleMs: 1 }],
  ] as const) {
    const { revision } = await api.send(event('u_read'));
    for (const { body } of await Promise.all(batches(more)))
      expect(body).toMatchObject({ revision, results: checks.map(() => ({ allowed })) });
  }
  for (const { body } of await Promise.all(batches({ checks: [...checks.slice(1), {}] })))
    expect(body).toMatchObject({ code: 'invalid_request', index: 999 });

  const [worker] = workersOf(node);
  process.kill(worker, 'SIGSTOP');
  const some = [...batches(), ...batches()];
  await Promise.race(some);
  await api.ok('GET /healthz');
  process.kill(worker, 'SIGKILL');
  expect(new Set((await Promise.all(some)).map(({ status }) => status))).toEqual(new Set([200, 503]));
});

it('finishes the batches that it has given to a worker before it stops', async () => {
  const node = await start();
  const [api, [worker]] = [apiOf(node), workersOf(node)];
  await api.applyPolicy();
  const checks = Array.from({ length: 1000 }, (_, index) => read(`u${index}`));
  process.kill(worker, 'SIGSTOP');
  const batches = Array.from({ length: 8 }, () => api.request('POST /v1/check/batch', { checks }));
  await Promise.race(batches);
  await sleep(300);
  const stopped = node.stop();
  await eventually(() => expect(connectTo(node).then((other) => other.destroy())).rejects.toThrow());
  process.kill(worker, 'SIGCONT');
  expect((await Promise.all(batches)).map(({ status }) => status)).toEqual(Array(8).fill(200));
  expect(await stopped).toBe(0);
});
