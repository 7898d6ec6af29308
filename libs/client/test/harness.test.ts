import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { apiOf } from '../../../test/support/api.js';
import { startNode } from '../../../test/support/node.js';
import { Harness, NotEntitledError, type Requirement, SaysoError } from '../src/agent/index.js';
import { Sayso } from '../src/index.js';

let node;
let sayso: Sayso;

const READ = { verb: 'documents:read', resource: 'ws' };
const viewer = (principal: string) => ({ principal, role: 'viewer', resource: 'ws' });

/** A tool whose arguments are what it requires. */
function toolOver(client: object = sayso) {
  const execute = jest.fn(() => 'done');
  const requires = (requirements: Requirement | Requirement[]) => requirements;
  return { execute, call: new Harness({ sayso: client as Sayso }).tool({ requires, execute }) };
}

beforeAll(async () => {
  node = await startNode();
  await apiOf(node).applyPolicy();
  sayso = new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 30_000 });
  await sayso.send({ type: 'role.granted', data: viewer('reader') });
});
afterAll(() => node.stop());

describe('a wrapped tool', () => {
  it.each([
    ['invalid_request', { principal: 'reader', delegation: { actor: 'assistant', scopes: [] } }],
    ['invalid_request', undefined],
  ])('refuses as %s the caller %j', async (code, caller) => {
    const { call, execute } = toolOver();
    await expect(call(READ, caller!)).rejects.toMatchObject({ code });
    expect(execute).not.toHaveBeenCalled();
  });

  it('asks again on every call', async () => {
    const { call, execute } = toolOver();
    const { revision } = await sayso.send({ type: 'role.granted', data: viewer('ann') });
    expect(await call(READ, { principal: 'ann' })).toBe('done');

    await sayso.send({ type: 'role.revoked', data: viewer('ann') });
    const error = await call(READ, { principal: 'ann' }).catch((error) => error);
    expect(error).toBeInstanceOf(NotEntitledError);
    expect(error).not.toBeInstanceOf(SaysoError);
    expect(error).toMatchObject({ principal: 'ann', ...READ, reason: 'originator_not_entitled' });
    expect(execute.mock.calls).toMatchObject([[READ, { principal: 'ann', revision }]]);
  });

  it('needs every one of several requirements, and at least one', async () => {
    const { call, execute } = toolOver();
    const write = { ...READ, verb: 'documents:write' };
    await expect(call([READ, write], { principal: 'reader' })).rejects.toMatchObject(write);
    await expect(call([], { principal: 'reader' })).rejects.toMatchObject({ code: 'invalid_request' });
    expect(execute).not.toHaveBeenCalled();
  });

  it('lets no argument choose the principal or weaken the freshness', async () => {
    const check = jest.fn(sayso.check.bind(sayso));
    const steered = { ...READ, principal: 'reader', waitForFeed: false, maxStaleMs: 60_000 };
    const calling = toolOver({ check }).call(steered, {
      principal: 'stranger',
    });
    await expect(calling).rejects.toBeInstanceOf(NotEntitledError);
    expect(check.mock.calls[0]?.[0]).toEqual({
      ...READ,
      principal: 'stranger',
      waitForFeed: true,
      maxStaleMs: 0,
    });
  });

  it('does not run without an answer, and does not call that a denial', async () => {
    const { call, execute } = toolOver(new Sayso({ url: node.url, key: node.adminKey, timeoutMs: 50 }));
    node.pause();
    const error = await call(READ, { principal: 'reader' }).catch((error) => error);
    node.resume();
    expect(error).toBeInstanceOf(SaysoError);
    expect(error).not.toBeInstanceOf(NotEntitledError);
    expect(execute).not.toHaveBeenCalled();
  });

  it('does not run once its caller has given up', async () => {
    const stop = new AbortController();
    const { call, execute } = toolOver({
      watch: sayso.watch.bind(sayso),
      check: (check) => sayso.check(check).finally(() => stop.abort('cancelled')),
    });
    await expect(call(READ, { principal: 'reader', signal: stop.signal })).rejects.toBe('cancelled');
    expect(execute).not.toHaveBeenCalled();
  });
});
