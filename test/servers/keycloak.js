import { generateKeyPairSync } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Daemon } from './daemon.js';
import { launchInFolder } from './folder.js';
import { install } from './install.js';
import { keycloakJavaArgs } from './keycloak-jars.js';
import { freePort, LOOPBACK } from './ports.js';

/**
 * Starts a Keycloak that the caller owns, with one realm. It has no administrator but those in that realm.
 * @param {{ realm: string }} realm As in a realm file.
 * @returns {Promise<{ url: string, issuer: string, folder: string, stop(): Promise<void> }>}
 */
export async function startKeycloak(realm) {
  await install(['keycloak']);
  return launchInFolder('keycloak', async (folder) => {
    await writeRealms(join(folder, 'data', 'import'), [{ realm: 'master', enabled: true }, realm]);
    const port = await freePort();
    const url = `http://${LOOPBACK}:${port}`;
    const issuer = `${url}/realms/${realm.realm}`;
    const settings = {
      'http-enabled': true,
      'http-host': LOOPBACK,
      'http-port': port,
      hostname: url,
      // No cluster port is opened. Nor is the management port, since health and metrics are off.
      cache: 'local',
      // The kind that the distribution was built for. The URL keeps it in memory all the same.
      db: 'dev-file',
      'db-url': 'jdbc:h2:mem:keycloak;NON_KEYWORDS=VALUE;DB_CLOSE_DELAY=-1',
    };
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    const daemon = new Daemon({
      name: 'keycloak',
      folder,
      program: 'java',
      args: keycloakJavaArgs(folder, ['start', '--import-realm', ...flags]),
      probe: () => expectDiscovery(issuer),
    });
    await daemon.start();
    return { url, issuer };
  });
}

/** Gives each realm a signing key: left to make its own, Keycloak spends a third of its start on primes. */
async function writeRealms(folder, realms) {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const config = { privateKey: [privateKey.export({ type: 'pkcs1', format: 'pem' })] };
  const components = { 'org.keycloak.keys.KeyProvider': [{ name: 'rsa', providerId: 'rsa', config }] };
  await mkdir(folder, { recursive: true });
  for (const realm of realms) {
    await writeFile(join(folder, `${realm.realm}-realm.json`), JSON.stringify({ components, ...realm }));
  }
}

async function expectDiscovery(issuer) {
  const response = await fetch(`${issuer}/.well-known/openid-configuration`);
  await response.arrayBuffer();
  if (!response.ok) throw new Error(`Discovery answered ${response.status}.`);
}
