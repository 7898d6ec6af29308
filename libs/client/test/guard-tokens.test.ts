import { inspect } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { exportSPKI, UnsecuredJWT } from 'jose';
import { startIssuer } from '../../../test/support/issuer.js';
import { chainHeadersOf } from '../src/chain-headers.js';
import {
  auth0,
  entra,
  Guard,
  GuardError,
  type GuardOptions,
  keycloak,
  okta,
  rfc9068,
} from '../src/guard/index.js';
import { Sayso } from '../src/index.js';

let issuer: Awaited<ReturnType<typeof startIssuer>>;
let guard: Guard;

/** Authentication asks Sayso nothing. */
const sayso = new Sayso({ key: 'unused', fetch: () => Promise.reject(new Error('Sayso was asked')) });

function guardWith(options: Partial<GuardOptions> = {}) {
  return new Guard({
    sayso,
    issuer: issuer.url,
    audience: 'workspaces',
    firstParty: ['web-app'],
    machines: { job: 'svc_billing' },
    onError: () => {},
    ...options,
  });
}

beforeAll(async () => {
  issuer = await startIssuer();
  guard = guardWith();
});
afterEach(() => {
  issuer.isDown = false;
  issuer.keys = issuer.keys.filter(({ kid }) => kid === 'first');
  jest.restoreAllMocks();
});
afterAll(() => issuer.stop());

const now = () => Math.floor(Date.now() / 1000);
const mint = (claims = {}, options = {}) => issuer.mint({ sub: 'u_ines', scope: 'a b', ...claims }, options);

/** The caller, or the error. */
async function present(token: string | Promise<string>, to = guard, headers = {}) {
  const request = { headers: { authorization: `Bearer ${await token}`, ...headers } };
  return to.authenticate(request).catch((error) => error);
}

function passTime(ms: number) {
  const later = Date.now() + ms;
  jest.spyOn(Date, 'now').mockReturnValue(later);
}

describe('a bad token', () => {
  async function signedWithPublicKey() {
    const [{ kid, publicKey }] = issuer.keys as [(typeof issuer.keys)[0]];
    const privateKey = new TextEncoder().encode(await exportSPKI(publicKey));
    return mint({}, { key: { alg: 'HS256', kid, privateKey } });
  }
  const unsigned = () =>
    new UnsecuredJWT({
      iss: issuer.url,
      aud: 'workspaces',
      sub: 'u_ines',
      iat: now(),
      exp: now() + 60,
    }).encode();

  it.each<[string, () => string | Promise<string>, string]>([
    ['the wrong audience', () => mint({ aud: 'billing' }), 'has no valid "aud"'],
    ['no audience', () => mint({ aud: undefined }), 'has no valid "aud"'],
    ['the wrong issuer', () => mint({ iss: `${issuer.url}/other` }), 'has no valid "iss"'],
    ['an expiry in the past', () => mint({ exp: now() - 6 }), 'has expired'],
    ['no exp', () => mint({ exp: undefined }), 'has no valid "exp"'],
    ['an exp in milliseconds', () => mint({ exp: Date.now() }), 'has no valid "exp"'],
    ['an nbf to come', () => mint({ nbf: now() + 600 }), 'has no valid "nbf"'],
    ['no time of issue', () => mint({ iat: undefined }), 'has no valid "iat"'],
    ['a malformed auth_time', () => mint({ auth_time: 'noon' }), 'has no valid "auth_time"'],
    ['alg: none', unsigned, 'uses an algorithm that is not allowed'],
    ['the public key as an HMAC secret', signedWithPublicKey, 'uses an algorithm that is not allowed'],
    ['an unknown key', async () => mint({}, { key: await issuer.newKey() }), 'is signed with an unknown key'],
    [
      "a known key's id on another key",
      async () => mint({}, { key: { ...(await issuer.newKey()), kid: 'first' } }),
      'has a wrong signature',
    ],
    ['its signature cut off', async () => (await mint()).replace(/\.[^.]*$/, ''), 'is malformed'],
    ['no subject', () => mint({ sub: undefined }), 'names no valid subject'],
    ['a control character in its subject', () => mint({ sub: 'u\n' }), 'names no valid subject'],
    ['no client', () => mint({ client_id: undefined }), 'names no valid client'],
    ['a malformed act', () => mint({ client_id: 'web-app', act: 'agent' }), 'names no valid actor'],
    ['malformed scopes', () => mint({ scope: 7 }), 'has malformed scopes'],
    ['a binding to a key', () => mint({ cnf: { jkt: 'x' } }), 'is bound to a key'],
    [
      'an unlisted machine',
      () => mint({ sub: 'toString', client_id: 'toString' }),
      'has no person behind it',
    ],
    [
      'a first party and no person',
      () => mint({ sub: 'web-app', client_id: 'web-app' }),
      'has no person behind it',
    ],
  ])('with %s is refused', async (_name, make, fault) => {
    const token = await make();
    const refusal = await present(token);
    expect(refusal).toMatchObject({
      status: 401,
      code: 'invalid_token',
      message: expect.stringContaining(fault),
    });
    expect(inspect(refusal, { depth: null })).not.toContain(token.split('.')[1]);
  });

  it('with an algorithm outside the list is refused', async () => {
    expect((await present(mint(), guardWith({ algorithms: ['RS256'] }))).message).toMatch(/algorithm/);
  });
});

describe('a good token', () => {
  it('gives a caller that does not hold it, from a web Request too', async () => {
    const token = await mint({ auth_time: 1000, aud: ['billing', 'workspaces'] });
    const caller = await guard.authenticate(
      new Request(issuer.url, { headers: { Authorization: `bearer ${token}` } }),
    );
    expect(caller.delegation).toEqual({
      token: expect.stringMatching(/^[\w-]{43}$/),
      actor: 'assistant',
      priorActors: [],
      scopes: ['a', 'b'],
      issuedAt: new Date(1e6),
    });
    expect(inspect(caller, { depth: null })).not.toContain(token.split('.')[2]);
  });

  it('is a person acting directly only for a first party and without act', async () => {
    const actorOf = async (claims) => (await present(mint(claims))).delegation?.actor;
    expect(await present(mint({ client_id: 'web-app' }))).toMatchObject({ principal: 'u_ines' });
    expect(await actorOf({ client_id: 'web-app' })).toBeUndefined();
    expect(await actorOf({ client_id: 'web-app', act: { sub: 'planner' } })).toBe('planner');
    expect(await actorOf({ client_id: 'web' })).toBe('web');
  });
});

describe('the presets', () => {
  const AT = { typ: 'at+JWT' };
  const ID = { sub: 'u_ines', nonce: 'n', auth_time: 1000 };
  const PERSON = { principal: 'u_ines', delegation: { actor: 'agent', scopes: ['a', 'b'] } };
  const CHAIN = { principal: 'u_ines', delegation: { actor: 'agent', priorActors: ['web-app'] } };
  const MACHINE = { principal: 'svc_billing', delegation: { actor: 'job', scopes: ['a'] } };
  const REFUSED = { code: 'invalid_token', message: expect.stringContaining('is not an access token') };
  const act = { sub: 'agent', act: { sub: 'web-app' } };
  const PRESETS = { rfc9068, keycloak, entra, okta, auth0 };

  // prettier-ignore
  it.each<[keyof typeof PRESETS, string, Record<string, unknown>, object, Record<string, unknown>]>([
    ['rfc9068', 'a person', { sub: 'u_ines', client_id: 'agent', scope: 'a b' }, AT, PERSON],
    ['rfc9068', 'a chain', { sub: 'u_ines', client_id: 'agent', act }, AT, CHAIN],
    ['rfc9068', 'a chain that leaves out the client', { sub: 'u_ines', client_id: 'web-app', act: { sub: 'agent' } }, AT, CHAIN],
    ['rfc9068', 'a token with no mark', { sub: 'uuid', client_id: 'agent' }, AT, { principal: 'uuid', excludeEveryone: true }],
    ['rfc9068', 'a machine by its grant', { sub: 'uuid', client_id: 'job', grant_type: 'client_credentials', scope: 'a' }, AT, MACHINE],
    ['rfc9068', "a machine by Auth0's mark", { sub: 'job@clients', client_id: 'job', scope: 'a' }, AT, MACHINE],
    ['rfc9068', "a machine by Keycloak's mark", { sub: 'uuid', client_id: 'job', clientHost: '::1', acr: '1', scope: 'a' }, AT, MACHINE],
    ['entra', 'when a token was really issued', { oid: 'u_ines', azp: 'agent', scp: 'a', iat: 1000 }, {}, { issuedAt: new Date(1_300_000) }],
    ['entra', 'a sign-in, which is not backdated', { oid: 'u_ines', azp: 'agent', scp: 'a', auth_time: 1000 }, {}, { issuedAt: new Date(1e6) }],
    ['rfc9068', 'a machine', { sub: 'job', client_id: 'job', scope: 'a' }, AT, MACHINE],
    ['rfc9068', 'an ID token', { ...ID, client_id: 'web-app' }, {}, REFUSED],
    ['keycloak', 'a person', { typ: 'Bearer', sub: 'u_ines', azp: 'agent', sid: 's', scope: 'a b' }, {}, PERSON],
    ['keycloak', 'a delegation', { typ: 'Bearer', sub: 'u_ines', azp: 'agent', act: { sub: 'uuid', client_id: 'agent' }, scope: 'a b' }, {}, PERSON],
    ['keycloak', 'a machine', { typ: 'Bearer', sub: 'uuid', azp: 'job', client_id: 'job', scope: 'a' }, {}, MACHINE],
    ['keycloak', 'a machine with a session', { typ: 'Bearer', sub: 'uuid', azp: 'job', client_id: 'job', clientHost: '::1', sid: 's', scope: 'a' }, {}, MACHINE],
    ['keycloak', 'a token that could be either', { typ: 'Bearer', sub: 'u_ines', azp: 'job' }, {}, REFUSED],
    ['keycloak', 'an ID token', { ...ID, typ: 'ID', azp: 'web-app', sid: 's' }, {}, REFUSED],
    ['entra', 'a person', { sub: 'pairwise', oid: 'u_ines', azp: 'agent', scp: 'a b', roles: ['c'] }, {}, PERSON],
    ['entra', 'a v1 token', { sub: 'pairwise', oid: 'u_ines', appid: 'agent', scp: 'a b' }, {}, PERSON],
    ['entra', 'a machine', { sub: 'uuid', oid: 'uuid', azp: 'job', roles: ['a'] }, {}, MACHINE],
    ['entra', 'a machine by idtyp', { oid: 'uuid', azp: 'job', idtyp: 'app', scp: 'b', roles: ['a'] }, {}, MACHINE],
    ['entra', 'an ID token', { ...ID, oid: 'u_ines', azp: 'job', roles: ['a'] }, {}, REFUSED],
    ['okta', 'a person', { sub: 'ines@kiln.example', uid: 'u_ines', cid: 'agent', scp: ['a', 'b'] }, {}, PERSON],
    ['okta', 'a machine', { sub: 'job', cid: 'job', scp: ['a'] }, {}, MACHINE],
    ['okta', 'an ID token', { ...ID, amr: ['pwd'] }, {}, REFUSED],
    ['auth0', 'a person', { sub: 'u_ines', azp: 'agent', scope: 'a b' }, {}, PERSON],
    ['auth0', 'a chain', { sub: 'u_ines', client_id: 'agent', act }, AT, CHAIN],
    ['auth0', 'a machine by gty', { sub: 'job', azp: 'job', gty: 'client-credentials', scope: 'a' }, {}, MACHINE],
    ['auth0', 'a machine by sub', { sub: 'job@clients', client_id: 'job', scope: 'a' }, AT, MACHINE],
    ['auth0', 'an ID token', { ...ID, azp: 'web-app' }, {}, REFUSED],
  ])('%s knows %s', async (preset, _name, claims, header, expected) => {
    const outcome = await present(issuer.sign(claims, { header }), guardWith({ claims: PRESETS[preset] }));
    expect(outcome).toMatchObject(expected);
  });
});

describe('keys', () => {
  it('takes a new key after a second, and drops a removed one after a minute', async () => {
    const rotating = guardWith();
    const [first] = issuer.keys;
    const [old, next] = [await issuer.newKey(), await issuer.newKey()];
    issuer.keys.push(old);
    passTime(0);
    expect(await present(mint({}, { key: old }), rotating)).toMatchObject({ principal: 'u_ines' });
    issuer.keys.push(next);
    passTime(1001);
    expect(await present(mint({}, { key: next }), rotating)).toMatchObject({ principal: 'u_ines' });
    issuer.keys = [first!, next];
    passTime(60_001);
    expect(await present(mint({}, { key: old }), rotating)).toMatchObject({ code: 'invalid_token' });
  });

  it('are not fetched again for each made-up key id', async () => {
    const direct = guardWith({ jwksUri: issuer.jwksUri });
    passTime(0);
    issuer.requests.length = 0;
    for (const kid of ['a', 'b', 'c']) await present(mint({}, { header: { kid } }), direct);
    expect(issuer.requests).toEqual(['/jwks']);
  });

  it.each(['discovery', 'the key set'])('give a 503 while %s is down, and then recover', async (what) => {
    const onError = jest.fn();
    const fresh = guardWith({ onError, jwksUri: what === 'discovery' ? undefined : issuer.jwksUri });
    issuer.isDown = true;
    expect(await present(mint(), fresh)).toMatchObject({ status: 503, headers: { 'Retry-After': '1' } });
    expect(onError).toHaveBeenCalledTimes(1);
    issuer.isDown = false;
    expect(await present(mint(), fresh)).toMatchObject({ principal: 'u_ines' });
  });

  it('are found through RFC 8414 metadata, which stands before the path', async () => {
    const iss = 'https://id.example/tenant';
    const documents = {
      'https://id.example/.well-known/oauth-authorization-server/tenant': {
        issuer: iss,
        jwks_uri: `${iss}/keys`,
      },
      [`${iss}/keys`]: { keys: issuer.keys.map(({ jwk }) => jwk) },
    };
    const fetch = async (url) => Response.json(documents[url] ?? {}, { status: documents[url] ? 200 : 404 });
    expect(await present(mint({ iss }), guardWith({ issuer: iss, fetch }))).toMatchObject({
      principal: 'u_ines',
    });
  });

  it('are not taken from a discovery document of another issuer', async () => {
    const iss = `${issuer.url}/`;
    const refusal = await present(mint({ iss }), guardWith({ issuer: iss }));
    expect([refusal.status, refusal.cause.message]).toEqual([
      503,
      expect.stringContaining('discovery names the issuer'),
    ]);
  });
});

describe('the chain headers', () => {
  it("carry any id, and add to the token's chain without its actor", async () => {
    const headers = chainHeadersOf({
      run: 'r, 1',
      actor: 'sub é',
      priorActors: ['host', 'a,b', 'planner'],
      scopes: [],
    });
    const { delegation } = await present(
      mint({ act: { sub: 'host', act: { sub: 'planner' } } }),
      guard,
      headers,
    );
    expect(delegation).toMatchObject({
      run: 'r, 1',
      actor: 'host',
      priorActors: ['planner', 'assistant', 'sub é', 'a,b'],
    });
  });

  it("make a first party's token a delegation", async () => {
    const { delegation } = await present(mint({ client_id: 'web-app' }), guard, { 'sayso-run': 'r' });
    expect(delegation).toMatchObject({ run: 'r', actor: 'web-app', scopes: ['a', 'b'] });
  });

  it("narrow the token's scopes, and add none", async () => {
    expect(await present(mint(), guard, { 'sayso-scopes': 'b, c' })).toMatchObject({
      scopes: ['b'],
      delegation: { scopes: ['b'] },
    });
  });

  const actors = (count: number) => Array.from({ length: count }, (_, index) => `agent${index}`).join();

  it('hold 16 prior actors beside the actor', async () => {
    const { delegation } = await present(mint(), guard, { 'sayso-prior-actors': `assistant,${actors(16)}` });
    expect(delegation.priorActors).toHaveLength(16);
  });

  it.each([
    ['sayso-run', ''],
    ['sayso-run', '%E9'],
    ['sayso-run', 'a%0Ab'],
    ['sayso-run', ['stopped', 'other']],
    ['sayso-prior-actors', 'a,,b'],
    ['sayso-prior-actors', actors(17)],
  ])('refuse %s: %j', async (name, value) => {
    expect(await present(mint(), guard, { [name]: value })).toMatchObject({
      status: 400,
      code: 'invalid_request',
    });
  });
});

describe('the authenticate hook', () => {
  const answering = (result) => guardWith({ authenticate: () => result });
  const delegation = { actor: 'bot', scopes: ['a'], run: 'r1' };

  it('admits a key or a cookie, and nothing that it does not know', async () => {
    const known = ['Bearer sk.live.7', 'session=7'];
    const hooked = guardWith({
      authenticate: (_request, header) =>
        known.includes(header('Authorization') ?? header('Cookie') ?? '')
          ? { principal: 'u_ines' }
          : undefined,
    });
    expect(await present('sk.live.7', hooked)).toEqual({ principal: 'u_ines', scopes: [] });
    expect(await hooked.authenticate({ headers: { cookie: 'session=7' } })).toMatchObject({
      principal: 'u_ines',
    });
    expect(await present('sk.live.8', hooked)).toMatchObject({ code: 'invalid_token' });
    await expect(hooked.authenticate({ headers: {} })).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  it('is never asked about a JWT, good, bad or broken', async () => {
    const eager = answering({ principal: 'u_admin' });
    expect(await present(mint(), eager)).toMatchObject({ principal: 'u_ines' });
    expect(await present(mint({ exp: 1 }), eager)).toMatchObject({ code: 'invalid_token' });
    expect(await present((await mint()).slice(0, 90), eager)).toMatchObject({ code: 'invalid_token' });
  });

  it('can declare an agent, whose run no header replaces', async () => {
    const hooked = answering({ principal: 'u_ines', delegation });
    expect(await present('key', hooked, { 'sayso-prior-actors': 'planner' })).toMatchObject({
      delegation: { ...delegation, priorActors: ['planner'] },
    });
    expect(await present('key', hooked, { 'sayso-run': 'r2' })).toMatchObject({ status: 400 });
    expect(await present('key', answering({ principal: 'u_ines' }), { 'sayso-run': 'r2' })).toMatchObject({
      status: 400,
    });
  });

  it.each([
    [true, 'principal must be'],
    [{ principal: undefined }, 'principal must be'],
    [{ principal: 'u_ines', scopes: ['a'] }, 'scopes is not one of'],
    [{ principal: 'u_ines', delegation: { actor: 'bot', scopes: 'a b' } }, 'an array of scopes'],
  ])('admits nobody with the result %j', async (result, fault) => {
    const refusal = await present('key', answering(result));
    expect([refusal.status, refusal.cause.message]).toEqual([503, expect.stringContaining(fault)]);
  });

  it('may refuse in its own words, and any other error of its is an outage', async () => {
    const throwing = (error) => guardWith({ authenticate: () => Promise.reject(error) });
    const revoked = new GuardError('invalid_token', 'the key was revoked');
    expect(await present('key', throwing(revoked))).toBe(revoked);
    expect(await present('key', throwing(new Error('database')))).toMatchObject({ status: 503 });
  });
});

it.each<[string, unknown]>([
  ['issuer', undefined],
  ['issuer', 'http://id.example'],
  ['jwksUri', 'http://127.0.0.1.example/jwks'],
  ['audience', undefined],
  ['audience', []],
  ['algorithms', ['HS256']],
  ['firstParty', 'web-app'],
  ['machines', ['job']],
  ['clockToleranceMs', NaN],
  ['firstparty', []],
])('the option %s cannot be %j', (name, value) => {
  expect(() => guardWith({ [name]: value })).toThrow(new RegExp(`^${name}: `));
});
