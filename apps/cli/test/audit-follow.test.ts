import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { describe, expect, it } from '@jest/globals';
import { Sayso } from '#client';
import { apiOf, eventually } from '../../../test/support/api.js';
import { afterTest, scratchFolder } from '../../../test/support/feed.js';
import { grant } from '../../../test/support/grants.js';
import { fromStruct, grpcOf } from '../../../test/support/grpc.js';
import { startNode } from '../../../test/support/node.js';
import { cliOf, environmentOf, spawnSayso } from './cli.js';

const AGENT = { delegation: { actor: 'bot', scopes: ['documents:read'] } };

async function start(env = {}) {
  const node = await startNode({ env });
  afterTest(node.release);
  return { ...node, ...apiOf(node) };
}

async function startWithHistory(env = {}) {
  const node = await start(env);
  await node.applyPolicy();
  await node.send(grant('ann'));
  await node.check('ann', 'documents:read', 'ws', AGENT);
  return node;
}

function following(node, ...args: string[]) {
  const child = spawnSayso(['audit', '--follow', ...args], { env: environmentOf(node) });
  afterTest(() => child.kill());
  const [lines, notes] = [[], []];
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  createInterface(child.stderr).on('line', (line) => notes.push(line));
  return { child, lines, notes };
}

describe('sayso audit --follow', () => {
  it('prints each item once, through a restart of the node, and resumes from a cursor', async () => {
    const env = { SAYSO_DATA_DIR: await scratchFolder() };
    const first = await startWithHistory(env);
    const { lines, notes } = following(first, '--json');
    await eventually(() => expect(lines).toHaveLength(3));
    await first.stop();
    await eventually(() => expect(notes[0]).toContain('trying again'));
    const node = await start({ ...env, SAYSO_HTTP_PORT: new URL(first.url).port });
    await node.send(grant('bob'));
    const { items } = await node.ok('GET /v1/audit/stream');
    expect(items.map(({ kind }) => kind)).toEqual(['change', 'change', 'decision', 'change']);
    await eventually(() => expect(lines.map((line) => JSON.parse(line))).toEqual(items));

    const resumed = following(node, '--cursor', items[1].cursor);
    await eventually(() => expect(resumed.lines).toHaveLength(2));
    expect(resumed.lines[0]).toMatch(/Z {2}decision {2}ann documents:read ws {2}by bot {2}granted$/);
    expect(resumed.lines[1]).toMatch(/Z {2}change .*role\.granted.*bob/);
    resumed.child.kill('SIGINT');
    await once(resumed.child, 'close');
    expect(resumed.notes).toEqual([`to go on from here, add --cursor ${items[3].cursor}`]);
  });

  it('ends on what no retry would cure', async () => {
    const sayso = cliOf(await start());
    for (const [args, message] of [
      ['--follow --cursor 7', 'must be one that the audit stream gave'],
      ['--follow --key wrong', 'key'],
      ['--follow --denied', 'cannot be used with'],
      ['--cursor 7', 'needs --follow'],
    ])
      expect(await sayso(`audit ${args}`)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(message),
      });
  });
});

describe('the audit stream', () => {
  it("is the same over gRPC and through the client, whose iteration ends with its signal's reason", async () => {
    const node = await startWithHistory();
    const { items } = await node.ok('GET /v1/audit/stream');
    const grpc = grpcOf(node);
    afterTest(grpc.close);
    const page = await grpc.call('ReadAuditStream', { cursor: items[0].cursor });
    expect(page).toMatchObject({
      more: false,
      items: [
        { id: items[1].id, kind: 'change' },
        { cursor: items[2].cursor, decision: { allowed: true } },
      ],
    });
    expect(fromStruct(page.items[0].change.data)).toEqual(items[1].change.data);

    const stopping = new AbortController();
    const stream = new Sayso({ url: node.url, key: node.adminKey }).followAudit({ signal: stopping.signal });
    for (const item of items) expect((await stream.next()).value).toEqual(item);
    const waiting = stream.next();
    stopping.abort(new Error('enough'));
    await expect(waiting).rejects.toThrow('enough');
  });
});
