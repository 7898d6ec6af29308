import { afterAll, describe, expect, it, jest } from '@jest/globals';
import { Sayso } from '@sayso/client';
import { Harness } from '@sayso/client/agent';
import { Guard } from '@sayso/client/guard';
import { createTestKit } from '@sayso/client/testing';
import { apiOf, POLICY } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';

const verb = 'documents:read';
const CHECK = { principal: 'ann', verb, resource: 'ws' };
const data = { principal: 'ann', role: 'viewer', resource: 'ws' };

let node;
afterAll(() => node.stop());

async function withPast(sayso: Sayso) {
  const { revision } = await sayso.send(
    { type: 'role.granted', data, by: 'cy' },
    { by: 'di', reason: 'Größe\n100%' },
  );
  await sayso.check({ ...CHECK, delegation: { actor: 'bot', scopes: [verb] } });
  await sayso.send({ type: 'role.revoked', data }, { by: '\ud800', reason: '語'.repeat(5000) });
  return { atRevision: revision };
}

const SERVICES = {
  'the testing kit': async () => (await createTestKit({ policy: POLICY })).sayso,
  async 'a node'() {
    await apiOf((node = await startNode())).applyPolicy();
    return new Sayso({ url: node.url, key: node.adminKey });
  },
};

it.each(Object.keys(SERVICES))('%s tells the client of the past', async (name) => {
  const sayso = await SERVICES[name]();
  const then = await withPast(sayso);
  const past = { allowed: false, reason: 'granted' };
  expect(await sayso.check({ ...CHECK, ...then })).toMatchObject({ ...past, past: true });
  expect((await sayso.checkBatch([CHECK], then)).results).toEqual([past]);
  expect(await sayso.explain({ ...CHECK, ...then })).toMatchObject({
    ...past,
    grant: { event: { by: 'cy' } },
  });
  expect((await sayso.snapshot('ann', then)).grants).toHaveLength(1);
  expect((await sayso.listPrincipals({ verb, resource: 'ws', ...then })).items).toEqual(['ann']);
  await expect(sayso.has('ann', verb, 'ws', then)).rejects.toThrow('a past answer allows nothing');

  const [{ id }] = (await sayso.audit()).items;
  expect(await sayso.explainEntry(id)).toMatchObject({ ...past, reproduced: true });
  expect((await sayso.history({ principal: 'ann', since: new Date(0) })).items).toMatchObject([
    { by: '\ufffd', reason: expect.stringMatching(/^語+…$/) },
    { by: 'cy', reason: 'Größe\n100%' },
  ]);
  expect((await sayso.flips({ ...CHECK, sinceRevision: then.atRevision })).flips).toMatchObject([
    { before: 'granted' },
  ]);
  expect((await sayso.review({ under: 'ws', ...then })).items).toMatchObject([{ principal: 'ann' }]);
});

describe('what is sent', () => {
  const answering = (answer: (path: string) => object) => {
    const fetch = jest.fn(async (url: string) => Response.json(answer(new URL(url).pathname)));
    const bodies = () => fetch.mock.calls.map(([, { body }]) => JSON.parse(body));
    return { sayso: new Sayso({ key: 'k', fetch }), bodies };
  };
  const denial = { allowed: false, reason: 'originator_not_entitled' };

  it('has a past check alone, beside the batch of present ones', async () => {
    const { sayso, bodies } = answering(() => ({ ...denial, revision: '1', results: [denial, denial] }));
    await Promise.all([CHECK, { ...CHECK, atRevision: '1' }, CHECK].map((check) => sayso.check(check)));
    expect(bodies()).toEqual([{ ...CHECK, atRevision: '1' }, { checks: [CHECK, CHECK] }]);
  });

  it('gets no past answer believed that allows', async () => {
    const { sayso } = answering(() => ({ allowed: true, reason: 'granted', revision: '1', past: true }));
    await expect(sayso.check(CHECK)).rejects.toMatchObject({ code: 'bad_response' });
  });
});

describe.each(['at', 'atRevision'])('%s in what an application passes on', (field) => {
  it('makes neither the guard nor the harness ask about the past', async () => {
    const kit = await createTestKit({ policy: POLICY });
    await withPast(kit.sayso);
    await kit.sayso.send({ type: 'role.granted', data: { ...data, resource: 'open' } });
    const moment = { [field]: field === 'at' ? new Date().toISOString() : '2' };
    const spies = ['check', 'checkBatch', 'checkDelegation'].map((method) => jest.spyOn(kit.sayso, method));
    const rows = ['ws', 'open'].map((resource) => ({ resource, ...moment }));
    const need = { verb, resource: 'open' };

    const guard = new Guard({ ...kit.guardOptions, authenticate: () => ({ principal: 'ann' }) });
    const caller = { ...(await guard.authenticate({ headers: {} })), ...moment };
    await guard.require(caller, need);
    await expect(guard.require(caller, { ...need, ...moment })).rejects.toThrow(`${field}: is not one of`);
    expect(await guard.filter(caller, verb, rows, (row) => row)).toEqual([rows[1]]);

    const tool = new Harness({ sayso: kit.sayso }).tool({
      requires: (given) => given,
      execute: () => 'done',
    });
    expect(await tool(need, { principal: 'ann', ...moment })).toBe('done');
    await expect(tool({ ...need, ...moment }, { principal: 'ann' })).rejects.toThrow(
      `${field}: is not one of`,
    );

    const sent = spies.flatMap((spy) => spy.mock.calls);
    expect(sent).not.toEqual([]);
    expect(JSON.stringify(sent)).not.toContain(`"${field}"`);
  });
});
