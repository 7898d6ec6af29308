import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { parse } from 'yaml';
import { SETTINGS, variableOf } from '#settings/table';
import { readSettings } from '../../libs/settings/src/settings.js';
import { install } from '../servers/install.js';
import { runProgram } from '../servers/programs.js';

const FILE = fileURLToPath(new URL('../../docker-compose.yml', import.meta.url));
const INSTALL_TIMEOUT_MS = 300_000;
const SECRETS = { SAYSO_ADMIN_KEY: 'a-key', POSTGRES_PASSWORD: 'a-password' };

const configWith = (variables: object) =>
  runProgram('docker-compose', ['--file', FILE, 'config'], {
    env: { PATH: process.env.PATH, ...variables },
  });

describe('docker-compose.yml', () => {
  let services;
  beforeAll(async () => {
    await install(['compose']);
    ({ services } = parse(await configWith(SECRETS)));
  }, INSTALL_TIMEOUT_MS);

  it.each(['node-1', 'node-2'])('gives %s settings that it takes, and the servers beside it', (name) => {
    const { environment } = services[name];
    const settings = readSettings({}, environment);
    expect(Object.keys(SETTINGS).map(variableOf)).toEqual(expect.arrayContaining(Object.keys(environment)));
    expect(new URL(settings.databaseUrl!)).toMatchObject({
      hostname: 'postgres',
      username: services.postgres.environment.POSTGRES_USER,
      password: services.postgres.environment.POSTGRES_PASSWORD,
    });
    expect(services).toHaveProperty(new URL(settings.redisUrl!).hostname);
    expect(services.kafka.environment.KAFKA_ADVERTISED_LISTENERS).toContain(`://${settings.kafkaBrokers}`);
  });

  it('publishes ports on loopback only', () => {
    const ports = Object.values<{ ports?: unknown[] }>(services).flatMap(({ ports = [] }) => ports);
    expect(ports.map((port) => JSON.stringify(port))).toEqual(
      Array(5).fill(expect.stringContaining('127.0.0.1')),
    );
  });

  it.each(Object.keys(SECRETS))('has no default for %s', async (secret) => {
    await expect(configWith({ ...SECRETS, [secret]: '' })).rejects.toThrow('set it to a long random value');
  });
});
