import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { exportSPKI } from 'jose';
import { parse } from 'yaml';
import { Harness, tokenExchange } from '../../libs/client/src/agent/index.js';
import { digestOfToken } from '../../libs/client/src/token-digest.js';
import { startNode } from '../support/node.js';
import { pythonWith } from '../support/python.js';
import { CHECKOUT, folderOutsideCheckout, INSTALL_TIMEOUT_MS, run } from './project.js';
import { startStage } from './python-stage.js';

jest.setTimeout(INSTALL_TIMEOUT_MS);

const PACKAGE = join(CHECKOUT, 'sdks/python');
const CASES = parse(readFileSync(new URL('guard-cases.yaml', import.meta.url), 'utf8'));

let stage: Awaited<ReturnType<typeof startStage>>;
let python: (args: string[], options?: { cwd?: string; env?: object }) => Promise<string>;
let service: ChildProcess | undefined;
const services = { TypeScript: '', Python: '' };

/** The dependencies are there already, at their pinned versions. */
async function install(pip: typeof python, source: string) {
  const target = await folderOutsideCheckout();
  await pip(['-m', 'pip', 'install', '--no-deps', '--no-build-isolation', '--target', target, source]);
  return target;
}

beforeAll(async () => {
  const bare = await pythonWith(join(PACKAGE, 'requirements-dev.txt'));
  stage = await startStage();
  // The tests import what pip installed from the clone, and not the source.
  const environment = { ...stage.environment, PYTHONPATH: await install(bare, PACKAGE) };
  python = (args, { cwd = PACKAGE, env } = {}) => bare(args, { cwd, env: { ...environment, ...env } });

  const interpreter = (await python(['-c', 'import sys; print(sys.executable)'])).trim();
  service = spawn(interpreter, ['tests/service.py'], {
    cwd: PACKAGE,
    env: { ...process.env, ...environment },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const { value: url } = await createInterface(service.stdout!)[Symbol.asyncIterator]().next();
  if (!url) throw new Error('the Python service did not start');
  Object.assign(services, { TypeScript: stage.service.url, Python: url });
}, INSTALL_TIMEOUT_MS);

afterAll(async () => {
  if (service?.exitCode === null && service.kill()) await once(service, 'exit');
  await stage?.stop();
});

describe('the Python package', () => {
  it('passes ruff and mypy', async () => {
    expect(await python(['-m', 'ruff', 'check'])).toContain('All checks passed');
    expect(await python(['-m', 'ruff', 'format', '--check'])).toContain('already formatted');
    expect(await python(['-m', 'mypy'], { env: { PYTHONPATH: '' } })).toContain('Success');
  });

  it("has an example product's assistant that passes them too", async () => {
    const assistant = join(CHECKOUT, 'examples/documents/assistant/assistant.py');
    for (const command of [['check'], ['format', '--check']])
      await python(['-m', 'ruff', ...command, '--config', 'pyproject.toml', assistant]);
    expect(await python(['-m', 'mypy', assistant])).toContain('Success');
  });

  it('has the models of the OpenAPI document', async () => {
    expect(await python(['scripts/generate_models.py', '--check'])).toContain('up to date');
  });

  it('passes pytest', async () => {
    const signedIn = async (principal: string) => ({ principal, token: await stage.tokenOf(principal) });
    const admins = [];
    while (admins.length < 50) admins.push(await signedIn(await stage.admin()));
    // For the tests that apply a policy of their own.
    const spare = await startNode();
    const env = {
      SPARE_URL: spare.url,
      SPARE_KEY: spare.adminKey,
      ADMINS: JSON.stringify(admins),
      UNSCOPED_ADMIN: JSON.stringify(await signedIn(await stage.admin(['documents:read']))),
    };
    const report = await python(['-m', 'pytest', '-q', '--tb=short'], { env }).finally(spare.release);
    expect(report).toMatch(/\n\d+ passed in/);
  });

  it('has a guide whose examples run, and are well typed', async () => {
    const guide = readFileSync(join(CHECKOUT, 'docs/guides/python.md'), 'utf8');
    const blocks = [...guide.matchAll(/^```python\n(.*?)^```$/gms)].map(([, code]) => code);
    const cwd = await folderOutsideCheckout();
    await writeFile(join(cwd, 'guide.py'), [...blocks, 'print("all ran")'].join('\n'));
    const env = {
      WORKSPACES_URL: services.Python,
      USER_TOKEN: await stage.tokenOf('u_admin'),
      VIEWER_TOKEN: await stage.tokenOf('u_read', 'workspaces'),
    };
    expect(blocks.length).toBeGreaterThan(3);
    expect(await python(['guide.py'], { cwd, env })).toContain('all ran');
    // Against the installed package, as a user's program is.
    expect(await python(['-m', 'mypy', join(cwd, 'guide.py')])).toContain('Success');
  });

  it("installs from a git URL, needs no framework, and leaves a program's gRPC stubs in sight", async () => {
    const [repository, cwd] = [await folderOutsideCheckout(), await folderOutsideCheckout()];
    for (const file of (await run(CHECKOUT, ['git', 'ls-files', 'sdks/python'])).split('\n'))
      await cp(join(CHECKOUT, file), join(repository, file));
    const author = ['-c', 'user.name=Test', '-c', 'user.email=test@sayso.invalid'];
    for (const command of [['init'], ['add', '.'], ['commit', '--no-verify', '-m', 'Copy']])
      await run(repository, ['git', ...author, ...command]);
    const target = await install(python, `git+${pathToFileURL(repository).href}#subdirectory=sdks/python`);
    await mkdir(join(cwd, 'sayso/v1'), { recursive: true });
    await writeFile(join(cwd, 'sayso/v1/sayso_pb2.py'), '');

    const program = `
import sys
sys.modules.update(fastapi=None, starlette=None, langchain_core=None, mcp=None, sqlalchemy=None)
import sayso.agent, sayso.guard, sayso.v1.sayso_pb2
print(sayso.Sayso().has("u_read", "documents:read", "ws_finance"))`;
    expect((await python(['-c', program], { cwd, env: { PYTHONPATH: target } })).trim()).toBe('True');
    expect(existsSync(join(target, 'sayso/py.typed'))).toBe(true);
  });
});

async function tokenFor({ claims, header, token: spoiling, verb }, user: string) {
  const given = { sub: user, scope: verb, jti: user, iat: -60, auth_time: -60, ...claims };
  const now = Math.floor(Date.now() / 1000);
  for (const name of ['iat', 'auth_time', 'exp', 'nbf'])
    if (typeof given[name] === 'number') given[name] += now;
  const [{ kid, publicKey }] = stage.issuer.keys;
  const secret = new TextEncoder().encode(await exportSPKI(publicKey));
  const key = spoiling === 'symmetric' ? { alg: 'HS256', kid, privateKey: secret } : undefined;
  const withoutNulls = (fields = {}) =>
    Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, value ?? undefined]));
  const token = await stage.issuer.mint(withoutNulls(given), { header: withoutNulls(header), key });

  if (spoiling === 'forged') return `${token.slice(0, -8)}AAAAAAAA`;
  const none = Buffer.from('{"alg":"none","typ":"at+jwt"}').toString('base64url');
  return spoiling === 'unsigned' ? `${none}.${token.split('.')[1]}.` : token;
}

describe.each(['TypeScript', 'Python'])('the %s guard', (language) => {
  describe.each(Object.keys(CASES))('on the shared cases of %s', (group) => {
    it.each(Object.keys(CASES[group]))('%s', async (name) => {
      const user = await stage.admin();
      const filled = JSON.stringify(CASES[group][name])
        .replaceAll('$user', user)
        .replaceAll('$run', `of_${user}`);
      const given = {
        preset: 'rfc9068',
        verb: 'members:invite',
        resource: 'ws_finance',
        ...JSON.parse(filled),
      };
      const token = await tokenFor(given, user);
      for (const [type, data] of Object.entries(given.events ?? {}))
        await stage.api.send({
          type,
          data: JSON.parse(JSON.stringify(data).replace('$digest', digestOfToken(token))),
        });

      const headers = Object.entries<string>({ authorization: `Bearer ${token}`, ...given.headers });
      const response = await fetch(
        `${services[language]}/${given.preset}/${given.resource}?verb=${given.verb}`,
        {
          method: 'POST',
          headers: headers.filter(([, value]) => value !== null),
        },
      );
      const body = await response.json();
      expect(`${response.status} ${body.code ?? ''}`.trim()).toBe(String(given.answer));
      expect(body).toMatchObject(given.caller ?? given.problem ?? {});
      if (!response.ok) expect(response.headers.get('content-type')).toBe('application/problem+json');
      if ('challenge' in given) expect(response.headers.get('www-authenticate')).toBe(given.challenge);
      expect(JSON.stringify(body)).not.toContain(token);
    });
  });
});

describe('a TypeScript harness that calls the Python guard', () => {
  async function callerOf(verb: string, options = {}, runOptions = {}) {
    const provider = tokenExchange({ ...stage.idp.credentialsOf('assistant'), timeoutMs: 60_000 });
    const harness = new Harness({
      sayso: stage.sayso,
      actor: 'assistant',
      provider,
      maxUnconfirmedMs: 60_000,
      ...options,
    });
    const tool = harness.tool({
      audience: { name: 'workspaces', url: services.Python },
      requires: () => ({ verb, resource: 'ws_finance' }),
      async execute(resources: string[], { fetch }) {
        const answers = [];
        for (const resource of resources) {
          const response = await fetch(`/idp/${resource}?verb=${verb}`, { method: 'POST' });
          answers.push((await response.json()).code ?? 'done');
        }
        return answers;
      },
    });
    const principal = await stage.admin();
    const started = harness.run({ principal, accessToken: await stage.tokenOf(principal) }, runOptions);
    return (...resources: string[]) => started.call(tool, resources);
  }

  it('is held to its task', async () => {
    const limits = [{ verbs: ['members:invite'], resource: 'ws_finance' }];
    const call = await callerOf('members:invite', {}, { limits });
    expect(await call('ws_finance', 'ws_open')).toEqual(['done', 'outside_task']);
  });

  it('pays one unit for a call', async () => {
    const call = await callerOf('members:remove');
    expect([await call('ws_finance'), await call('ws_finance')]).toEqual([['done'], ['done']]);
    expect(await call('ws_finance')).toMatchObject({ reason: 'approval_required' });
  });

  it('needs one approval for a call, and another for its second request', async () => {
    const onApprovalRequired = jest.fn(async ({ id }) =>
      Boolean(await stage.sayso.settleApproval(id, { decision: 'approve' })),
    );
    const call = await callerOf('documents:delete', { onApprovalRequired });
    expect(await call('ws_finance', 'ws_finance')).toEqual(['done', 'done']);
    expect(onApprovalRequired).toHaveBeenCalledTimes(2);
  });
});
