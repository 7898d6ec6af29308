import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Locator, Page } from 'playwright-core';
import { apiOf, eventually, POLICY } from '../support/api.js';
import { useBrowser } from '../support/browser.js';
import { afterTest, createFeed, scratchFolder } from '../support/feed.js';
import { startNode } from '../support/node.js';
import { loadRelations, unlink } from '../support/relations-world.js';
import { asBot, event, startReading, TASKS_POLICY, TASKS_WORLD } from '../support/tasks-world.js';

const marked = (name: string) => `<img src=x onerror=alert(1)><b>${name}</b>"&?#/%`;
const [ADA, AGENT, STAFF, ACME, GLOBEX] = ['ada', 'agent', 'staff', 'acme', 'globex'].map(marked);
const [INVITE, REMOVE] = ['members:invite', 'members:remove'];

const visit = useBrowser();
let node;

afterAll(() => node.stop());
beforeAll(async () => {
  const started = await startNode();
  node = { ...started, ...apiOf(started) };
  await node.applyPolicy({ ...POLICY, budgets: [{ verbs: [REMOVE], max: 1, per: '10m' }] });
  await node.send(
    { type: 'member.added', data: { group: STAFF, principal: ADA } },
    { type: 'role.granted', source: marked('hr'), data: { group: STAFF, role: 'admin', resource: ACME } },
    { type: 'role.granted', data: { principal: marked('bo'), role: 'viewer', resource: GLOBEX } },
  );
});

async function newWorkspace(name: string) {
  const resource = marked(name);
  await node.send({ type: 'resource.upserted', data: { resource, type: 'workspace', parent: ACME } });
  return resource;
}

const ask = async (verb, resource, more) =>
  (await node.check(ADA, verb, resource, { delegation: { actor: AGENT, scopes: [verb], ...more } })).reason;

async function signIn(to = node, key = to.adminKey, options = {}) {
  const page = await visit(to, options);
  await page.getByLabel('API key').waitFor();
  await page.keyboard.insertText(key);
  await page.keyboard.press('Enter');
  return page;
}

/** By keyboard alone. */
async function lookUp(page: Page, kind: string, id: string) {
  await page.getByRole('search').waitFor();
  const downs = Array(['Principal', 'Resource', 'Run'].indexOf(kind)).fill('ArrowDown');
  for (const key of ['/', 'Shift+Tab', ...downs, 'Tab']) await page.keyboard.press(key);
  await page.keyboard.insertText(id);
  await page.keyboard.press('Enter');
  await shows(page.getByRole('heading', { level: 1 }), kind, id);
}

const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const open = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name }).press('Enter');

/** Waits until the element has these texts, in this order. */
const shows = (locator: Locator, ...texts: string[]) =>
  eventually(async () => {
    const pattern = texts.map((text) => text.replaceAll(/[^\w\s]/g, '\\$&')).join('.*');
    expect(await locator.textContent()).toMatch(new RegExp(pattern, 's'));
  });

async function confirm(within: Locator | Page, name: string, fill?: (dialog: Locator) => Promise<void>) {
  await within.getByRole('button', { name: `${name}…` }).press('Enter');
  const dialog = within.getByRole('dialog');
  await fill?.(dialog);
  await dialog.getByRole('button', { name }).press('Enter');
  return dialog;
}

describe('the console', () => {
  it('shows rules, parents, holders, terms and links', async () => {
    const own = await startNode();
    afterTest(own.stop);
    const api = apiOf(own);
    await loadRelations(api);
    const page = await signIn(own);
    await lookUp(page, 'Principal', 'ann');
    await shows(
      panel(page, 'Holds'),
      'owner of doc',
      'labelled petty from 2020',
      'if small {"limit":100}',
      'whoever is editor on project',
    );

    const explain = async (verb: string) => {
      for (const [name, value] of Object.entries({ principal: 'ann', verb, resource: 'doc' }))
        await page.locator(`main input[name=${name}]`).fill(value);
      await page.keyboard.press('Enter');
    };
    await open(page, 'Explain');
    await explain('publish');
    await shows(
      panel(page, 'Rules'),
      'met editor and member of org on doc',
      'on acme by the link org',
      'through staff',
    );
    await shows(panel(page, 'Parents'), 'doc', 'folder', 'project');
    await explain('documents:write');
    const path = page.getByRole('list', { name: 'Path to the resource' });
    await shows(path, 'ann', 'editor', 'project', 'holds', 'doc');
    expect(await path.textContent()).not.toContain('folder');

    await open(page, 'Operations');
    await eventually(async () => {
      await api.send(unlink('doc', 'owner', 'ann'));
      expect(await page.locator('main').textContent()).toMatch('link.removed resource doc link owner to ann');
    });
  });

  it("settles single calls, and shows a person's agents", async () => {
    const own = await startNode();
    afterTest(own.stop);
    const api = apiOf(own);
    await api.applyPolicy(TASKS_POLICY);
    await api.send(
      ...TASKS_WORLD,
      startReading('r'),
      startReading('old', { expiresAt: '2020-01-01T00:00:00Z' }),
      event('delegation.revoked', { principal: 'ann', actor: AGENT }),
    );
    const wipe = (note) => api.ok('POST /v1/check', asBot('wipe', 'a', {}, { arguments: { note } }));
    const notes = ['<b>first</b>\u202e', 'second'];
    for (const note of notes) await wipe(note);
    await api.ok('POST /v1/check', asBot('read', 'b', { run: 'r' }));

    const page = await signIn(own);
    await open(page, 'Operations');
    const awaiting = panel(page, 'Awaiting approval');
    const rowOf = (text) => awaiting.getByRole('row').filter({ hasText: text });
    await shows(rowOf('first'), 'bot', 'ann', 'wipe', '"note": "<b>first</b>\\u202e"');
    await confirm(rowOf('first'), 'Approve');
    await rowOf('first').waitFor({ state: 'detached' });
    await confirm(rowOf('second'), 'Deny');
    await shows(awaiting, 'No agent is held up');
    expect(await Promise.all(notes.map(wipe))).toMatchObject([
      { allowed: true },
      { approval: { denied: true } },
    ]);

    await lookUp(page, 'Principal', 'ann');
    await shows(panel(page, 'Agents'), AGENT, 'cut off', 'bot', 'limited to read on a');
    await shows(panel(page, 'Recent decisions'), 'outside_task', 'not started for this');
    await lookUp(page, 'Run', 'old');
    await shows(page.getByRole('status').filter({ hasText: 'expired' }), 'expired');
  });

  it('is served under a strict policy, and serves no other file', async () => {
    const { headers } = await apiOf(node, '').request('GET /console');
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
    expect((await node.request('GET /console/..%2f..%2fpackage.json')).status).toBe(404);
  });

  it('takes only a key that is in force, and says what that key may not do', async () => {
    await shows((await signIn(node, 'wrong')).getByRole('alert'), 'unauthenticated');
    const { id, key } = await node.ok('POST /v1/keys', { name: 'reader', scopes: ['check', 'audit'] });
    const page = await signIn(node, key);
    await shows(panel(page, 'Audit log'), 'Nothing yet');
    await open(page, 'Operations');
    await shows(panel(page, 'Awaiting approval'), 'Not with this key', 'approve');
    await node.ok(`DELETE /v1/keys/${id}`);
    await shows(page.getByRole('alert').filter({ hasText: 'signed out' }), 'no longer accepts');
    expect(await page.evaluate('sessionStorage.length')).toBe(0);
  });

  it("looks up a person and a resource, and draws a decision's path", async () => {
    const workspace = await newWorkspace('finance');
    const page = await signIn();
    await lookUp(page, 'Principal', ADA);
    await shows(panel(page, 'Holds'), 'admin', ACME, STAFF, INVITE);
    await panel(page, 'Can reach').getByRole('link', { name: workspace }).press('Enter');
    await shows(panel(page, 'Place in the tree'), ACME, 'holds', workspace);
    await shows(panel(page, 'Who can'), ADA);
    await panel(page, 'Who can').getByRole('link', { name: 'Explain' }).press('Enter');
    await shows(
      page.getByLabel('Path to the resource'),
      ADA,
      'is in',
      STAFF,
      'admin',
      marked('hr'),
      ACME,
      'holds',
      workspace,
    );
    await shows(page.getByLabel('Path to the verb'), 'admin', 'editor', 'viewer', 'documents:read');
  });

  it('places the change that flipped an answer between the calls of a run, and stops the run', async () => {
    const [workspace, other, run] = [
      await newWorkspace('moving'),
      await newWorkspace('staying'),
      marked('run'),
    ];
    for (let call = 0; call < 2; call++) await ask(INVITE, workspace, { run });
    await node.send(
      { type: 'role.granted', data: { principal: 'bystander', role: 'viewer', resource: workspace } },
      { type: 'member.added', data: { group: 'unrelated', principal: ADA } },
      { type: 'workspace.migrated', source: 'billing', data: { workspace, to: GLOBEX } },
    );
    await ask(INVITE, workspace, { run });

    const page = await signIn();
    await lookUp(page, 'Run', run);
    const calls = page.getByLabel('Calls');
    await shows(
      calls,
      'allowed',
      '× 2',
      'This changed the answer',
      'workspace.migrated',
      GLOBEX,
      'billing',
      'originator_not_entitled',
    );
    expect(await calls.textContent()).not.toMatch(/bystander|unrelated/);

    expect(await ask(INVITE, other, { run })).toBe('granted');
    await confirm(page, 'Stop run');
    await shows(page.locator('.heading'), 'stopped', 'console');
    expect(await ask(INVITE, other, { run })).toBe('run_stopped');
    await shows(calls, 'run.stopped', 'run_stopped');

    await calls
      .getByRole('listitem')
      .filter({ hasText: 'originator_not_entitled' })
      .getByRole('link', { name: 'Explain' })
      .press('Enter');
    await shows(page.getByLabel('Near miss: moved'), ACME, 'no longer holds', workspace);
  });

  it('previews a migration, and changes nothing', async () => {
    const workspace = await newWorkspace('previewed');
    const page = await signIn();
    await open(page, 'Migration');
    await page.getByRole('textbox', { name: 'Resource' }).fill(workspace);
    await page.getByLabel('New parent').fill(GLOBEX);
    await page.keyboard.press('Enter');
    await shows(panel(page, 'Would lose'), ADA, workspace, INVITE);
    await shows(panel(page, 'Would gain'), marked('bo'), workspace, 'documents:read');
    expect(await node.check(ADA, INVITE, workspace)).toMatchObject({ allowed: true });
  });

  it('shows changes as they come, and approves more of a budget', async () => {
    const page = await signIn();
    await open(page, 'Operations');
    await shows(panel(page, 'Live changes'), 'Nothing has changed');
    await shows(panel(page, 'Feed'), 'No Kafka topic');
    const workspace = await newWorkspace('live');
    await shows(panel(page, 'Live changes'), 'resource.upserted', workspace);

    const remove = () => ask(REMOVE, workspace, { spend: crypto.randomUUID() });
    expect([await remove(), await remove()]).toEqual(['granted', 'approval_required']);
    const awaiting = panel(page, 'Awaiting approval');
    await shows(awaiting, AGENT, ADA, REMOVE, '1 per 10m');
    const budget = awaiting.getByRole('row').filter({ hasText: '1 per 10m' });
    await confirm(budget, 'Approve', (dialog) => dialog.getByLabel('Uses').fill('2'));
    await budget.waitFor({ state: 'detached' });
    expect([await remove(), await remove(), await remove()]).toEqual([
      'granted',
      'granted',
      'approval_required',
    ]);
  });

  it('shows the feed, and retries and drops dead letters', async () => {
    const folder = await scratchFolder();
    const [mapper, mended] = [join(folder, 'mapper.mjs'), join(folder, 'mended')];
    await writeFile(
      mapper,
      `import { existsSync } from 'node:fs';
       export default ({ value }) => {
         if (!existsSync(${JSON.stringify(mended)})) throw new Error('cannot read ' + value);
         return [{ type: 'principal.suspended', data: { principal: String(value) } }];
       };`,
    );
    const feed = await createFeed();
    const fed = await feed.start({ SAYSO_KAFKA_MAPPER: mapper });
    await feed.publish({ value: ADA }, { value: 'junk' });

    const page = await signIn(fed);
    await open(page, 'Operations');
    await shows(panel(page, 'Feed'), 'current', feed.topic, 'yes', '0');
    const rowOf = (text) => panel(page, 'Dead letters').getByRole('row').filter({ hasText: text });
    const dialog = await confirm(rowOf(ADA), 'Retry');
    await shows(dialog.getByRole('alert'), 'cannot read');
    await writeFile(mended, '');
    await dialog.getByRole('button', { name: 'Retry' }).press('Enter');
    await shows(panel(page, 'Live changes'), 'principal.suspended', ADA);
    await confirm(rowOf('junk'), 'Drop');
    await shows(panel(page, 'Dead letters'), 'No record was refused');
  });

  it('says when it is loading, and when the node does not answer', async () => {
    const page = await signIn();
    const held = new Promise<{ abort(): Promise<void> }>(
      (resolve) => void page.route('**/v1/snapshot', resolve, { times: 1 }),
    );
    await lookUp(page, 'Principal', 'nobody');
    await shows(panel(page, 'Holds'), 'Loading');
    await (await held).abort();
    await shows(panel(page, 'Holds').getByRole('alert'), 'the node did not answer');
    await page.getByRole('button', { name: 'Try again' }).press('Enter');
    await shows(panel(page, 'Holds'), 'No grant or block');
  });

  it('fits a narrow screen, and follows the colour scheme', async () => {
    const [workspace, run] = [await newWorkspace('w'.repeat(200)), marked('narrow')];
    await ask(INVITE, workspace, { run });
    const page = await signIn(node, node.adminKey, { viewport: { width: 360, height: 700 } });
    const question = new URLSearchParams({ principal: ADA, verb: INVITE, resource: workspace });
    const pages = [
      'decisions',
      `why?${question}`,
      `run?${new URLSearchParams({ id: run })}`,
      `principal?${new URLSearchParams({ id: ADA })}`,
    ];
    await page.getByRole('search').waitFor();
    for (const fragment of pages) {
      await page.goto(`${node.url}/console#/${fragment}`);
      await page.getByRole('link', { name: workspace }).first().waitFor();
      expect([fragment, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([
        fragment,
        360,
      ]);
    }
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).not.toBe(light);
  });
});
