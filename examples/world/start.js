/** `npm start`: a node that holds the example world. It takes the same SAYSO_* settings as `sayso serve`. */
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { start } from '#server';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const quoted = (word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`);

const dataDir = resolve(process.env.SAYSO_DATA_DIR || here('.sayso'));
const keyFile = join(dataDir, 'admin.key');

/** Leaves a store that has a policy as it is: it holds an earlier run's changes, or is not the example's at all. */
async function seed(url) {
  const key = process.env.SAYSO_ADMIN_KEY || (await readFile(keyFile, 'utf8')).trim();
  const call = async (method, path, body) => {
    const response = await fetch(url + path, { method, body, headers: { authorization: `Bearer ${key}` } });
    const answer = await response.json();
    if (!response.ok) throw new Error(`${method} ${path}: ${answer.detail}`);
    return answer;
  };

  const { roles } = await call('GET', '/v1/policy');
  if (Object.keys(roles).length > 0) return false;
  const events = (await readFile(here('events.jsonl'), 'utf8')).trim().split('\n');
  await call('POST', '/v1/events', `[${events.join(',')}]`);
  // Last, so that a start that is cut short is finished by the next.
  await call('PUT', '/v1/policy', await readFile(here('policy.yaml')));
  return true;
}

function welcome(url, isFresh) {
  const key = process.env.SAYSO_ADMIN_KEY ? '$SAYSO_ADMIN_KEY' : `$(cat ${quoted(keyFile)})`;
  const keyPlace = process.env.SAYSO_ADMIN_KEY ? 'SAYSO_ADMIN_KEY' : keyFile;
  const world = `with the example world:

  org_acme          u_admin is admin
  └─ ws_finance     u_read is viewer
  org_globex        u_admin is viewer`;
  const kept = `with what its store already held.\nIts data folder is ${dataDir}.`;

  return `
Sayso is at ${url}, ${isFresh ? world : kept}

May u_admin invite someone to ws_finance? Paste either of these into another terminal:

  SAYSO_URL=${quoted(url)} SAYSO_KEY="${key}" \\
    node ${quoted(here('../../apps/cli/dist/main.js'))} check u_admin members:invite ws_finance

  curl ${quoted(`${url}/v1/check`)} -H "Authorization: Bearer ${key}" \\
    -d '{"principal":"u_admin","verb":"members:invite","resource":"ws_finance"}'

Then ask the same of u_read.

The console is at ${url}/console
and takes the key in ${keyPlace}

Ctrl-C stops the node.
`;
}

try {
  const signalled = new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop));
  const node = await start({ dataDir });
  try {
    console.log(welcome(node.url, await seed(node.url)));
    await signalled;
  } finally {
    await node.stop();
  }
} catch (error) {
  console.error(`sayso: ${error.message}`);
  process.exitCode = 2;
}
