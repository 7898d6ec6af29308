import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../support/api.js';
import { startNode } from '../support/node.js';
import { CHECKOUT, INSTALL_TIMEOUT_MS, pack, projectWith, run } from './project.js';

const TSC = join(CHECKOUT, 'node_modules/typescript/bin/tsc');

const CHECKING = `
import { Sayso } from '@sayso/client';
import { Harness } from '@sayso/client/agent';

const sayso = new Sayso();
const read = new Harness({ sayso }).tool({
  requires: (resource: string) => ({ verb: 'documents:read', resource }),
  execute: (resource) => resource.length,
});
// @ts-expect-error The types are real, not any.
const wrong = () => sayso.send({ type: 'role.granted', data: { principal: 'ann' } });

Promise.all([sayso.has('ann', 'documents:read', 'ws'), read('ws', { principal: 'ann' })]).then(console.log);
`;

const PUBLISHING = `
import { Publisher } from '@sayso/client/publisher';

const publisher = new Publisher({ source: 'urn:test', kafka: { producer: () => { throw new Error('unused'); } } });
// @ts-expect-error The types are real, not any.
publisher.publish({ type: 'role.revokd', data: {} }).catch((error) => console.log(error.code));
`;

let node, project;

beforeAll(async () => {
  project = await projectWith(await pack('--workspace', 'libs/client'));
  node = await startNode();
  await apiOf(node).applyPolicy();
  await apiOf(node).send({
    type: 'role.granted',
    data: { principal: 'ann', role: 'viewer', resource: 'ws' },
  });
}, INSTALL_TIMEOUT_MS);
afterAll(() => node?.stop());

/** Without require(esm), which bundlers and test runners may lack, CommonJS must get a build of its own. */
const runNode = (...args: string[]) =>
  run(project, [process.execPath, '--no-experimental-require-module', ...args], {
    SAYSO_URL: node.url,
    SAYSO_KEY: node.adminKey,
  });

/** Compiles the source as an ES module and as CommonJS, and gives what each prints. */
async function outputsOf(source: string, ...flags: string[]) {
  const files = ['program.mts', 'program.cts'];
  for (const file of files) await writeFile(join(project, file), source);
  await run(project, [process.execPath, TSC, '--strict', '--module', 'node16', ...flags, ...files]);
  return Promise.all([runNode('program.mjs'), runNode('program.cjs')]);
}

describe('@sayso/client, installed alone', () => {
  it('brings no framework, only what verifies and exchanges tokens, and the tracing API', async () => {
    const installed = await readdir(join(project, 'node_modules'));
    expect(installed.filter((name) => !name.startsWith('.'))).toEqual([
      '@opentelemetry',
      '@sayso',
      'jose',
      'oauth4webapi',
      'openid-client',
    ]);
  });

  it.each(['import', 'require'])(
    'has a guard, MCP helpers, an outbox and a testing kit that load by %s',
    async (load) => {
      const script = `Promise.all(['guard', 'mcp', 'outbox', 'testing'].map((entry) => ${load}('@sayso/client/' + entry)))
      .then(async ([{ Guard }, { forMcp }, { Outbox }, { createTestKit }]) => {
        const { guard } = await createTestKit({ policy: 'roles: {}' });
        console.log(guard instanceof Guard, typeof forMcp, typeof Outbox);
      })`;
      expect(await runNode('--eval', script)).toBe('true function function');
    },
  );

  it.each(['import', 'require'])('has the adapters that need no ORM, which load by %s', async (load) => {
    const script = `Promise.all(['sql', 'prisma'].map((entry) => ${load}('@sayso/client/' + entry))).then(([sql, prisma]) => {
      const [filter, parent] = [{ clauses: [{ parents: ['a'] }] }, { column: 'folder', nullable: true }];
      console.log(sql.whereOf(filter, { id: 'id', parent }, { dialect: 'postgres' }).text, JSON.stringify(prisma.whereOf(filter, { id: 'id', parent })));
    })`;
    expect(await runNode('--eval', script)).toBe('"folder" = any($1) {"folder":{"in":["a"]}}');
  });

  it.each([
    ['drizzle', 'drizzle-orm'],
    ['kysely', 'kysely'],
  ])('has an adapter for %s, whose peer it leaves to the project', async (entry, peer) => {
    const script = `import('@sayso/client/${entry}').catch(({ message }) => console.log(message))`;
    expect(await runNode('--eval', script)).toContain(`Cannot find package '${peer}'`);
  });

  it('answers a check in a typed ESM program and a typed CommonJS one', async () => {
    expect(await outputsOf(CHECKING)).toEqual(['[ true, 2 ]', '[ true, 2 ]']);
  });

  it('has errors that are recognised across its two builds', async () => {
    const script = `import('@sayso/client').then(({ RefusedError }) => {
      const error = new RefusedError('forbidden', 'no');
      const { SaysoError, UnavailableError } = require('@sayso/client/agent');
      console.log(error instanceof SaysoError, error instanceof UnavailableError);
    })`;
    expect(await runNode('--eval', script)).toBe('true false');
  });

  it('has a publisher once kafkajs is installed beside it', async () => {
    await run(project, ['npm', 'install', 'kafkajs@2.2.4']);
    const nodeTypes = ['--typeRoots', join(CHECKOUT, 'node_modules/@types'), '--types', 'node'];
    expect(await outputsOf(PUBLISHING, ...nodeTypes)).toEqual(['invalid_event', 'invalid_event']);
  });
});
