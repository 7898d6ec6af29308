// Runs the examples of each page in order, against a node of its own that holds the example world.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, relative, resolve } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { testServers } from '../servers/index.js';
import { runProgram } from '../servers/programs.js';
import { createFeed, scratchFolder } from '../support/feed.js';
import { cleanEnvironment, SAYSO_BIN } from '../support/node.js';

const PAGES = readdirSync('docs', { recursive: true }).flatMap((name) =>
  name.endsWith('.md') ? join('docs', name) : [],
);
const MAP = 'docs/README.md';
const FENCED = /^```(\w*)\n(.*?)^```$/gms;

const read = (file) => readFileSync(file, 'utf8');

async function readersMachine() {
  const feed = await createFeed();
  const node = await feed.start();
  await node.applyPolicy(read('examples/world/policy.yaml'));
  await node.send(
    ...read('examples/world/events.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );

  const cwd = await scratchFolder();
  await symlink(resolve('node_modules'), join(cwd, 'node_modules'));
  await mkdir(join(cwd, 'bin'));
  await writeFile(join(cwd, 'bin/sayso'), `#!/bin/sh\nexec node '${SAYSO_BIN}' "$@"\n`, { mode: 0o755 });
  const env = {
    ...cleanEnvironment(),
    PATH: [join(cwd, 'bin'), resolve('node_modules/.bin'), process.env.PATH].join(delimiter),
    SAYSO_URL: node.url,
    SAYSO_GRPC_PORT: node.grpcAddress.split(':').at(-1),
    SAYSO_KEY: node.adminKey,
    DATABASE_URL: feed.database.url,
    SAYSO_DATABASE_URL: feed.database.url,
    SAYSO_KAFKA_BROKERS: testServers().kafkaBrokers.join(','),
    SAYSO_KAFKA_TOPICS: feed.topic,
  };
  const run = (program, ...args) => runProgram(program, args, { cwd, env, timeout: 60_000 });
  return {
    sh: (code) => run('bash', '-euo', 'pipefail', '-c', code),
    js: (code) => run('node', '--input-type=module', '--eval', code),
    async sql(code) {
      const client = new pg.Client(feed.database.url);
      await client.connect();
      await client.query(code).finally(() => client.end());
    },
    yaml: (policy) => node.applyPolicy(policy),
    json: (events) => node.ok('POST /v1/events', events),
  };
}

describe.each(['README.md', ...PAGES])('%s', (page) => {
  // Other tests run the `npm` commands, and type-check the `ts` blocks.
  const examples = [...read(page).matchAll(FENCED)].filter(
    ([, language, code]) => !['text', 'ts'].includes(language) && !/^npm (ci|run (-s )?demo)\b/.test(code),
  );
  if (examples.length === 0) return;

  it('has examples that run', async () => {
    const runners = await readersMachine();
    for (const [, language, code] of examples) {
      expect(Object.keys(runners)).toContain(language);
      await runners[language](code).catch((error) => {
        throw new Error(`${code}\n${error.message}`);
      });
    }
  }, 180_000);
});

function anchorsIn(file) {
  const headings =
    read(file)
      .replaceAll(FENCED, '')
      .match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

it('no link between pages is broken, and the map of the manual lists every page', () => {
  const broken = ['README.md', 'CHANGELOG.md', ...PAGES].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsIn(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  const unlisted = PAGES.filter((page) => !read(MAP).includes(`(${relative('docs', page)})`));
  expect(unlisted).toEqual([MAP]);
});
