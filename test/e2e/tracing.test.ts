import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { scratchFolder } from '../../apps/cli/test/cli.js';
import { runProgram } from '../servers/programs.js';
import { apiOf, eventually } from '../support/api.js';
import { grpcOf } from '../support/grpc.js';
import { startNode } from '../support/node.js';

const SDK = ['--import', resolve('test/support/tracing-sdk.js')];
const APPLICATION = `
  import { trace } from '@opentelemetry/api';
  import { Sayso } from '@sayso/client';
  const sayso = new Sayso();
  const within = (name, work) => trace.getTracer('app').startActiveSpan(name, (span) => work().finally(() => span.end()));
  await Promise.all([
    within('first', () => sayso.has('secret-user', 'read', 'ws')),
    within('second', () => sayso.has('secret-user', 'read', 'ws')),
    within('refused', () => sayso.audit({ principal: 'secret-user', limit: 0 }).catch(() => {})),
  ]);`;

let node, SPANS_FILE;
const spans = () =>
  readFileSync(SPANS_FILE, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const childOf = ({ spanId }) => spans().find(({ parent }) => parent === spanId);

beforeAll(async () => {
  SPANS_FILE = join(await scratchFolder(), 'spans');
  node = await startNode({ nodeArgs: SDK, env: { SPANS_FILE } });
});
afterAll(() => node.stop());

it("continues each caller's trace through the client and the node, and records no id or key", async () => {
  const env = { ...process.env, SPANS_FILE, SAYSO_URL: node.url, SAYSO_KEY: node.adminKey };
  await runProgram('node', [...SDK, '--input-type=module', '--eval', APPLICATION], { env });
  await apiOf(node).request('DELETE /v1/keys/secret-id');
  await eventually(() => {
    for (const [name, route, status] of [
      ['first', 'POST /v1/check', 200],
      ['second', 'POST /v1/check', 200],
      ['refused', 'GET /v1/audit', 400],
    ]) {
      const root = spans().find((span) => span.name === name);
      expect([childOf(root), childOf(childOf(root))]).toMatchObject([
        { name: `sayso ${route}`, failed: status !== 200 },
        { name: route, traceId: root.traceId, attributes: { 'http.response.status_code': status } },
      ]);
    }
    expect(spans().at(-1).name).toBe('DELETE /v1/keys/:id');
  });
  expect(readFileSync(SPANS_FILE, 'utf8')).not.toMatch(new RegExp(`secret|${node.adminKey}`));
});

it('continues a trace over gRPC', async () => {
  const [traceId, spanId] = ['a'.repeat(32), 'b'.repeat(16)];
  const grpc = grpcOf(node, { headers: { traceparent: `00-${traceId}-${spanId}-01` } });
  await grpc.call('Snapshot', { principal: 'u' }).finally(grpc.close);
  await eventually(() =>
    expect(childOf({ spanId })).toMatchObject({
      name: 'sayso.v1.EntitlementService/Snapshot',
      traceId,
      attributes: { 'rpc.grpc.status_code': 0 },
    }),
  );
});
