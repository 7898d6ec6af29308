import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { apiOf } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { asBot, digestOf, event, TASKS_POLICY, TASKS_WORLD } from '../../../test/support/tasks-world.js';
import { runTestFile } from '../src/policy-test/run.js';
import { cliOf, scratchFolder } from './cli.js';

let node, api, sayso, folder;

beforeAll(async () => {
  node = await startNode();
  [api, sayso, folder] = [apiOf(node), cliOf(node), await scratchFolder()];
  await api.applyPolicy(TASKS_POLICY);
  await api.send(...TASKS_WORLD);
});
afterAll(() => node.stop());

const reason = async (...asked) => (await api.ok('POST /v1/check', asBot(...asked))).reason;

describe('one call', () => {
  it('is shown as text, approved, and not used up by asking', async () => {
    const args = { note: '\x1b[2J\u009b\u202e\u200b\u{e0041}\nok' };
    const check = [
      ...'check ann wipe a --actor bot --scope wipe --arguments'.split(' '),
      JSON.stringify(args),
    ];
    expect(await sayso(check)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('approval_required'),
    });
    expect((await api.ok('GET /v1/approvals')).calls).toEqual([]);
    await reason('wipe', 'a', {}, { arguments: args });
    const refused = await sayso(check);
    const [, id] = /^approval: (\S+)$/m.exec(refused.stdout)!;
    expect(refused.code).toBe(1);
    const { stdout } = await sayso('approvals --principal ann');
    expect(stdout).toMatch(/^[ -~\n]*$/);
    expect([stdout.split('\n')[0], JSON.parse(/arguments +(.*)/.exec(stdout)![1]!)]).toEqual([
      `${id} is pending`,
      args,
    ]);

    expect((await sayso(`approve ${id} --count 2`)).code).toBe(2);
    expect((await sayso(`approve ${id} --by ann`)).stdout).toMatch(/is approved.*by ann, with key admin/s);
    expect((await sayso(check)).code).toBe(0);
    expect(await reason('wipe', 'a', {}, { arguments: args })).toBe('granted');
    expect((await sayso(`approvals ${id}`)).stdout).toContain(`${id} is used`);
    expect((await sayso('audit --allowed --limit 1')).stdout).toMatch(new RegExp(`APPROVAL\\n.*${id}`));
  });

  it('is denied for good', async () => {
    const { id } = (await api.ok('POST /v1/check', asBot('wipe', 'b'))).approval;
    expect((await sayso(`deny ${id}`)).stdout).toContain(`${id} is denied`);
    expect(await sayso(`approve ${id}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('denied'),
    });
    expect((await sayso('check ann wipe b --actor bot --scope wipe')).stdout).toContain(
      `${id}, which was denied`,
    );
  });

  it("leaves a budget's approval as it was", async () => {
    const remove = (spend) => reason('remove', 'a', { spend });
    expect([await remove('1'), await remove('2')]).toEqual(['granted', 'approval_required']);
    expect((await sayso('approvals')).stdout).toMatch(/ann +bot +remove +1 per 1h/);
    expect((await sayso('approve ann bot remove --count 2')).stdout).toContain('approved 2 uses');
    expect(await remove('2')).toBe('granted');
  });
});

it('starts a run with limits, lists it, and stops it', async () => {
  expect((await sayso('run start r ann bot --limit a')).code).toBe(2);
  const asked = await sayso('check ann read a --actor bot --scope read --run r --require-run');
  expect(asked.stdout).toContain('run_required');
  await sayso('run start r ann bot --limit read,browse=a --limit send=b --for 1h');
  await sayso('check ann browse a --actor bot --scope browse --run r');
  const inRun = (verb, resource) => reason(verb, resource, { run: 'r' });
  expect([await inRun('read', 'a'), await inRun('read', 'b'), await inRun('send', 'b')]).toEqual([
    'granted',
    'outside_task',
    'granted',
  ]);
  expect((await sayso('agents list ann')).stdout).toMatch(
    /^bot: last used .*\n {2}run r, since .* until .*\n {4}limited to (read, browse|browse, read) on a; send on b\n$/,
  );
  await sayso('run stop r');
  expect(await inRun('read', 'a')).toBe('run_stopped');
  expect(await sayso('run start r ann bot')).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('ended'),
  });
});

it('cuts off an agent, and allows it again', async () => {
  await sayso('agents revoke ann bot');
  expect(await reason('read', 'a')).toBe('delegation_revoked');
  expect((await sayso('agents list ann')).stdout).toContain('bot: cut off');
  await sayso('agents allow ann bot');
  expect(await reason('read', 'a')).toBe('granted');
});

it('reads the events of runs and agents from CSV, and exports them whole', async () => {
  const [sheet, exported] = [join(folder, 'runs.csv'), join(folder, 'export.csv')];
  const token = `-${digestOf('own').slice(1)}`;
  await writeFile(
    sheet,
    `event,run,principal,actor,verb,token,expires at,limits,expired
run.started,c,ann,bot,,,2099-01-01,"[{""verbs"":[""read"",""send""],""resource"":""a""}]",
run.used,c,,,browse,,,,
run.bound,c,,,,${token},2099-01-01,,
run.started,idle,ann,bot,,,,[],
run.stopped,old,,,,,,,yes
delegation.revoked,,ann,gone,,,,,
`,
  );
  expect(await sayso(['import', sheet])).toMatchObject({ code: 0 });
  await sayso(['export', exported]);
  const other = await startNode();
  try {
    expect(await cliOf(other)(['import', exported])).toMatchObject({ code: 0 });
    const checks = [
      asBot('read', 'a', { run: 'c', token }),
      asBot('read', 'b', { run: 'c' }),
      asBot('send', 'a', { run: 'c' }),
      asBot('read', 'a', { token }),
      asBot('read', 'a', { run: 'idle' }),
      asBot('read', 'a', { run: 'old' }),
      asBot('read', 'a', { actor: 'gone' }),
    ];
    const { results } = await apiOf(other).ok('POST /v1/check/batch', { checks });
    expect(results.map((result) => result.reason)).toEqual([
      ...['granted', 'outside_task', 'approval_required', 'run_mismatch'],
      ...['outside_task', 'run_expired', 'delegation_revoked'],
    ]);
  } finally {
    await other.stop();
  }
  expect(await readFile(exported, 'utf8')).toContain('2099-01-01');
});

it("states and expects all this in a policy's tests", async () => {
  const token = digestOf('own');
  const expecting = (expected, ...asked) => ({
    ...asBot(...asked),
    allowed: expected === 'granted',
    reason: expected,
  });
  const limits = [{ verbs: ['send'], resource: 'a' }];
  const events = [
    ...TASKS_WORLD,
    event('run.started', {
      run: 'r',
      principal: 'ann',
      actor: 'bot',
      limits,
      expiresAt: '2031-01-01T00:00:00Z',
    }),
    event('run.bound', { run: 'r', token, expiresAt: '2031-01-01T00:00:00Z' }),
  ];
  const sending = (expected) => [expecting(expected, 'send', 'a', { run: 'r', token })];
  const tests = [
    {
      name: 'at first',
      checks: [
        ...sending('granted'),
        expecting('outside_task', 'send', 'b', { run: 'r' }),
        expecting('run_mismatch', 'send', 'a', { token }),
        expecting('approval_required', 'wipe', 'a', {}, { arguments: { all: true } }),
      ],
    },
    {
      name: 'used',
      events: [event('run.used', { run: 'r', verb: 'browse' })],
      checks: sending('approval_required'),
    },
    { name: 'later', now: '2032-01-01T00:00:00Z', checks: sending('run_expired') },
    { name: 'wrong', checks: [expecting('granted', 'wipe', 'a')] },
  ];
  const file = join(folder, 'tasks.test.json');
  await writeFile(file, JSON.stringify({ policy: TASKS_POLICY, now: '2030-01-01T00:00:00Z', events, tests }));
  expect((await runTestFile(file)).tests.map(({ failures }) => failures)).toMatchObject([
    ...[[], [], []],
    [{ explanation: { cause: { kind: 'approval_required' } } }],
  ]);
});
