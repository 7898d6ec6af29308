import { expect, it } from '@jest/globals';
import { pagesOf } from '#client';

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
const grant = (principal, more = {}) => ({
  type: 'role.granted',
  data: { principal, role: 'viewer', resource: 'ws', ...more },
});
const revoke = (principal) => ({ ...grant(principal), type: 'role.revoked' });
const place = (resource, parent) => ({
  type: 'resource.upserted',
  data: { resource, type: 'folder', parent },
});

/** The routes behind `sayso sync`. `apiOfNode` gives the API of a node that has the usual policy. */
export function testSyncRoutes(apiOfNode) {
  const from = (source, seconds, ...events) =>
    apiOfNode().send(...events.map((event) => ({ ...event, source, time: ago(seconds) })));
  async function heldBy(source) {
    const items = [];
    for await (const page of pagesOf((cursor) => apiOfNode().ok('POST /v1/list/facts', { source, cursor })))
      items.push(...page.items.map(({ type, data }) => ({ type, data })));
    return items;
  }

  it("lists a source's facts in force, and no others", async () => {
    const held = [
      grant('kept'),
      { type: 'principal.suspended', data: { principal: 'off', hold: 'one' } },
      place('a', 'b'),
    ];
    const lapsed = ['revoked', 'deleted', 'taken'].map((id) => grant(id));
    await from('one', 60, ...held, ...lapsed, grant('expired', { expiresAt: ago(1) }), place('c', 'd'));
    await from('two', 50, revoke('revoked'), grant('taken'), {
      type: 'principal.deleted',
      data: { principal: 'deleted' },
    });
    await from('two', 50, { type: 'resource.deleted', data: { resource: 'd' } });
    expect(await heldBy('one')).toEqual(held);
  });

  it('lists them across pages, each once', async () => {
    const grants = Array.from({ length: 4500 }, (_, index) => grant(`many${1000 + index}`));
    await from('many', 60, ...grants);
    expect(await heldBy('many')).toEqual(grants);
  });

  it("applies a listing's events, except over what is newer or another source's", async () => {
    const api = apiOfNode();
    await from('hr', 60, grant('same'), grant('dropped'), grant('ended'), place('moved', 'old'));
    await from('other', 60, grant('theirs'), revoke('lapsed'), place('placed', 'old'));
    await from('other', 50, { type: 'principal.deleted', data: { principal: 'ended' } });
    await from('other', 10, revoke('fired'), { type: 'principal.deleted', data: { principal: 'left' } });
    await from('hr', 10, grant('hired'), {
      type: 'workspace.migrated',
      data: { workspace: 'moved', to: 'new' },
    });
    const cases = [
      ...[grant('fresh'), revoke('dropped')].map((event) => [event, 'applied']),
      ...[grant('lapsed'), grant('ended'), grant('left')].map((event) => [event, 'superseded', true]),
      [grant('same'), 'unchanged'],
      ...[grant('theirs'), revoke('theirs'), place('placed', null)].map((event) => [event, 'foreign']),
      ...[grant('fired'), revoke('hired'), place('moved', 'old')].map((event) => [event, 'superseded']),
    ];
    const request = { source: 'hr', asOf: ago(30), events: cases.map(([event]) => event) };
    const results = cases.map(([, outcome, withheld]) => ({ outcome, withheld }));

    const before = await heldBy('hr');
    expect((await api.ok('POST /v1/sync', { ...request, dryRun: true })).results).toEqual(results);
    expect(await heldBy('hr')).toEqual(before);

    expect((await api.ok('POST /v1/sync', request)).results).toEqual(results);
    const grants = ['fresh', 'hired', 'same'].map((id) => grant(id));
    expect(await heldBy('hr')).toEqual([...grants, place('moved', 'new')]);
    expect(await heldBy('other')).toEqual([grant('theirs'), place('placed', 'old')]);
  });

  /** Each call is a whole listing, which differs from the store by these events. */
  function listingsOf(source, seconds = 100) {
    const post = (body) => apiOfNode().ok('POST /v1/sync', { source, asOf: ago(seconds), ...body });
    const compare = async () => (await apiOfNode().ok('POST /v1/list/facts', { source })).revision;
    async function list(...events) {
      seconds--;
      return (await post({ events, completes: await compare() })).results;
    }
    return { list, post, compare };
  }
  const mayRead = async (principal, resource = 'ws') =>
    (await apiOfNode().check(principal, 'documents:read', resource)).allowed;

  it.each([
    ['revoked', revoke],
    ['deleted', (principal) => ({ type: 'principal.deleted', data: { principal } })],
    ['cut short', (principal) => grant(principal, { expiresAt: ago(98.4) })],
  ])('leaves out what an operator has %s, until a listing has lacked it', async (how, removal) => {
    const name = `one who was ${how}`;
    const { list } = listingsOf(name);
    await list(grant(name));
    await from(undefined, 98.5, removal(name));
    for (let again = 0; again < 3; again++)
      expect(await list(grant(name))).toMatchObject([{ withheld: true }]);
    await list();
    expect(await mayRead(name)).toBe(false);
    await list(grant(name));
    expect(await mayRead(name)).toBe(true);
  });

  it('takes no listing for one that lacked a grant, if the revocation came after it was compared', async () => {
    const { list, post, compare } = listingsOf('race');
    await list(grant('raced'));
    await list();
    const completes = await compare();
    await from(undefined, 98.5, revoke('raced'));
    await post({ events: [], asOf: ago(97.5), completes });
    expect(await list(grant('raced'))).toMatchObject([{ withheld: true }]);
  });

  it('lets a source add what another has only stopped listing', async () => {
    const [first, second] = [listingsOf('first'), listingsOf('second', 90)];
    await first.list(grant('shared'));
    await first.list(revoke('shared'));
    expect(await second.list(grant('shared'))).toEqual([{ outcome: 'applied' }]);
  });

  it('refuses a listing that is older than the last, even if that changed nothing', async () => {
    await listingsOf('stale', 3600).list();
    const older = { source: 'stale', asOf: ago(7200), events: [grant('extra')] };
    expect(await apiOfNode().request('POST /v1/sync', older)).toMatchObject({
      status: 412,
      body: { detail: expect.stringContaining('a newer listing') },
    });
    expect(await mayRead('extra')).toBe(false);
    expect(await apiOfNode().ok('GET /v1/export')).toMatch('"data":{"source":"stale"}');
  });

  it('gives no access by what leaves a listing', async () => {
    const { list } = listingsOf('drive');
    const member = { type: 'member.added', data: { group: 'temps', principal: 'temp' } };
    await apiOfNode().send(
      { type: 'resource.upserted', data: { resource: 'vault', type: 'folder', inherit: false } },
      ...[{ principal: 'barred' }, { group: 'temps' }].map((subject) => ({
        type: 'access.blocked',
        data: { ...subject, resource: 'vault' },
      })),
      ...['barred', 'temp', 'owner'].map((id) => grant(id, { resource: 'secret' })),
      grant('root', { resource: '*' }),
      grant('keeper', { resource: 'vault' }),
    );
    const readers = () =>
      Promise.all(['barred', 'temp', 'root', 'owner', 'keeper'].map((id) => mayRead(id, 'secret')));
    await list(place('secret', 'vault'), member);
    expect(await readers()).toEqual([false, false, false, true, true]);
    await list(place('secret', null), { ...member, type: 'member.removed' });
    expect([await readers(), await heldBy('drive')]).toEqual([[false, false, false, true, false], []]);
    await list(place('secret', 'vault'));
    expect(await readers()).toEqual([false, false, false, true, true]);
  });
}
