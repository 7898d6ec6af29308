import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, it } from '@jest/globals';
import { Sayso } from '#client';
import { apiOf, eventually, POLICY } from './api.js';
import { grpcOf } from './grpc.js';

const [READ, WRITE, INVITE, REMOVE] = [
  'documents:read',
  'documents:write',
  'members:invite',
  'members:remove',
];
const [YES, NO] = ['granted', 'approval_required'];

export const BUDGETED = {
  ...POLICY,
  budgets: [
    { verbs: [REMOVE, INVITE], max: 5, per: '10m' },
    { verbs: [WRITE], max: 1, per: '2s' },
  ],
};

/** A new admin of `ws`, whose agent's checks go to the nodes in turn. */
export async function newAdmin(nodes) {
  const principal = randomUUID();
  const clients = nodes.map(({ url, adminKey }) => new Sayso({ url, key: adminKey, timeoutMs: 30_000 }));
  await clients[0].send({ type: 'role.granted', data: { principal, role: 'admin', resource: 'ws' } });
  let turn = 0;
  const checkOf = ({
    verb = REMOVE,
    resource = 'ws',
    ...more
  }: Record<string, string | string[] | boolean> = {}) => ({
    ...{ principal, verb, resource, parent: String(resource).startsWith('doc') ? 'ws' : undefined },
    delegation: { actor: 'assistant', scopes: [READ, WRITE, INVITE, REMOVE], ...more },
  });
  // Not through the client, which would make one batch of them.
  const look = async (more?) =>
    (await apiOf(nodes[turn++ % nodes.length]).ok('POST /v1/check', checkOf(more))).reason;
  const use = (more?) => look({ spend: randomUUID(), ...more });
  return {
    ...{ principal, checkOf, look, use, sayso: clients.at(-1) },
    approve: (count, verb = REMOVE) => clients[0].approve({ principal, actor: 'assistant', verb, count }),
    /** How many of so many concurrent uses are allowed, each in a run of its own. */
    async race(uses, more?) {
      const reasons = await Promise.all(
        Array.from({ length: uses }, () => use({ run: randomUUID(), ...more })),
      );
      expect(reasons.filter((reason) => ![YES, NO].includes(reason))).toEqual([]);
      return reasons.filter((reason) => reason === YES).length;
    },
  };
}

/** `nodesOf` gives two nodes on one store. */
export function testBudgets(nodesOf) {
  const admin = () => newAdmin(nodesOf());
  const reasonsOf = ({ results }) => results.map(({ reason }) => reason);
  beforeAll(() => apiOf(nodesOf()[0]).applyPolicy(BUDGETED));

  it('gives five of forty concurrent removals, and three more after an approval of three', async () => {
    const { race, approve } = await admin();
    expect(await race(40)).toBe(5);
    expect(await approve(3)).toMatchObject({ remaining: 3 });
    expect(await race(40)).toBe(3);
  });

  it('counts each principal, agent and verb apart, and no person who acts directly', async () => {
    const [{ race, sayso, principal }, other] = [await admin(), await admin()];
    await race(5);
    expect([
      await race(6, { actor: 'planner' }),
      await race(6, { verb: INVITE }),
      await other.race(6),
    ]).toEqual([5, 5, 5]);
    expect([await race(6, { verb: READ }), await sayso.has(principal, REMOVE, 'ws')]).toEqual([6, true]);
  });

  it('spends nothing on a look or a denial, and gives any other reason first', async () => {
    const { look, use, race } = await admin();
    expect([await race(8, { spend: undefined }), await use({ resource: 'elsewhere' })]).toEqual([
      8,
      'originator_not_entitled',
    ]);
    expect(await race(6)).toBe(5);
    expect([await look(), await look({ counted: true }), await use({ resource: 'elsewhere' })]).toEqual([
      NO,
      YES,
      'originator_not_entitled',
    ]);
  });

  it('takes one unit for a key and a resource, and still checks a repeat in full', async () => {
    const { use, race, sayso, principal } = await admin();
    expect([
      await race(10, { spend: 'key' }),
      await use({ spend: 'key', resource: 'doc' }),
      await race(5),
    ]).toEqual([10, YES, 3]);
    expect([await use({ spend: 'key' }), await use({ spend: 'key', resource: 'doc2' })]).toEqual([YES, NO]);
    await sayso.send({ type: 'role.revoked', data: { principal, role: 'admin', resource: 'ws' } });
    expect(await use({ spend: 'key' })).toBe('originator_not_entitled');
  });

  it('hands a reserved unit to one later check, whatever its resource', async () => {
    const { use, race } = await admin();
    await race(3);
    expect(await race(3, { reserveAs: 'call' })).toBe(2);
    expect([
      await race(2, { reservation: 'other' }),
      await race(6, { reservation: 'call', resource: 'doc' }),
    ]).toEqual([0, 2]);
    expect(await use({ reserveAs: 'call' })).toBe(NO);
  });

  it('counts for the agent of the chain that it is told to', async () => {
    const { race, look } = await admin();
    await race(4);
    const helper = { actor: 'helper', budgetOf: 'assistant' };
    expect(await race(3, { ...helper, priorActors: ['assistant'] })).toBe(1);
    await expect(look(helper)).rejects.toThrow('budgetOf: must be the actor or one of priorActors');
  });

  it('spends for each AuthZEN evaluation that is answered', async () => {
    const { principal, race } = await admin();
    const request = {
      ...{ subject: { type: 'user', id: principal }, resource: { type: 'workspace', id: 'ws' } },
      ...{ action: { name: REMOVE }, context: { agent: 'assistant' } },
    };
    const ask = (path, more = {}) =>
      apiOf(nodesOf()[0]).ok(
        `POST /access/v1/${path}`,
        { ...request, ...more },
        { 'content-type': 'application/json' },
      );
    const batch = async (evaluations_semantic, evaluations) =>
      (await ask('evaluations', { evaluations, options: { evaluations_semantic } })).evaluations.map(
        ({ decision }) => decision,
      );
    expect(await ask('evaluation')).toMatchObject({ decision: true });
    expect(await batch('permit_on_first_permit', [{}, {}, {}])).toEqual([true]);
    expect(await batch('deny_on_first_deny', [{}, {}, {}, {}, { action: { name: INVITE } }])).toEqual([
      true,
      true,
      true,
      false,
    ]);
    expect(await race(6, { verb: INVITE })).toBe(5);
  });

  it('frees a unit, and drops an unused approval or reservation, after one window', async () => {
    const [{ race, approve, look }, verb] = [await admin(), WRITE];
    expect(await race(1, { verb })).toBe(1);
    await approve(50, verb);
    await race(3, { verb, reserveAs: 'early' });
    await sleep(2100);
    expect(await look({ verb })).toBe(YES);
    expect((await approve(1, verb)).remaining).toBe(2);
    expect(await race(5, { verb, reservation: 'early' })).toBe(2);
  });

  it('spends a batch in order, or all of it or nothing if told to', async () => {
    const { sayso, checkOf, principal } = await admin();
    const uses = (count) => Array.from({ length: count }, () => checkOf({ spend: randomUUID() }));
    const whole = (checks) => sayso.checkBatch(checks, { allOrNothing: true });
    expect(reasonsOf(await whole(uses(6)))).toEqual(Array(6).fill(NO));
    expect((await sayso.listAwaitingApproval()).items).toContainEqual(
      expect.objectContaining({ principal, wanted: 6 }),
    );
    await whole([...uses(2), checkOf({ resource: 'elsewhere' })]);
    expect(reasonsOf(await whole(uses(2)))).toEqual([YES, YES]);
    expect(reasonsOf(await sayso.checkBatch([...uses(4), checkOf({ verb: READ })]))).toEqual([
      YES,
      YES,
      YES,
      NO,
      YES,
    ]);
  });

  it('lets batches that name two budgets in opposite orders pass each other', async () => {
    const { checkOf } = await admin();
    const answers = await Promise.all(
      Array.from({ length: 16 }, (_, index) => {
        const checks = [REMOVE, INVITE].map((verb) => checkOf({ verb, spend: randomUUID() }));
        const batch = { checks: index % 2 ? checks : checks.reverse(), allOrNothing: true };
        return apiOf(nodesOf()[index % 2]).ok('POST /v1/check/batch', batch);
      }),
    );
    expect(answers.filter((answer) => !reasonsOf(answer).includes(NO))).toHaveLength(5);
  });

  it('shows a used-up budget in every other read, and in the audit log', async () => {
    const { sayso, race, checkOf, principal } = await admin();
    await race(6);
    const { delegation, verb, resource } = checkOf();
    expect((await sayso.checkDelegation({ principal, verb, delegation })).reason).toBe(NO);
    expect(await sayso.explain(checkOf())).toMatchObject({
      reason: NO,
      cause: { message: expect.stringContaining('5 per 10m') },
      grant: { role: 'admin' },
    });
    expect((await sayso.listVerbs({ principal, resource, delegation })).items).toEqual([READ, WRITE, INVITE]);
    const principalsWith = async (verb) => (await sayso.listPrincipals({ verb, resource, delegation })).items;
    expect(await principalsWith(INVITE)).toContain(principal);
    expect(await principalsWith(REMOVE)).not.toContain(principal);
    await expect(sayso.listResources({ principal, verb, delegation })).rejects.toMatchObject({
      status: 403,
      code: NO,
    });
    const { evaluations } = await apiOf(nodesOf()[0]).ok(
      'POST /access/v1/evaluations',
      {
        ...{ subject: { type: 'user', id: principal }, resource: { type: 'workspace', id: resource } },
        ...{ context: { agent: 'assistant' }, options: { evaluations_semantic: 'permit_on_first_permit' } },
        evaluations: [REMOVE, INVITE, READ].map((name) => ({ action: { name } })),
      },
      { 'content-type': 'application/json' },
    );
    expect(evaluations.map(({ decision }) => decision)).toEqual([false, true]);
    await eventually(async () => {
      expect((await sayso.audit({ principal, allowed: false })).items.map(({ reason }) => reason)).toEqual([
        NO,
        NO,
        NO,
        NO,
      ]);
    });
  });

  it('lists a budget from its first refusal until it is approved, also over gRPC', async () => {
    const { sayso, race, look, principal } = await admin();
    const grpc = grpcOf(nodesOf()[0]);
    const mine = ({ items }) => items.filter((item) => item.principal === principal);
    await race(5);
    expect(mine(await sayso.listAwaitingApproval())).toEqual([]);
    await look({ run: 'tidy' });
    const account = { principal, actor: 'assistant', verb: REMOVE };
    const awaiting = [{ ...account, max: 5, per: '10m', resource: 'ws', run: 'tidy' }];
    expect(mine(await sayso.listAwaitingApproval())).toMatchObject(awaiting);
    expect(mine(await grpc.call('ListAwaitingApproval', {}))).toMatchObject(awaiting);
    expect(await grpc.call('Approve', { ...account, count: 1 })).toMatchObject({ remaining: 1 });
    grpc.close();
    await race(1);
    expect(mine(await sayso.listAwaitingApproval())).toEqual([]);
  });

  it("refuses an approval by an agent's key, of a verb without a budget, or of too many", async () => {
    const { approve, principal, look } = await admin();
    const api = apiOf(nodesOf()[0]);
    const { key } = await api.ok('POST /v1/keys', { name: 'agent', scopes: ['check', 'write'] });
    const approval = { principal, actor: 'assistant', verb: REMOVE, count: 1 };
    expect((await apiOf(nodesOf()[0], key).request('POST /v1/approvals', approval)).status).toBe(403);
    await expect(approve(1, READ)).rejects.toThrow('"documents:read" has no budget');
    await expect(approve(0)).rejects.toThrow('count: must be a whole number');
    await approve(100_000);
    await expect(approve(1)).rejects.toMatchObject({ code: 'too_large' });
    await expect(look({ spend: 'key', counted: true })).rejects.toThrow('counted: cannot go with spend');
  });
}
