// Runs the examples of each page in order, against a node of its own that holds the example world.
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, relative, resolve } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { testServers } from '../servers/index.js';
import { runProgram } from '../servers/programs.js';
import { createFeed, scratchFolder } from '../support/feed.js';
import { cleanEnvironment, SAYSO_BIN } from '../support/node.js';
import { GENERATED_PAGES, PAGES, regenerate } from '../support/reference.js';

const MAP = 'docs/README.md';
const TUTORIAL = 'docs/start/tutorial.md';
const FENCED = /^```(\w*)\n(.*?)^```$/gms;
/** How a page shows that a command fails. As written, it would also pass if the command succeeded. */
const EXPECTED_FAILURE = /\|\| test \$\? = \d+/g;

const read = (file) => readFileSync(file, 'utf8');
/** Without times and revisions, which differ from run to run. */
const linesOf = (output) => output.replaceAll(/\[\d\S*Z|revision \d+/g, '').split('\n');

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

  const above = await scratchFolder();
  const cwd = join(above, 'project');
  await Promise.all([mkdir(cwd), mkdir(join(above, 'node_modules'))]);
  await symlink(resolve('.'), join(above, 'node_modules/sayso'));
  for (const folder of ['node_modules', 'examples']) await symlink(resolve(folder), join(cwd, folder));
  await mkdir(join(cwd, 'bin'));
  // The flag saves a quarter of each command, as in `spawnSayso`.
  await writeFile(join(cwd, 'bin/sayso'), `#!/bin/sh\nexec node --liftoff-only '${SAYSO_BIN}' "$@"\n`, {
    mode: 0o755,
  });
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
    sh: (code) => run('bash', '-euo', 'pipefail', '-c', code.replaceAll(EXPECTED_FAILURE, '&& exit 1 $&')),
    js(code) {
      const [, file] = /^\/\/ (\w+\.mjs)\n/.exec(code) ?? [];
      return file ? writeFile(join(cwd, file), code) : run('node', '--input-type=module', '--eval', code);
    },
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
  const blocks = [...read(page).matchAll(FENCED)].map(([, language, code]) => ({ language, code }));
  // Other tests run the `npm` commands and the `python` blocks, and type-check the `ts` blocks.
  const examples = blocks.filter(
    ({ language, code }) =>
      !['text', 'ts', 'python', 'mermaid'].includes(language) && !/^npm (ci|run (-s )?demo)\b/.test(code),
  );
  if (examples.length === 0) return;

  it('has examples that run', async () => {
    const runners = await readersMachine();
    for (const example of examples) {
      const { language, code } = example;
      expect(Object.keys(runners)).toContain(language);
      const output = await runners[language](code).catch((error) => {
        throw new Error(`${code}\n${error.message}`);
      });
      const shown = blocks[blocks.indexOf(example) + 1];
      if (page === TUTORIAL && shown?.language === 'text') {
        expect(linesOf(output)).toEqual(expect.arrayContaining(linesOf(shown.code)));
      }
    }
  }, 180_000);
});

it('the pages that everyone must read have under 5,000 words', () => {
  const pages = PAGES.filter((page) => page.startsWith('docs/start/'));
  expect(pages).toContain(TUTORIAL);
  expect(pages.flatMap((page) => read(page).split(/\s+/)).length).toBeLessThan(5000);
});

it.each(GENERATED_PAGES)('%s is as `npm run generate` writes it', async (page) => {
  expect(read(page)).toBe(await regenerate(page));
});

/** A table of HTTP statuses repeats them by design. */
const REPEATING_CELL = /^\d{3}$/;

/** What a merge leaves when it keeps both sides: rows with one first cell, or bullets with mostly the same words. */
function doublesIn(text: string) {
  const wordsOf = (item) => new Set(item.toLowerCase().match(/\w+/g));
  const cellOf = (row) => row.split('|')[1].trim();
  function isDouble(one, other) {
    if (one[0] !== other[0]) return false;
    if (one[0] === '|')
      return one === other || (cellOf(one) === cellOf(other) && !REPEATING_CELL.test(cellOf(one)));
    const [words, others] = [wordsOf(one), wordsOf(other)];
    return [...words].filter((word) => others.has(word)).length > new Set([...words, ...others]).size / 2;
  }
  return text
    .replaceAll(FENCED, '')
    .split('\n\n')
    .map((block) => block.match(/^(\| |- ).*(\n {2}.*)*/gm) ?? [])
    .flatMap((items) =>
      items.filter((item, index) => items.slice(0, index).some((earlier) => isDouble(earlier, item))),
    );
}

it('no page has a table row or a bullet twice', () => {
  expect(
    doublesIn('| a | b |\n| a | c |\n\n- Keep it fixed.\n- Other.\n- Keep it\n  fixed, too.'),
  ).toHaveLength(2);
  const pages = ['README.md', 'CHANGELOG.md', ...PAGES];
  expect(pages.flatMap((page) => doublesIn(read(page)).map((item) => `${page}: ${item}`))).toEqual([]);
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
