import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { cp, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from '@jest/globals';
import { freePort } from '../servers/index.js';
import { eventually } from '../support/api.js';
import { cleanEnvironment } from '../support/node.js';
import { CHECKOUT, folderOutsideCheckout, INSTALL_TIMEOUT_MS, pack, projectWith, run } from './project.js';

/** A repository of the working tree as it stands, with nothing built in it. */
async function gitUrl() {
  const repository = await folderOutsideCheckout();
  const listed = await run(CHECKOUT, ['git', 'ls-files', '--cached', '--others', '--exclude-standard']);
  for (const file of listed.split('\n').filter((file) => existsSync(join(CHECKOUT, file)))) {
    await cp(join(CHECKOUT, file), join(repository, file));
  }
  const git = [
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    '-c',
    'commit.gpgsign=false',
  ];
  await run(repository, [...git, 'init']);
  await run(repository, [...git, 'add', '.']);
  await run(repository, [...git, 'commit', '--message', 'The working tree']);
  return `git+${pathToFileURL(repository).href}`;
}

/** With a guard from the client's own package, which is another copy of the client. */
const PROGRAM = `
  import { RefusedError } from '@sayso/client';
  import { Guard } from '@sayso/client/guard';
  import { openSayso } from 'sayso/embedded';

  const sayso = await openSayso({ dataDir: 'embedded' });
  await sayso.setPolicy({ roles: Object.fromEntries(Array.from({ length: 500 }, (_, at) => ['role' + at, { verbs: ['read'] }])) });
  await sayso.send({ type: 'role.granted', data: { principal: 'ines', role: 'role7', resource: 'ws' } });
  const guard = new Guard({ sayso, issuer: 'https://id.example', audience: 'a', authenticate: () => ({ principal: 'ines' }) });
  await guard.require(await guard.authenticate({ headers: {} }), { verb: 'read', resource: 'ws' });
  // @ts-expect-error An id is text.
  console.log(await sayso.has(7, 'read', 'ws').catch((error) => error instanceof RefusedError));
  await sayso.close();
`;

async function compileAndRun(project: string, program: string) {
  await symlink(join(CHECKOUT, 'node_modules/@sayso'), join(project, 'node_modules/@sayso'));
  await writeFile(join(project, 'program.mts'), program);
  const types = ['--types', 'node', '--typeRoots', join(CHECKOUT, 'node_modules/@types'), '--skipLibCheck'];
  await run(project, [
    join(CHECKOUT, 'node_modules/.bin/tsc'),
    '--strict',
    '--module',
    'nodenext',
    ...types,
    'program.mts',
  ]);
  return run(project, [process.execPath, 'program.mjs']);
}

describe('sayso, installed outside the checkout', () => {
  it.each([
    ['a tarball', () => pack()],
    ['a git URL', gitUrl],
  ])(
    'from %s, serves and audits a check, and runs inside a program',
    async (_, source) => {
      const project = await projectWith(await source());
      const bin = join(project, 'node_modules/.bin/sayso');
      const port = await freePort();
      const sayso = (...args: string[]) => run(project, [bin, ...args, '--url', `http://127.0.0.1:${port}`]);
      const node = spawn(bin, ['serve', '--http-port', String(port), '--grpc-port', '0'], {
        cwd: project,
        env: cleanEnvironment(),
        stdio: ['ignore', 'ignore', 'inherit'],
      });
      const closed = once(node, 'close');
      try {
        await eventually(() => sayso('status'), 60_000);
        await sayso('policy', 'apply', join(CHECKOUT, 'examples/world/policy.yaml'));
        await sayso('import', join(CHECKOUT, 'examples/world/events.jsonl'));
        expect(await sayso('check', 'u_admin', 'members:invite', 'ws_finance')).toMatch(/^allowed/);
        // On SQLite the audit log has a thread, whose module no other imports.
        await sayso(
          'check',
          'u_read',
          'documents:read',
          'ws_finance',
          '--actor',
          'assistant',
          '--scope',
          'documents:read',
        );
        await eventually(async () => expect(await sayso('audit')).toContain('assistant'));
      } finally {
        node.kill();
      }
      expect(await closed).toEqual([0, null]);
      expect(await compileAndRun(project, PROGRAM)).toBe('true');
    },
    INSTALL_TIMEOUT_MS,
  );
});

describe('nest-cli.json', () => {
  it('names each app and library', () => {
    const { projects } = JSON.parse(readFileSync('nest-cli.json', 'utf8'));
    const { references } = JSON.parse(readFileSync('tsconfig.json', 'utf8'));
    expect(
      Object.values(projects)
        .map(({ root }) => root)
        .sort(),
    ).toEqual(
      references
        .map(({ path }) => path)
        .filter((path) => !path.endsWith('.json'))
        .sort(),
    );
  });

  // The build is current, so this writes nothing to the files that other suites run from.
  it(
    'lets `nest start` build and run a node',
    async () => {
      const port = await freePort();
      const settings = {
        SAYSO_HTTP_PORT: String(port),
        SAYSO_GRPC_PORT: '0',
        SAYSO_DATA_DIR: await folderOutsideCheckout(),
      };
      const nest = spawn(join(CHECKOUT, 'node_modules/.bin/nest'), ['start'], {
        env: { ...cleanEnvironment(), ...settings },
        stdio: ['ignore', 'ignore', 'inherit'],
        // In a group of its own, so that a signal reaches the node too.
        detached: true,
      });
      const closed = once(nest, 'close');
      try {
        await eventually(
          async () => expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200),
          120_000,
        );
      } finally {
        process.kill(-nest.pid);
      }
      await closed;
    },
    INSTALL_TIMEOUT_MS,
  );
});
