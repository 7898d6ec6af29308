import { describe, expect, it } from '@jest/globals';
import { createTestKit } from '@sayso/client/testing';
import { POLICY } from '../../../test/support/api.js';
import { delegatedHeaders, Harness } from '../src/agent/index.js';
import { Guard } from '../src/guard/index.js';

const [READ, WRITE] = ['documents:read', 'documents:write'];
const url = 'https://workspaces.example';

async function queued() {
  const events = [
    { type: 'role.granted', data: { principal: 'zoë', role: 'editor', resource: 'ws' } } as const,
  ];
  const kit = await createTestKit({ policy: POLICY, events, actor: 'worker' });
  const { sayso, provider } = kit;
  const user = { principal: 'zoë', accessToken: await kit.tokenFor('zoë') };
  const saved = JSON.stringify(
    new Harness({ sayso, actor: 'assistant' }).run(user, { id: 'job', scopes: [READ] }).save(),
  );
  const worker = new Harness({ sayso, actor: 'worker', provider });
  const step = (verb = READ) =>
    worker.resume(JSON.parse(saved)).call(
      worker.tool({
        audience: { name: 'a', url },
        requires: () => ({ verb, resource: 'ws' }),
        execute: () => delegatedHeaders(url).then(admit),
      }),
      {},
    );
  let sent;
  const guardWith = (trustedWorkers) =>
    new Guard({ ...kit.guardOptions, trustedWorkers, authenticate: () => ({ principal: 'key' }) });
  const admit = (headers) => guardWith(['worker']).authenticate({ headers: (sent = headers) });
  return { kit, saved, worker, step, guardWith, sent: () => sent };
}

describe('a saved run', () => {
  it('holds no token, and goes on for its person, within its scopes, as the worker', async () => {
    const { saved, step } = await queued();
    expect(saved).not.toContain('eyJ');
    expect(await step()).toMatchObject({
      principal: 'zoë',
      delegation: { actor: 'worker', priorActors: ['assistant'], run: 'job', scopes: [READ] },
    });
    expect(await step(WRITE)).toMatchObject({ reason: 'scope_missing' });
  });

  it.each([
    ['session_revoked', 'sessions.revoked', { principal: 'zoë' }],
    ['run_stopped', 'run.stopped', { run: 'job' }],
    ['actor_suspended', 'principal.suspended', { principal: 'assistant' }],
  ])('ends with %s, in the harness and in the guard', async (reason, type, data) => {
    const { kit, step, guardWith, sent } = await queued();
    await step();
    await kit.sayso.send({ type, data } as never);
    expect(await step()).toMatchObject({ reason });
    const guard = guardWith(['worker']);
    await expect(
      guard.require(await guard.authenticate({ headers: sent() }), { verb: READ, resource: 'ws' }),
    ).rejects.toMatchObject({ reason });
  });

  it("names a person only with a trusted worker's own token", async () => {
    const { kit, step, guardWith, sent } = await queued();
    await step();
    const refusalOf = (trusted, more = {}) =>
      guardWith(trusted)
        .authenticate({ headers: { ...sent(), ...more } })
        .catch(({ message }) => message);
    expect(await refusalOf([])).toMatch('not of a worker that is trusted');
    expect(
      await refusalOf(['worker'], {
        authorization: `Bearer ${await kit.tokenFor('eve', { actor: 'worker' })}`,
      }),
    ).toMatch('not of a worker');
    expect(await refusalOf(['worker'], { authorization: 'Bearer an-api-key' })).toMatch(
      "needs a trusted worker's token",
    );
    expect(await refusalOf(['worker'], { 'sayso-signed-in-at': undefined })).toMatch('Sayso-Signed-In-At');
    expect(await refusalOf(['worker'], { 'sayso-on-behalf-of': undefined })).toMatch(
      'has no person behind it',
    );
  });

  it.each(['id', 'principal', 'priorActors', 'scopes', 'issuedAt'])(
    'is refused without its %s',
    async (field) => {
      const { saved, worker } = await queued();
      expect(() => worker.resume({ ...JSON.parse(saved), [field]: undefined })).toThrow(
        `${field}: is not as run.save() gave it`,
      );
    },
  );
});
