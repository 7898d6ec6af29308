import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Transport } from '../../libs/client/src/http/transport.js';
import { apiOf, POLICY } from '../support/api.js';
import { grant, read, revoke } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { TRANSPORTS } from '../support/transports.js';

const containing = (text: string) => expect.stringContaining(text);
const nested = (levels: number) => Array.from({ length: levels - 1 }).reduce((inner) => ({ inner }), {});

describe.each(TRANSPORTS)('over $name', ({ connect, refusal }) => {
  let node;
  let sayso: Transport;

  beforeAll(async () => {
    node = await startNode();
    sayso = connect(node);
    await apiOf(node).applyPolicy();
    await sayso.send(
      { type: 'resource.upserted', data: { resource: 'org', type: 'organization' } },
      { type: 'resource.upserted', data: { resource: 'ws', type: 'workspace', parent: 'org' } },
      grant('u_read'),
      grant('u_admin', 'org', 'admin'),
    );
  });
  afterAll(async () => {
    sayso.close();
    await node.stop();
  });

  const revision = async () => (await sayso.check(read('u_read'))).revision;

  async function expectRefused(call: () => Promise<unknown>, code: string, detail: string) {
    const before = await revision();
    await expect(call()).rejects.toMatchObject(refusal(code, containing(detail)));
    expect(await revision()).toBe(before);
  }

  describe('a check', () => {
    it.each([
      [read('u_read'), true, 'granted'],
      [read('u_admin'), true, 'granted'],
      [read('u_read', 'org'), false, 'originator_not_entitled'],
      [read('U_READ'), false, 'originator_not_entitled'],
      [read('u_read', 'doc'), false, 'originator_not_entitled'],
      [{ ...read('u_read', 'doc'), parent: 'ws' }, true, 'granted'],
      [{ ...read('u_admin'), verb: 'documents:shred' }, false, 'unknown_verb'],
      [{ ...read('u_read'), waitForFeed: true, maxStaleMs: 0 }, true, 'granted'],
      [
        { ...read('u_read'), context: { at: [1, null] }, properties: { action: { soft: true } } },
        true,
        'granted',
      ],
    ])('answers %j', async (check, allowed, reason) => {
      expect(await sayso.check(check)).toEqual({ allowed, reason, revision: expect.stringMatching(/^\d+$/) });
    });

    it('reflects the write before it, and reports its revision', async () => {
      const steps = [
        [grant('u_step'), 'granted'],
        [{ type: 'access.blocked', data: { principal: 'u_step', resource: 'org' } }, 'blocked'],
        [{ type: 'principal.suspended', data: { principal: 'u_step' } }, 'principal_suspended'],
      ] as const;
      for (const [event, reason] of steps) {
        const { revision } = await sayso.send(event);
        expect(await sayso.check(read('u_step'))).toEqual({
          allowed: reason === 'granted',
          reason,
          revision,
        });
      }
    });

    it.each([
      ['a missing field', { verb: undefined }, 'invalid_request', 'verb: is required'],
      ['an empty delegation', { delegation: {} }, 'invalid_request', 'delegation.actor: is required'],
      [
        'a context that nests too deep',
        { context: nested(33) },
        'invalid_request',
        'context: must nest at most 32',
      ],
      [
        'properties that are too long',
        { properties: { resource: { text: 'x'.repeat(17_000) } } },
        'invalid_request',
        'properties.resource: must be at most',
      ],
      ['too many bytes', { context: { text: 'x'.repeat(140_000) } }, 'too_large', '131072 bytes'],
    ])('is refused for %s', (_, fields, code, detail) =>
      expectRefused(() => sayso.check({ ...read('u_read'), ...fields }), code, detail),
    );
  });

  describe('an id', () => {
    it.each([
      ['__proto__', '__proto__'],
      ['constructor', 'constructor'],
      ['a provider prefix', 'auth0|7'],
      ['a path', '/todos/{id}'],
      ['quotes and wildcards', `"'\\%_`],
      ['a byte-order mark', '\ufeffu_mark'],
      ['the replacement character', 'u_\ufffd'],
      ['512 bytes', '🦉'.repeat(128)],
    ])('may be or hold %s', async (_, id) => {
      await sayso.send(
        { type: 'member.added', data: { group: id, principal: id } },
        { type: 'role.granted', data: { group: id, role: 'viewer', resource: id } },
      );
      const { results } = await sayso.batch([read(id, id), read(id), read('u_read', id)]);
      expect(results.map(({ allowed }) => allowed)).toEqual([true, false, false]);
      expect(await sayso.snapshot(id)).toMatchObject({ groups: [id], grants: [{ resource: id, group: id }] });
    });

    it.each([
      ['nothing', ''],
      ['513 bytes', `${'🦉'.repeat(128)}x`],
      ['a NUL', 'u\0'],
      ['a line break', 'u\n'],
      ['a C1 control character', 'u\u0085'],
    ])('may not hold %s', async (_, id) => {
      await expectRefused(() => sayso.check(read(id)), 'invalid_request', 'principal');
      await expectRefused(() => sayso.snapshot(id), 'invalid_request', 'principal');
      await expectRefused(() => sayso.send(grant(id)), 'invalid_event', 'events[0]: data.principal');
    });

    it('with half of a surrogate pair is not taken for one with the replacement character', async () => {
      const refused = {
        status: refusal('invalid_request').status,
        detail: expect.stringMatching(/Unicode|UTF-8/),
      };
      await expect(sayso.check(read('u_\ud800'))).rejects.toMatchObject(refused);
      await expect(sayso.send(grant('u_\ud800'))).rejects.toMatchObject(refused);
    });
  });

  describe('a batch', () => {
    it('answers 1,000 checks in order, at one revision', async () => {
      const checks = Array.from({ length: 1000 }, (_, index) => read(index % 3 ? `u_${index}` : 'u_read'));
      expect(await sayso.batch(checks)).toEqual({
        revision: await revision(),
        results: checks.map((_, index) =>
          index % 3
            ? { allowed: false, reason: 'originator_not_entitled' }
            : { allowed: true, reason: 'granted' },
        ),
      });
    });

    it('may be empty', async () => {
      expect(await sayso.batch([])).toEqual({ revision: await revision(), results: [] });
    });

    it.each([
      ['1,001 checks', Array(1001).fill(read('u_read')), 'too_large', 'checks: a batch holds at most 1000'],
      ['one bad check', [read('u_read'), read('u_read', 'ws\n')], 'invalid_request', 'checks[1]: resource'],
      [
        'one bad delegation',
        [{ ...read('u_read'), delegation: {} }],
        'invalid_request',
        'checks[0]: delegation',
      ],
      ['too many bytes', [read('x'.repeat(4_200_000))], 'too_large', '4194304 bytes'],
    ])('is refused whole for %s', (_, checks, code, detail) =>
      expectRefused(() => sayso.batch(checks), code, detail),
    );
  });

  describe('a snapshot', () => {
    it('lists what a principal holds, directly and through groups', async () => {
      const expiresAt = '2999-01-01T00:00:00.000Z';
      const { revision } = await sayso.send(
        { type: 'member.added', data: { group: 'team', principal: 'u_all' } },
        { type: 'member.added', data: { group: 'staff', subgroup: 'team' } },
        { type: 'role.granted', data: { group: 'staff', role: 'viewer', resource: 'org' } },
        { type: 'role.granted', data: { principal: 'u_all', role: 'editor', resource: 'ws', expiresAt } },
        { type: 'access.blocked', data: { group: 'team', resource: 'vault' } },
        { type: 'principal.suspended', data: { principal: 'u_all' } },
      );
      expect(await sayso.snapshot('u_all')).toEqual({
        revision,
        suspended: true,
        groups: ['staff', 'team'],
        grants: [
          { role: 'viewer', resource: 'org', verbs: ['documents:read'], group: 'staff' },
          { role: 'editor', resource: 'ws', verbs: ['documents:read', 'documents:write'], expiresAt },
        ],
        blocks: [{ resource: 'vault', group: 'team' }],
      });
    });

    it('is empty for a stranger', async () => {
      const nothing = { suspended: false, groups: [], grants: [], blocks: [] };
      expect(await sayso.snapshot('u_stranger')).toEqual({ revision: await revision(), ...nothing });
    });
  });

  describe('events', () => {
    it('each get their outcome', async () => {
      const revocation = { ...revoke('u_late'), source: 'idp', id: '1', time: '2020-01-02T00:00:00Z' };
      const lateGrant = { ...grant('u_late'), time: '2020-01-01T00:00:00Z' };
      const { results } = await sayso.send(revocation, lateGrant, revocation);
      expect(results).toMatchObject([
        { outcome: 'applied' },
        { outcome: 'superseded' },
        { outcome: 'duplicate' },
      ]);
      expect(await sayso.check(read('u_late'))).toMatchObject({ allowed: false });
    });

    it('revoke, with a warning, in spite of an unknown key', async () => {
      const { type, data } = revoke('u_sloppy');
      const { results } = await sayso.send(grant('u_sloppy'), { type, data: { ...data, why: 'left' } });
      expect(results).toEqual([{ outcome: 'applied' }, { outcome: 'applied', warning: containing('"why"') }]);
      expect(await sayso.check(read('u_sloppy'))).toMatchObject({ allowed: false });
    });

    it('tell a null parent from an omitted one', async () => {
      const upsert = (more) => ({
        type: 'resource.upserted',
        data: { resource: 'page', type: 'page', ...more },
      });
      await sayso.send(upsert({ parent: 'ws' }), upsert({}));
      expect(await sayso.check(read('u_read', 'page'))).toMatchObject({ allowed: true });
      await sayso.send(upsert({ parent: null }));
      expect(await sayso.check(read('u_read', 'page'))).toMatchObject({ allowed: false });
    });

    it.each([
      ['an unknown type', { type: 'role.given', data: {} }, 'invalid_event', 'type'],
      ['no data', { type: 'role.granted' }, 'invalid_event', 'data: is required'],
      [
        'a misspelt expiry',
        { type: 'role.granted', data: { ...grant('u').data, expires: 'soon' } },
        'invalid_event',
        'data: unknown key "expires"',
      ],
      ['a time in the future', { ...grant('u'), time: '2999-01-01T00:00:00Z' }, 'invalid_event', 'time'],
      [
        'properties that nest too deep',
        { type: 'principal.upserted', data: { principal: 'u', properties: nested(33) } },
        'invalid_event',
        'data.properties',
      ],
      ['an unknown role', grant('u', 'ws', 'owner'), 'unknown_role', ''],
      ['a cycle', { type: 'workspace.migrated', data: { workspace: 'org', to: 'ws' } }, 'resource_cycle', ''],
      [
        'a change of type',
        { type: 'resource.upserted', data: { resource: 'ws', type: 'x' } },
        'type_conflict',
        '',
      ],
    ])('are all refused if one has %s', async (_, event, code, field) => {
      await expectRefused(() => sayso.send(grant('u_first'), event), code, `events[1]: ${field}`);
      expect(await sayso.check(read('u_first'))).toMatchObject({ allowed: false });
    });

    it('are refused beyond 10,000', () =>
      expectRefused(() => sayso.send(...Array(10_001).fill(grant('u'))), 'too_large', 'at most 10000'));

    it('are refused beyond 16 MiB', async () => {
      const { status } = refusal('too_large');
      await expect(sayso.send(grant('x'.repeat(17_000_000)))).rejects.toMatchObject({ status });
    });
  });

  describe('the policy', () => {
    const restore = () => sayso.putPolicy(JSON.stringify(POLICY));

    it('is read from YAML, and revokes at once', async () => {
      const version = await sayso.putPolicy('roles:\n  viewer: {}\n  __proto__: { verbs: [documents:read] }');
      const { document, ...current } = await sayso.getPolicy();
      expect(JSON.stringify(document)).toBe(
        '{"roles":{"viewer":{},"__proto__":{"verbs":["documents:read"]}}}',
      );
      expect(current).toEqual(version);
      expect(await sayso.check(read('u_read'))).toMatchObject({ allowed: false, revision: version.revision });
      await restore();
      expect(await sayso.check(read('u_read'))).toMatchObject({ allowed: true });
    });

    it('keeps its revision and ETag when it is applied again', async () => {
      expect(await restore()).toEqual(await restore());
    });

    it('is replaced by only one of several writers that name the same ETag', async () => {
      const { etag } = await sayso.getPolicy();
      const documents = ['a', 'b', 'c'].map((role) => ({ roles: { ...POLICY.roles, [role]: {} } }));
      const attempts = await Promise.allSettled(
        documents.map((document) => sayso.putPolicy(JSON.stringify(document), etag)),
      );
      const lost = { reason: refusal('precondition_failed') };
      expect(attempts.filter(({ status }) => status === 'rejected')).toMatchObject([lost, lost]);
      const winner = attempts.findIndex(({ status }) => status === 'fulfilled');
      expect((await sayso.getPolicy()).document).toEqual(documents[winner]);
      await restore();
    });

    it.each([
      ['nothing', '', 'invalid_policy', ''],
      ['broken YAML', 'roles: [', 'invalid_policy', 'not valid YAML'],
      ['endless nesting', '['.repeat(20_000), 'invalid_policy', 'not valid YAML'],
      ['a misspelt key', 'roles: { a: { verb: [x] } }', 'invalid_policy', 'roles.a: unknown key "verb"'],
      ['an undefined role', 'roles: { a: { includes: [b] } }', 'invalid_policy', '"b"'],
      [
        'a bad condition',
        'roles: { a: { verbs: [{ verb: x, when: "tru" }] } }',
        'invalid_policy',
        'line 1: roles.a.verbs[0].when',
      ],
      ['a bad budget', 'roles: {}\nbudgets: [{}]', 'invalid_policy', 'budgets[0]'],
      ['too many bytes', `roles: {} #${'x'.repeat(2_100_000)}`, 'too_large', '2097152 bytes'],
    ])('is refused if it holds %s', (_, document, code, detail) =>
      expectRefused(() => sayso.putPolicy(document), code, detail),
    );
  });
});
