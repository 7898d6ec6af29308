import { describe, expect, it } from '@jest/globals';
import { Harness } from '@sayso/client/agent';
import { createTestKit } from '@sayso/client/testing';

const READ = 'documents:read';
const groups = { claim: 'groups', prefix: 'idp/' };
const now = () => Math.floor(Date.now() / 1000);
const tokenWith = (claims) =>
  `e30.${Buffer.from(JSON.stringify({ iat: now() - 5, exp: now() + 300, ...claims })).toString('base64url')}.x`;

async function setUp(options = {}) {
  const { sayso } = await createTestKit({
    policy: { roles: { reader: { verbs: [READ] } } },
    events: [
      { type: 'role.granted', data: { group: 'idp/finance', role: 'reader', resource: 'ledger' } },
      { type: 'role.granted', data: { principal: 'ann', role: 'reader', resource: 'audit' } },
      { type: 'access.blocked', data: { group: 'idp/finance', resource: 'audit' } },
    ],
  });
  const harness = new Harness({ sayso, actor: 'assistant', ...options });
  const read = harness.tool({
    requires: (resource: string) => ({ verb: READ, resource }),
    execute: () => 'read',
  });
  const reach = (caller) =>
    Promise.all(['ledger', 'audit'].map((id) => read(id, caller).catch(({ reason }) => reason)));
  return { sayso, harness, reach };
}

const [IN_FINANCE, OUTSIDE] = [
  ['read', 'blocked'],
  ['originator_not_entitled', 'read'],
];

describe("a token's groups in the harness", () => {
  it('count for their grants and blocks, until the member is removed', async () => {
    const { sayso, harness, reach } = await setUp({ groups });
    const run = harness.run({ principal: 'ann', accessToken: tokenWith({ groups: ['finance'] }) });
    expect(await reach(run.subAgent({ actor: 'helper' }))).toEqual(IN_FINANCE);
    await sayso.send({ type: 'member.removed', data: { principal: 'ann', group: 'idp/finance' } });
    expect(await reach(run)).toEqual(['originator_not_entitled', 'blocked']);
  });

  it("come with a guard's caller, with or without a run", async () => {
    const facts = [{ type: 'member.added', data: { principal: 'ann', group: 'idp/finance' } }] as const;
    const { harness, reach } = await setUp();
    expect(await reach(harness.run({ principal: 'ann', facts }))).toEqual(IN_FINANCE);
    expect(await (await setUp({ actor: undefined })).reach({ principal: 'ann', facts })).toEqual(IN_FINANCE);
  });

  it('are those of the renewed token, from the first call', async () => {
    const { harness, reach } = await setUp({ groups });
    const accessToken = tokenWith({ groups: ['finance'], exp: now() - 1 });
    const refresh = async () => ({ accessToken: tokenWith({}) });
    expect(await reach(harness.run({ principal: 'ann', accessToken, refresh }))).toEqual(OUTSIDE);
  });

  it('go with a job, which then needs an end', async () => {
    const { harness, reach } = await setUp({ groups });
    const user = { principal: 'ann', accessToken: tokenWith({ groups: ['finance'] }) };
    expect(() => harness.run(user).save()).toThrow('deadline: is needed');
    const saved = JSON.stringify(harness.run(user, { deadline: new Date(Date.now() + 60_000) }).save());
    expect(await reach(harness.resume(JSON.parse(saved)))).toEqual(IN_FINANCE);
  });

  it.each(['opaque', tokenWith({ hasgroups: true })])(
    'allow nothing if they cannot be read',
    async (accessToken) => {
      const { harness } = await setUp({ groups });
      const tool = harness.tool({
        requires: () => ({ verb: READ, resource: 'audit' }),
        execute: () => 'read',
      });
      await expect(harness.run({ principal: 'ann', accessToken }).call(tool, {})).rejects.toThrow(
        'accessToken: ',
      );
    },
  );
});
