// Lists and previews of worlds too large for the model, through a running node.
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { LIMITS } from '#api';
import { pagesOf, Sayso } from '#client';
import { backToFormat } from '../../libs/store/test/helpers.js';
import { apiOf, POLICY } from './api.js';
import { grant, revoke } from './grants.js';
import { startNode } from './node.js';

const verb = 'documents:read';
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const place = (resource, parent, type = 'document', more = {}) => ({
  type: 'resource.upserted',
  data: { resource, type, parent, ...more },
});
const join = (principal, group) => ({ type: 'member.added', data: { principal, group } });
const toGroup = (group, resource) => ({ type: 'role.granted', data: { group, role: 'viewer', resource } });

/** `emptyStore` gives the settings that name a new store, a way to run SQL on it, and one to remove it. */
export function describeLargeLists(emptyStore) {
  let store, node, sayso;

  async function start() {
    node = await startNode({ env: store.env });
    sayso = new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 60_000 });
  }

  async function sendAll(events) {
    while (events.length > 0) await sayso.send(events.splice(0, 5000));
  }

  async function pagesFrom(method, query) {
    const pages = [];
    for await (const { items } of pagesOf((cursor) => sayso[method]({ verb, ...query, cursor })))
      pages.push(items);
    return pages;
  }
  const resourcesOf = async (principal, more = {}) =>
    (await pagesFrom('listResources', { principal, limit: 1000, ...more })).flat();

  // More folders than a list looks for before it tries going through everything, amid as many that are not allowed.
  const FOLDERS = 1500;
  const isOurs = (index) => index % 4 !== 3;
  const ours = (prefix) =>
    times(FOLDERS, (index) => (isOurs(index) ? `${prefix}_${index}` : []))
      .flat()
      .sort();

  beforeAll(async () => {
    store = await emptyStore();
    await start();
    const when = 'resource.properties.owner == principal.id';
    await apiOf(node).applyPolicy({ roles: { ...POLICY.roles, author: { verbs: [{ verb, when }] } } });
    await sendAll([
      ...times(FOLDERS, (index) => [
        place(`folder_${index}`, isOurs(index) ? 'acme' : 'globex', 'folder'),
        place(`doc_${index}`, `folder_${index}`),
      ]).flat(),
      grant('ann', 'acme'),
    ]);
  }, 120_000);

  afterAll(async () => {
    await node.stop();
    await store.remove();
  });

  describe('a list of resources', () => {
    it('is complete over many branches, in full pages', async () => {
      const pages = await pagesFrom('listResources', { principal: 'ann', limit: 1000 });
      expect(pages.map(({ length }) => length)).toEqual([1000, 1000, 250]);
      expect(pages.flat()).toEqual([...ours('doc'), ...ours('folder')]);
      expect(await resourcesOf('ann', { type: 'folder' })).toEqual(ours('folder'));
      expect(await resourcesOf('ann', { under: 'folder_1' })).toEqual(['doc_1', 'folder_1']);
    });

    it('merges the children of a few hundred branches with direct grants, less what is blocked', async () => {
      const blocks = times(150, (index) => ({
        type: 'access.blocked',
        data: { principal: 'bo', resource: `folder_${index}` },
      }));
      await sayso.send([
        ...times(600, (index) => grant('bo', `${index % 2 ? 'doc' : 'folder'}_${index}`)),
        ...blocks,
      ]);
      const expected = times(450, (index) => `doc_${index + 150}`).sort();
      expect((await pagesFrom('listResources', { principal: 'bo', type: 'document' })).flat()).toEqual(
        expected,
      );
    });

    it('neither skips nor repeats what stays allowed while the tree changes between pages', async () => {
      const query = { principal: 'ann', verb, type: 'document', limit: 600 };
      const first = await sayso.listResources(query);
      await sayso.send([
        place('doc_998', 'folder_0'),
        place('doc_0', 'folder_998'),
        place('a_new', 'folder_0'),
      ]);
      const second = await sayso.listResources({ ...query, cursor: first.cursor });
      expect([...first.items, ...second.items, second.cursor]).toEqual([...ours('doc'), undefined]);
      await sayso.send([place('doc_998', 'folder_998'), place('doc_0', 'folder_0'), place('a_new', null)]);
    });

    it('goes on past very many that conditions refuse, and then ends the page with what it has', async () => {
      const count = LIMITS.listCandidates + 1100;
      await sendAll(times(count, (index) => place(`note_${index}`, 'notes', 'note')));
      await sayso.send([
        grant('cy', 'notes', 'author'),
        place('note_z', 'notes', 'note', { properties: { owner: 'cy' } }),
      ]);
      await sayso.send([place('note_0', 'notes', 'note', { properties: { owner: 'cy' } })]);
      const pages = await pagesFrom('listResources', { principal: 'cy' });
      expect([pages[0], pages.flat()]).toEqual([['note_0'], ['note_0', 'note_z']]);
    }, 120_000);
  });

  it('lists principals once each, from many groups that overlap', async () => {
    const memberships = times(450, (index) => [
      join(`user_${index}`, `team_${index % 150}`),
      join('user_0', `team_${index % 150}`),
    ]);
    await sayso.send([
      ...memberships.flat(),
      ...times(150, (index) => toGroup(`team_${index}`, 'globex')),
      grant('user_1', 'doc_1499'),
    ]);
    const pages = await pagesFrom('listPrincipals', { resource: 'doc_1499' });
    expect(pages.flat()).toEqual(times(450, (index) => `user_${index}`).sort());
    expect(pages).toHaveLength(5);
  });

  it('previews a large move exactly, and writes nothing', async () => {
    const before = await sayso.listVerbs({ principal: 'ann', resource: 'acme' });
    const events = [
      { type: 'workspace.migrated', data: { workspace: 'acme', to: 'globex' } },
      revoke('ann', 'acme'),
    ];
    // acme, its 1,125 folders and their documents.
    expect(await sayso.preview({ events, limit: 1 })).toMatchObject({
      revision: before.revision,
      gained: {
        total: 450 * 2251,
        principals: 450,
        complete: false,
        sample: [{ principal: 'user_0', resource: 'acme', count: 2251 }],
      },
      lost: { total: 2251, principals: 1, complete: true },
    });
    expect(await sayso.listVerbs({ principal: 'ann', resource: 'acme' })).toEqual(before);
  });

  it('lists a store from before there were lists', async () => {
    await node.stop();
    await store.execute(backToFormat(2));
    await start();
    expect(await resourcesOf('ann')).toEqual([...ours('doc'), ...ours('folder')]);
    expect(await resourcesOf('cy')).toEqual(['note_0', 'note_z']);
  }, 120_000);
}
