import { describe, expect, it } from '@jest/globals';
import { applyEvent, compilePolicy, parseEvents, prepareFor } from '#core';
import type { Store } from '#engine';

const policy = compilePolicy({ roles: { viewer: { verbs: ['read'] } } });
const event = (type, data) => ({ type, data });
const grant = (principal, role = 'viewer', resource = 'ws_finance') =>
  event('role.granted', { principal, role, resource });
const revoke = (...ids: Parameters<typeof grant>) => ({ ...grant(...ids), type: 'role.revoked' });

/** Which names have been seen is the store's to say, by its indexes. */
export function describeNamesContract(open: () => Promise<Store>) {
  async function populated() {
    const store = await open();
    const send = async (...bodies) => {
      const now = Date.now() * 1000;
      const events = parseEvents(bodies, now);
      const { result } = await store.write(async ({ draft }) => {
        await prepareFor(draft, events, now);
        const results = [];
        for (const each of events)
          results.push(await applyEvent(draft, each, { via: 'request', now }, policy));
        return results;
      });
      return result.map(({ warnings, misspelt }) => [warnings.join('; '), misspelt]);
    };
    await send(
      ...Array.from({ length: 300 }, (_, n) => grant(`account-${n}-${n}-${n}`)),
      ...['u_read', '1042'].map((id) => grant(id)),
      event('role.defined', { role: 'recruiter', verbs: [] }),
      event('member.added', { group: 'payroll', principal: 'u_read' }),
      event('resource.upserted', { resource: 'doc', type: 'file', parent: 'org_acme' }),
    );
    return send;
  }

  describe('a removal of what was never seen', () => {
    it('is told the near match, each time', async () => {
      const send = await populated();
      for (const [slip, field, meant] of [
        [revoke('U_read'), 'principal', 'u_read'],
        [revoke('u_raed '), 'principal', 'u_read'],
        [revoke('u_read', 'veiwer'), 'role', 'viewer'],
        [event('role.deleted', { role: 'recruter' }), 'role', 'recruiter'],
        [event('principal.suspended', { principal: '1042.0' }), 'principal', '1042'],
        [event('group.deleted', { group: 'payrol' }), 'group', 'payroll'],
        [event('workspace.migrated', { workspace: 'ws_finanse', to: 'doc' }), 'workspace', 'ws_finance'],
        [event('access.revoked', { principal: 'u_read', resource: 'org_acne' }), 'resource', 'org_acme'],
      ]) {
        const warned = [
          expect.stringMatching(`^data.${field}: Sayso has never seen .*; did you mean "${meant}"`),
          true,
        ];
        expect([...(await send(slip)), ...(await send(slip))]).toEqual([warned, warned]);
      }
    });

    it("is likely a slip without one only if it is a role's", async () => {
      const send = await populated();
      expect(
        await send(event('principal.suspended', { principal: 'assistant' }), revoke('u_read', 'boss')),
      ).toEqual([
        ['data.principal: Sayso has never seen "assistant"', false],
        ['data.role: Sayso has never seen "boss"', true],
      ]);
    });

    it('is none of these: a repeat, a run, what the same write has named, or a line of an export', async () => {
      const send = await populated();
      await send(revoke('1042'));
      const results = await send(
        revoke('1042'),
        event('principal.deleted', { principal: '1042' }),
        event('run.stopped', { run: 'run_1' }),
        grant('u_reed'),
        event('principal.suspended', { principal: 'u_reed' }),
        { ...revoke('u_real'), time: '2020-01-01T00:00:00Z', restored: true },
      );
      expect(results).toEqual(results.map(() => ['', false]));
    });
  });
}
