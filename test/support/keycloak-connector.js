import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { eventually } from './api.js';
import { cleanEnvironment, SAYSO_BIN } from './node.js';

/**
 * Runs the built `sayso connect keycloak` on a realm from `startExampleRealm`.
 * @param {object} options
 * @param {Record<string, string | undefined>} options.env
 * @param {string[]} [options.args] Flags, which outrank those that name the realm.
 */
export function spawnConnector(realm, { env, args = [] }) {
  const command = ['connect', 'keycloak', '--keycloak-url', realm.url, '--realm', realm.name, ...args];
  const child = spawn(process.execPath, [SAYSO_BIN, ...command], {
    env: { ...cleanEnvironment(), SAYSO_KEYCLOAK_CLIENT_SECRET: realm.secret, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const kill = () => child.kill('SIGKILL');
  process.on('exit', kill);
  const lines = [];
  let stderr = '';
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const exited = once(child, 'close').then(([code]) => {
    process.off('exit', kill);
    return { code, stdout: lines.join('\n'), stderr };
  });
  const entries = (message) => lines.map((line) => JSON.parse(line)).filter(({ msg }) => msg === message);

  return {
    exited,
    /** Its log entries so far that have this message. */
    entries,
    /** Resolves with such an entry, once there have been `count` of them. */
    logged: (message, count = 1) =>
      eventually(() => {
        const entry = entries(message)[count - 1];
        if (entry) return entry;
        throw new Error(`The connector has not logged "${message}":\n${lines.join('\n')}\n${stderr}`);
      }),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}
