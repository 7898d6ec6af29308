import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { Sayso } from '#client';
import { eventually } from '../support/api.js';
import { createFeed, feedRefusal, scratchFolder } from '../support/feed.js';
import { grant, read, revoke } from '../support/grants.js';

const lettersOf = async (node) => (await node.ok('GET /v1/dead-letters?limit=100')).items;

async function mapper(source) {
  const file = join(await scratchFolder(), 'mapper.mjs');
  await writeFile(file, `export default ${source};`);
  return { SAYSO_KAFKA_MAPPER: file };
}

/** Reads a record such as `revoked u`. */
const WORDS = `({ value }) => {
  const [what, principal] = value.toString().split(' ');
  return [{ type: 'role.' + what, data: { principal, role: 'viewer', resource: 'ws' } }];
}`;

describe('a refused record', () => {
  it('is kept whole, shown everywhere, and holds up no record behind it', async () => {
    const feed = await createFeed();
    const node = await feed.start({ SAYSO_KAFKA_ON_REFUSED: 'continue' });
    await node.send(grant('u'));
    const bytes = Buffer.from([0xff, 0x00, 0xfe]);
    await feed.publish(
      { key: bytes, value: bytes, headers: { trace: bytes, 'odd\0name': 'x' } },
      { value: '{"type": "role.revoked", ' },
      { value: '\0' },
      { type: 'role.granted', data: { ...grant('v').data, expiresAT: '2020-01-01T00:00:00Z' } },
      { ...grant('v'), time: '2999-01-01T00:00:00Z' },
      { value: JSON.stringify([grant('v'), { type: 'role.promoted', data: {} }]) },
      { value: JSON.stringify(grant('v')), timestamp: `${Date.now() + 600_000}` },
      { value: '['.repeat(200_000) + ']'.repeat(200_000) },
      revoke('u'),
    );

    expect([await node.allows('u'), await node.allows('v')]).toEqual([false, false]);
    const letters = await lettersOf(node);
    expect(letters.map(({ reason }) => reason)).toEqual(
      [
        /UTF-8/,
        /JSON/,
        /JSON/,
        /expiresAT/,
        /60 s ahead/,
        /\[1\].*role\.promoted/,
        /timestamp/,
        /object/,
      ].map((reason) => expect.stringMatching(reason)),
    );
    const kept = bytes.toString('base64');
    expect(letters[0]).toMatchObject({
      topic: feed.topic,
      offset: 0,
      key: kept,
      value: kept,
      headers: { trace: kept },
    });
    expect((await node.feed()).openDeadLetters).toBe(8);
    expect(await node.metric('sayso_dead_letters_open')).toBe(8);
    await eventually(() =>
      expect(node.logged('dead letter').map(({ id }) => id)).toEqual(letters.map(({ id }) => id)),
    );
  });

  it('is listed page by page', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await feed.publish(...Array.from({ length: 5 }, () => ({ value: 'poison' })));
    await node.ask('u');
    const first = await node.ok('GET /v1/dead-letters?limit=3');
    const second = await node.ok(`GET /v1/dead-letters?limit=3&cursor=${first.cursor}`);
    expect([...first.items, ...second.items].map(({ offset }) => offset)).toEqual([0, 1, 2, 3, 4]);
    expect(second.cursor).toBeUndefined();
  });

  it('holds the agents of the principal that it names, and no others, until it is closed', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await node.send(grant('u'), grant('v'));
    const malformed = { type: 'role.revoked', data: { principal: 'u', role: 'viewer' } };
    await feed.publish(malformed, malformed);
    const delegation = { actor: 'assistant', scopes: ['documents:read'] };
    const held = feedRefusal(/may take access from "u"/);

    expect(await node.ask('u', { delegation, waitForFeed: undefined })).toMatchObject(held);
    expect(await node.ask('v', { delegation: { ...delegation, priorActors: ['u'] } })).toMatchObject(held);
    expect(await node.allows('u', { waitForFeed: false })).toBe(true);
    expect((await node.feed()).held).toEqual(['u']);
    const listing = { verb: 'documents:read', resource: 'ws', delegation };
    expect((await node.request('POST /v1/list/principals', listing)).status).toBe(503);
    // The client sends these two in one request.
    const sayso = new Sayso({ url: node.url, key: node.adminKey });
    const both = ['u', 'v'].map((principal) => sayso.check({ ...read(principal), delegation }));
    expect(await Promise.allSettled(both)).toMatchObject([
      { reason: { code: 'feed_unavailable' } },
      { value: { allowed: true } },
    ]);

    const [first, second] = await lettersOf(node);
    await node.ok(`DELETE /v1/dead-letters/${first.id}`);
    expect(await node.ask('u')).toMatchObject(held);
    await node.ok(`DELETE /v1/dead-letters/${second.id}`);
    expect(await node.allows('u')).toBe(true);
    expect((await node.request(`DELETE /v1/dead-letters/${second.id}`)).status).toBe(404);
  });

  it('holds whomever it may take access from', async () => {
    const feed = await createFeed();
    const node = await feed.start();
    await node.send(
      grant('u'),
      { type: 'access.blocked', data: { group: 'outsiders', resource: 'ws' } },
      { type: 'member.added', data: { group: 'outsiders', subgroup: 'temps' } },
      { type: 'role.defined', data: { role: 'reader', verbs: ['documents:read'] } },
    );
    const event = (type, data) => ({ type, data });
    const cases = [
      [event('role.granted', { principal: 'u' }), []],
      [event('principal.reinstated', {}), []],
      [event('role.defined', { role: 'novel' }), []],
      [event('role.granted', { ...grant('v').data, expiresAt: 'Friday' }), []],
      [event('member.added', { principal: 'u', group: 'staff', note: 1 }), []],
      [event('com.example.invoice.paid', { principal: 'u' }), []],
      [event('file.deleted', { path: '/tmp/a' }), []],
      [event('workspace.renamed', { workspace: 'ws' }), []],
      [{ value: Buffer.of(255), headers: { ce_type: 'com.example.photo' } }, []],
      [event('role.granted', { ...grant('u').data, expiresAt: 'Friday' }), ['u']],
      [event('member.added', { principal: 'u', group: 'temps', note: 1 }), ['u']],
      [event('member.removed', { principal: 'u' }), ['u']],
      [event('com.example.role.revoked', revoke('u').data), ['u']],
      [{ value: JSON.stringify({ type: 'role.revoke', ...revoke('u').data }) }, 'anyone'],
      [{ value: Buffer.of(255), headers: { ce_type: 'role.revoke' } }, 'anyone'],
      [event('ROLE_REVOKED', revoke('u').data), ['u']],
      [event('principal.disabled', { principal: 'u' }), ['u']],
      [event('principal.upserted', { principal: 'u' }), ['u']],
      [{ value: JSON.stringify([revoke('v'), event('role.granted', {})]) }, ['v']],
      [event('role.revoked', { group: 'staff', role: 'viewer' }), 'anyone'],
      [event('role.revoked', { ...revoke('u').data, group: 'staff' }), 'anyone'],
      [event('principal.suspended', { principal: 42 }), 'anyone'],
      [event('resource.deleted', { principal: 'u' }), 'anyone'],
      [event('resource.upserted', { resource: 'ws', inherit: false }), 'anyone'],
      [event('role.defined', { role: 'reader' }), 'anyone'],
      [{ value: 'revoked u' }, 'anyone'],
      [{ user: 'u', action: 'REMOVED' }, 'anyone'],
    ];
    await feed.publish(...cases.map(([record]) => record));
    expect(await node.ask('w')).toMatchObject(feedRefusal(/from anyone/));
    expect((await lettersOf(node)).map(({ holds }) => holds)).toEqual(cases.map(([, holds]) => holds));
    expect((await node.feed()).current).toBe(false);
  });

  it('can be retried once a mapper reads it, and then undoes nothing that came later', async () => {
    const feed = await createFeed();
    const before = await feed.start();
    await before.send(grant('u'));
    await feed.publish({ value: 'revoked u' }, { value: 'granted v' });
    expect(await before.ask('u')).toMatchObject(feedRefusal(/refused record/));
    await before.send(revoke('v'));
    const retries = (await lettersOf(before)).map(({ id }) => `POST /v1/dead-letters/${id}/retry`);
    expect((await before.request(retries[0])).body).toMatchObject({ status: 400, code: 'invalid_event' });

    const after = await feed.start(await mapper(WORDS));
    expect((await after.ok(retries[0])).results).toEqual([{ outcome: 'applied' }]);
    expect((await after.ok(retries[1])).results).toEqual([{ outcome: 'superseded' }]);
    expect([await before.allows('u'), await before.allows('v')]).toEqual([false, false]);
    expect(await lettersOf(before)).toEqual([]);
  });
});

describe('a mapper', () => {
  it('gets raw bytes, may be asynchronous, and is waited for', async () => {
    const feed = await createFeed();
    const node = await feed.start(
      await mapper(`async ({ topic, key, value, headers, timestamp }) => {
        await new Promise((resolve) => setTimeout(resolve, 300));
        const principal = [topic, key[0], value[0], headers.h[0], timestamp].join(' ');
        return [{ type: 'role.granted', data: { principal, role: 'viewer', resource: 'ws' } }];
      }`),
    );
    const timestamp = `${Date.now()}`;
    await feed.publish({
      key: Buffer.of(253),
      value: Buffer.of(254),
      headers: { h: Buffer.of(255) },
      timestamp,
    });
    expect(await node.allows(`${feed.topic} 253 254 255 ${timestamp}`)).toBe(true);
  });

  it('ignores a record by an empty result, and by nothing else', async () => {
    const feed = await createFeed();
    const node = await feed.start(
      await mapper(`({ value }) => ({
        empty: () => [],
        throws: () => { throw new TypeError('no such field') },
        odd: () => { throw Object.create(null) },
        forgets: () => {},
        invalid: () => [{ type: 'role.revoked', data: {} }],
      })[value]()`),
    );
    await feed.publish(...['empty', 'throws', 'odd', 'forgets', 'invalid'].map((value) => ({ value })));
    await eventually(async () => expect(await lettersOf(node)).toHaveLength(4));
    expect(await lettersOf(node)).toMatchObject([
      { offset: 1, reason: 'the mapper failed: no such field' },
      { offset: 2 },
      { offset: 3, reason: expect.stringContaining('must return an array') },
      { offset: 4, reason: expect.stringContaining('data.') },
    ]);
  });

  it('may ask for a retry, and is waited for until it succeeds', async () => {
    const feed = await createFeed();
    const recovered = join(await scratchFolder(), 'recovered');
    const node = await feed.start({
      SAYSO_FEED_DEADLINE: '500ms',
      ...(await mapper(`async (record) => {
        const { existsSync } = await import('node:fs');
        if (record.offset === 1 && !existsSync(${JSON.stringify(recovered)}))
          throw Object.assign(new Error('the registry is down'), { retry: true });
        return (${WORDS})(record);
      }`)),
    });
    await feed.publish({ value: 'granted u' }, { value: 'revoked u' });
    await eventually(async () => expect((await node.feed()).consumer.problem).toMatch(/registry is down/));
    expect(await node.ask('u')).toMatchObject(feedRefusal(/applied up to offset 1 of 2/));

    await writeFile(recovered, '');
    await eventually(async () => expect(await node.allows('u')).toBe(false));
    expect(await lettersOf(node)).toEqual([]);
  });

  it('stops the node from starting if it cannot be loaded', async () => {
    const feed = await createFeed();
    await expect(feed.start(await mapper('42'))).rejects.toThrow(/SAYSO_KAFKA_MAPPER.*not a function/);
  });
});
