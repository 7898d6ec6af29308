import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { type Setting, SETTINGS, variableOf } from '#settings/table';
import { readSettings } from '../../libs/settings/src/settings.js';
import { freePort, selfSignedCertificate } from '../servers/index.js';
import { apiOf } from '../support/api.js';
import { read } from '../support/grants.js';
import { grpcOf } from '../support/grpc.js';
import { startNode, startProcess } from '../support/node.js';

const folder = mkdtempSync(join(tmpdir(), 'sayso-settings-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** Starts a node that has to fail with one line, and returns that line. */
async function complaintOf(env: Record<string, string>): Promise<string> {
  const outcome = await startProcess({ env }).then(
    (node) => node.stop().then(() => 'it started'),
    (error) => error.message,
  );
  expect(outcome).toMatch(/^sayso serve ended with [1-9]: sayso: [^\n]+\n$/);
  return outcome;
}

describe('reading settings', () => {
  it('puts a flag over the environment, and takes an empty variable as unset', () => {
    const environment = { SAYSO_HTTP_PORT: '1', SAYSO_GRPC_PORT: '2', SAYSO_HOST: '' };
    expect(readSettings({ httpPort: '3' }, environment)).toMatchObject({
      httpPort: 3,
      grpcPort: 2,
      host: '127.0.0.1',
    });
  });

  it.each([
    ['SAYSO_HTTP_PORT', '65536', 'must be a port number'],
    ['SAYSO_CACHE_MB', '0', 'must be a number above 0'],
    ['SAYSO_MAX_WAITING_READS', '0.5', 'must be a whole number'],
    ['SAYSO_ADMIN_KEY', 'two words', 'must be printable ASCII'],
    ['SAYSO_REDIS_URL', 'localhost:6379', 'must be a redis://'],
    ['SAYSO_KAFKA_BROKERS', 'localhost', 'must be host:port pairs'],
    ['SAYSO_KAFKA_CONSUME', 'yes', 'must be one of true, false'],
    ['SAYSO_AUDIT', 'some', 'must be one of delegated, all, none'],
    ['SAYSO_CHANGE_RETENTION', '7', 'must be a duration'],
    ['SAYSO_FEED_DEADLINE', '2m', 'must be at most 60s'],
    ['SAYSO_TLS_CERT', 'cert.pem', 'needs SAYSO_TLS_KEY'],
    ['SAYSO_KAFKA_TOPICS', 'roles', 'needs SAYSO_KAFKA_BROKERS'],
  ])('refuses %s=%s', (variable, value, complaint) => {
    expect(() => readSettings({}, { [variable]: value })).toThrow(
      new RegExp(`^${variable} \\(--.+\\) ${complaint}`),
    );
  });

  it.each([
    ['SAYSO_DATABASE_URI', 'x', 'SAYSO_DATABASE_URL'],
    ['sayso_database_url', 'x', 'SAYSO_DATABASE_URL'],
    ['SAYSO_DB', 'postgres://sayso:hunter2@db/sayso', 'SAYSO_DATABASE_URL'],
    ['SAYSO_KAFKA_BROKER', 'kafka:9092', 'SAYSO_KAFKA_BROKERS'],
    ['SAYSO_KAFKA_BOOTSTRAP_SERVERS', 'kafka:9092', 'SAYSO_KAFKA_BROKERS'],
  ])('refuses the misspelt %s', (variable, value, meant) => {
    expect(() => readSettings({}, { [variable]: value })).toThrow(
      new Error(`${variable} is not a setting; did you mean ${meant}?`),
    );
  });

  it("passes over Kubernetes's service links, and the variables of other programs", () => {
    const environment = {
      SAYSO_PORT: 'tcp://10.0.0.7:7710',
      SAYSO_GRPC_PORT: 'tcp://10.0.0.8:7711',
      SAYSO_REDIS_PORT: 'tcp://10.0.0.9:6379',
      SAYSO_HTTP_PORT_7710_TCP_PORT: '7710',
      SAYSO_SERVICE_HOST: '10.0.0.7',
      SAYSO_URL: 'http://sayso:7710',
      SAYSO_KEY: 'sayso_x',
      SAYSO_VERSION: '1',
    };
    expect(readSettings({}, environment)).toEqual(readSettings({}, {}));
  });

  it('refuses a certificate for Kafka that TLS being off would leave unused', () => {
    const environment = { SAYSO_KAFKA_TLS: 'false', SAYSO_KAFKA_TLS_CA: 'ca.pem' };
    expect(() => readSettings({}, environment)).toThrow(/SAYSO_KAFKA_TLS .* is false, but a certificate/);
  });

  it('is documented, each setting with its default', () => {
    const page = readFileSync(new URL('../../docs/reference/settings.md', import.meta.url), 'utf8');
    const rows = Array.from(page.matchAll(/^\| `(SAYSO_\w+)` +\| (?:`(.+?)`)? *\|/gm), (row) => [
      row[1],
      row[2],
    ]);
    const settings = Object.entries<Setting<unknown>>(SETTINGS);
    expect(rows.sort()).toEqual(
      settings.map(([name, setting]) => [variableOf(name), setting.default]).sort(),
    );
  });
});

describe('a node stops with one line', () => {
  it.concurrent('that names a wrong setting and does not repeat it', async () => {
    const complaint = await complaintOf({ SAYSO_DATABASE_URL: 'mysql://sayso:hunter2@localhost/sayso' });
    expect(complaint).toContain('SAYSO_DATABASE_URL (--database-url) must be a postgres://');
    expect(complaint).not.toContain('hunter2');
  });

  it.concurrent('if the database does not answer', async () => {
    const url = `postgres://sayso:hunter2@127.0.0.1:${await freePort()}/sayso`;
    const complaint = await complaintOf({ SAYSO_DATABASE_URL: url });
    expect(complaint).toMatch(/SAYSO_DATABASE_URL .*ECONNREFUSED/);
    expect(complaint).not.toContain('hunter2');
  });

  it.concurrent.each(['SAYSO_HTTP_PORT', 'SAYSO_GRPC_PORT'])('if %s is in use', async (variable) => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const port = String((server.address() as AddressInfo).port);
    const complaint = await complaintOf({ [variable]: port }).finally(() => server.close());
    expect(complaint).toMatch(new RegExp(`${variable} .*address already in use 127.0.0.1:${port}`));
  });

  it.concurrent('if the certificate is not one', async () => {
    const file = join(folder, 'not.pem');
    writeFileSync(file, 'not a certificate');
    expect(await complaintOf({ SAYSO_TLS_CERT: file, SAYSO_TLS_KEY: file })).toContain(
      'are not a PEM certificate',
    );
  });
});

it('serves TLS, and nothing else, on both ports', async () => {
  const { certFile, keyFile } = await selfSignedCertificate(folder);
  const ca = readFileSync(certFile);
  const node = await startNode({ args: ['--tls-cert', certFile, '--tls-key', keyFile] });
  const [secure, plain] = [grpcOf(node, { ca }), grpcOf(node)];
  try {
    const [response] = await once(get(`${node.url}/healthz`, { ca, agent: false }), 'response');
    expect(response.resume().statusCode).toBe(200);
    expect(await secure.call('Check', read('u'))).toMatchObject({ reason: 'unknown_verb' });
    await expect(fetch(`${node.url.replace('https', 'http')}/healthz`)).rejects.toThrow('fetch failed');
    await expect(plain.call('Check', read('u'))).rejects.toThrow('No connection established');
  } finally {
    secure.close();
    plain.close();
    await node.stop();
  }
});

it('generates an admin key that only its owner can read, and keeps it', async () => {
  const env = { SAYSO_DATA_DIR: join(folder, 'data'), SAYSO_ADMIN_KEY: undefined };
  const file = join(env.SAYSO_DATA_DIR, 'admin.key');
  const first = await startNode({ env });
  await first.stop();
  const key = readFileSync(file, 'utf8').trim();
  expect([statSync(file).mode & 0o777, statSync(env.SAYSO_DATA_DIR).mode & 0o777]).toEqual([0o600, 0o700]);
  expect(JSON.stringify(first.log)).not.toContain(key);

  const second = await startNode({ env });
  const { status } = await apiOf(second, key).request('GET /v1/keys').finally(second.stop);
  expect(status).toBe(200);
});
