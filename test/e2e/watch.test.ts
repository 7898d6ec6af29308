import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Transport } from '../../libs/client/src/http/transport.js';
import { apiOf, eventually } from '../support/api.js';
import { grant, read, revoke } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { changesUpTo, overGrpc, TRANSPORTS, untilFailure } from '../support/transports.js';
import { expectEveryChangeOnce, writeConcurrently } from '../support/watching.js';

let node;
let api: ReturnType<typeof apiOf>;

beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
  await api.applyPolicy();
});
afterAll(() => node.stop());

const head = async (): Promise<string> => (await api.ok('POST /v1/check', read('u'))).revision;
const untilWatchers = (count: number) =>
  eventually(async () => expect(await api.metric('sayso_watchers')).toBe(count));

describe.each(TRANSPORTS)('a watch over $name', ({ name, connect, refusal }) => {
  let sayso: Transport;
  beforeAll(() => void (sayso = connect(node)));
  afterAll(() => sayso.close());

  it('starts now with a heartbeat, and sends more while nothing changes', async () => {
    const beat = { heartbeat: { revision: await head(), feedCurrent: true } };
    const watch = sayso.watch();
    expect([(await watch.next()).value, (await watch.next()).value]).toEqual([beat, beat]);
  });

  it('gives each change once and in order under concurrent writers, live or resumed', async () => {
    const live = sayso.watch();
    const since = (await live.next()).value.heartbeat.revision;
    const acknowledged = await writeConcurrently([node], name);
    const { revision: last } = acknowledged.at(-1)!;
    const changes = await changesUpTo(live, last);
    expectEveryChangeOnce(changes, since, acknowledged);
    expect(await changesUpTo(sayso.watch(changes[9].revision), last)).toEqual(changes.slice(10));
  });

  it('gives the events that took effect, with their stamps, and nothing of keys', async () => {
    const since = await head();
    const time = '2020-01-02T00:00:00.000001Z';
    const revocation = { ...revoke(name), source: 'idp', id: name, time };
    const policy = { roles: { ...(await api.ok('GET /v1/policy')).roles, [name]: {} } };
    await api.send(revocation, { ...grant(name), time: '2020-01-01T00:00:00Z' });
    await api.ok('POST /v1/keys', { name, scopes: ['check'] });
    const { revision } = await api.applyPolicy(policy);
    expect((await changesUpTo(sayso.watch(since), revision)).map(({ events }) => events)).toEqual([
      [{ specversion: '1.0', ...revocation }],
      [],
      [{ specversion: '1.0', type: 'policy.applied', data: policy }],
    ]);
  });

  it('carries any properties that were taken', async () => {
    const since = await head();
    const deepest = Array.from({ length: 31 }).reduce((inner) => [inner], 0);
    const properties = { ['__proto__']: { a: [null, false, ''] }, deepest, half: '\ud800' };
    const { revision } = await api.send({
      type: 'principal.upserted',
      data: { principal: name, properties },
    });
    const [{ events }] = await changesUpTo(sayso.watch(since), revision);
    const { half, ...others } = events[0].data.properties;
    expect(Object.entries(others)).toEqual(Object.entries(properties).slice(0, 2));
    expect(half).toBe(name === 'HTTP' ? '\ud800' : '\ufffd');
  });

  it.each([
    ['-1', 'invalid_request'],
    ['', 'invalid_request'],
    ['999999', 'revision_gone'],
  ])('is refused since "%s"', async (since, code) => {
    await expect(sayso.watch(since).next()).rejects.toMatchObject(
      refusal(code, expect.stringMatching(/^since/)),
    );
  });
});

it('is resumed by Last-Event-ID, as an EventSource does it', async () => {
  const since = await head();
  const { revision } = await api.send(grant('u_resumed'));
  const response = await fetch(`${node.url}/v1/watch?since=0`, {
    headers: { authorization: `Bearer ${node.adminKey}`, 'last-event-id': since },
  });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  expect(response.headers.get('content-type')).toBe('text/event-stream');
  expect((await reader.read()).value).toMatch(new RegExp(`^event: change\nid: ${revision}\ndata: {`));
  await reader.cancel();
});

it('lets go of watchers that have left', () => untilWatchers(0));

it('refuses a watcher beyond 1,000', async () => {
  const sayso = overGrpc(node);
  await Promise.all(Array.from({ length: 1000 }, () => sayso.watch().next()));
  await expect(sayso.watch().next()).rejects.toMatchObject({ code: 'overloaded' });
  sayso.close();
  await untilWatchers(0);
});

it('cuts off a watcher that stops reading, who can resume without a gap', async () => {
  const since = await head();
  const clients = TRANSPORTS.map(({ connect }) => connect(node));
  const watches = clients.map((client) => client.watch(since));
  await Promise.all(watches.map((watch) => watch.next()));
  // More messages than a gRPC client queues, and more bytes than a socket holds.
  const properties = { text: 'x'.repeat(16_000) };
  let last = since;
  for (let round = 0; round < 40; round++) {
    const events = Array.from({ length: 25 }, (_, index) => ({
      type: 'principal.upserted',
      data: { principal: `u_${round}_${index}`, properties },
    }));
    last = (await api.send(...events)).revision;
  }
  await untilWatchers(0);

  for (const [index, client] of clients.entries()) {
    const { changes } = await untilFailure(watches[index]);
    expect(changes.length).toBeLessThan(40);
    changes.push(...(await changesUpTo(client.watch(changes.at(-1)?.revision ?? since), last)));
    expect(changes.map(({ revision }) => revision - Number(since))).toEqual(
      Array.from({ length: 40 }, (_, round) => round + 1),
    );
    client.close();
  }
});
