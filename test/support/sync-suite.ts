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
      ...[grant('fresh'), grant('lapsed'), grant('ended'), revoke('dropped')].map((event) => [
        event,
        'applied',
      ]),
      [grant('same'), 'unchanged'],
      ...[grant('theirs'), revoke('theirs'), place('placed', null)].map((event) => [event, 'foreign']),
      ...[grant('fired'), grant('left'), revoke('hired'), place('moved', 'old')].map((event) => [
        event,
        'superseded',
      ]),
    ];
    const request = { source: 'hr', asOf: ago(30), events: cases.map(([event]) => event) };
    const results = cases.map(([, outcome]) => ({ outcome }));

    const before = await heldBy('hr');
    expect((await api.ok('POST /v1/sync', { ...request, dryRun: true })).results).toEqual(results);
    expect(await heldBy('hr')).toEqual(before);

    expect((await api.ok('POST /v1/sync', request)).results).toEqual(results);
    const grants = ['ended', 'fresh', 'hired', 'lapsed', 'same'].map((id) => grant(id));
    expect(await heldBy('hr')).toEqual([...grants, place('moved', 'new')]);
    expect(await heldBy('other')).toEqual([grant('theirs'), place('placed', 'old')]);
  });
}
