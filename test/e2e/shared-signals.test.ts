import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { UnsecuredJWT } from 'jose';
import { readIssuers } from '../../apps/server/src/integrations/signals/issuers.js';
import { readSettings } from '../../libs/settings/src/settings.js';
import { apiOf, eventually } from '../support/api.js';
import { grant } from '../support/grants.js';
import { startIssuer } from '../support/issuer.js';
import { startNode, startProcess } from '../support/node.js';

const typeOf = (profile, name) => `https://schemas.openid.net/secevent/${profile}/event-type/${name}`;
const REVOKED = typeOf('caep', 'session-revoked');
const DISABLED = typeOf('risc', 'account-disabled');
const ENABLED = typeOf('risc', 'account-enabled');
const NOW = Math.floor(Date.now() / 1000);
const THEN = NOW - 1000;

const folder = mkdtempSync(join(tmpdir(), 'sayso-signals-'));
let node, api, main, google, acme, flaky;
const tokensSent: string[] = [];

function fileOf(content: unknown): string {
  const path = join(folder, randomUUID());
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

beforeAll(async () => {
  [main, google, acme, flaky] = await Promise.all(
    ['RS256', 'ES256', 'ES256', 'ES256'].map((alg) => startIssuer({ alg })),
  );
  const entry = ({ url, audience, jwksUri }, more = {}) => ({ issuer: url, audience, jwksUri, ...more });
  const issuers = [
    entry(main),
    entry(google, { audience: ['other-client', google.audience], allowUntypedTokens: true }),
    entry(acme, { idPrefix: 'acme/', subjectFormat: 'email' }),
    entry(flaky, { subjectIssuer: main.url }),
  ];
  node = await startNode({
    env: {
      SAYSO_SSF_ISSUERS: fileOf({ issuers }),
      SAYSO_EVENT_ID_RETENTION: '1ms',
      SAYSO_LOG_LEVEL: 'debug',
    },
  });
  api = apiOf(node);
  await api.applyPolicy();
});
afterAll(async () => {
  await Promise.all([node, main, google, acme, flaky].map((server) => server.stop()));
  rmSync(folder, { recursive: true });
});

async function newUser(principal: string = randomUUID()): Promise<string> {
  await api.send({ ...grant(principal), time: '2020-01-01T00:00:00Z' });
  return principal;
}

const subjectOf = (sub, from = main) => ({ format: 'iss_sub', iss: from.url, sub });

function tokenOf(type, user, { from = main, payload = {}, claims = {}, header = {}, key = undefined } = {}) {
  return from.sign(
    {
      jti: randomUUID(),
      exp: undefined,
      sub_id: subjectOf(user, from),
      events: { [type]: payload },
      ...claims,
    },
    { header: { typ: 'secevent+jwt', ...header }, key },
  );
}

async function push(signing: string | Promise<string>) {
  const token = await signing;
  tokensSent.push(token);
  return apiOf(node, null).request('POST /ssf/events', token, { 'content-type': 'application/secevent+jwt' });
}

async function accept(token) {
  expect(await push(token)).toMatchObject({ status: 202, body: '' });
}

const at = (seconds, more = {}) => ({ payload: { event_timestamp: seconds, ...more } });

/** With `signedIn`, in seconds, the reason that an agent gets. */
async function reasonOf(principal, signedIn?: number) {
  const issuedAt = signedIn && new Date(signedIn * 1000).toISOString();
  const delegation = issuedAt && { actor: 'assistant', scopes: ['documents:read'], issuedAt };
  return (await api.check(principal, 'documents:read', 'ws', { delegation })).reason;
}

describe('events', () => {
  it.each([
    REVOKED,
    typeOf('risc', 'sessions-revoked'),
    typeOf('risc', 'credential-compromise'),
    typeOf('oauth', 'tokens-revoked'),
  ])('%s ends the sessions begun until the end of its second', async (type) => {
    const user = await newUser();
    await accept(tokenOf(type, user, at(THEN)));
    expect(await reasonOf(user, THEN + 0.9)).toBe('session_revoked');
    expect(await reasonOf(user, THEN + 1)).toBe('granted');
  });

  it('disables and enables an account, whose older sessions stay ended', async () => {
    const user = await newUser();
    await accept(tokenOf(DISABLED, user, at(THEN)));
    expect(await reasonOf(user)).toBe('principal_suspended');
    await accept(tokenOf(ENABLED, user, at(THEN + 1)));
    expect([await reasonOf(user, THEN - 1), await reasonOf(user)]).toEqual(['session_revoked', 'granted']);
  });

  it('neither deletes nor enables a person by an event about one of their applications', async () => {
    const user = await newUser();
    const claims = {
      sub_id: { format: 'complex', user: subjectOf(user), application: { format: 'opaque', id: 'a' } },
    };
    await accept(tokenOf(typeOf('risc', 'account-purged'), user, { claims, ...at(THEN) }));
    expect((await push(tokenOf(ENABLED, user, { claims }))).status).toBe(400);
    expect(await api.ok('POST /v1/snapshot', { principal: user })).toMatchObject({
      suspended: true,
      grants: [{}],
    });
  });

  it('takes a token without a key id while its issuer has two keys', async () => {
    const [user, key] = [await newUser(), await main.newKey()];
    main.keys.push(key);
    await accept(tokenOf(REVOKED, user, { key }));
    await accept(tokenOf(DISABLED, user, { key, header: { kid: undefined } }));
    main.keys.pop();
    expect(await reasonOf(user)).toBe('principal_suspended');
  });

  it('both suspends and deletes a purged account', async () => {
    const user = await newUser();
    await accept(tokenOf(typeOf('risc', 'account-purged'), user));
    expect(await api.ok('POST /v1/snapshot', { principal: user })).toMatchObject({
      suspended: true,
      grants: [],
    });
  });

  it.each([typeOf('ssf', 'verification'), typeOf('caep', 'credential-change'), 'constructor'])(
    'acknowledges and counts %s, whatever its subject',
    async (type) => {
      const ignored = () => api.metric('sayso_signals_total{via="ssf",outcome="ignored"}');
      const before = await ignored();
      await accept(tokenOf(type, '', { claims: { sub_id: { format: 'opaque', id: 'stream' } } }));
      expect(await ignored()).toBe(before + 1);
    },
  );

  it('applies each event of a token, also beside one that is refused', async () => {
    const user = await newUser();
    const events = { [ENABLED]: 'yes', [DISABLED]: {}, [REVOKED]: {} };
    const { status, body } = await push(tokenOf('', user, { claims: { events } }));
    expect([status, body.description]).toEqual([400, expect.stringContaining('must be an object')]);
    expect([await reasonOf(user), await reasonOf(user, THEN)]).toEqual([
      'principal_suspended',
      'session_revoked',
    ]);
  });
});

describe('order', () => {
  it.each([
    ['older', THEN - 1],
    ['of the same second', THEN],
    ['of the same second, in milliseconds', THEN * 1000 + 500],
  ])('keeps an account disabled when an enabling comes late that is %s', async (_, timestamp) => {
    const user = await newUser();
    await accept(tokenOf(DISABLED, user, at(THEN)));
    await accept(tokenOf(ENABLED, user, at(timestamp)));
    expect(await reasonOf(user)).toBe('principal_suspended');
  });

  it('lets a replay do nothing, also once its id has been pruned', async () => {
    const user = await newUser();
    const disabling = await tokenOf(DISABLED, user, at(THEN));
    await accept(disabling);
    await accept(tokenOf(ENABLED, user, at(THEN + 1)));
    const superseded = () => api.metric('sayso_events_total{via="request",outcome="superseded"}');
    const before = await superseded();
    await eventually(async () => {
      await accept(disabling);
      expect(await superseded()).toBeGreaterThan(before);
    });
    expect(await reasonOf(user)).toBe('granted');
  });

  it.each([undefined, 'yesterday', NOW + 86_400, 1e300])(
    'goes by iat if event_timestamp is %s',
    async (timestamp) => {
      const user = await newUser();
      await accept(tokenOf(REVOKED, user, { ...at(timestamp), claims: { iat: THEN } }));
      expect([await reasonOf(user, THEN), await reasonOf(user, THEN + 1)]).toEqual([
        'session_revoked',
        'granted',
      ]);
    },
  );

  it('takes a disabling from a clock far ahead, and refuses an enabling', async () => {
    const user = await newUser();
    await accept(tokenOf(DISABLED, user, { claims: { iat: NOW + 3600 } }));
    const { status, body } = await push(tokenOf(ENABLED, user, { claims: { iat: NOW + 3700 } }));
    expect([status, body.description]).toEqual([400, expect.stringContaining('ahead of the server')]);
    expect(await reasonOf(user)).toBe('principal_suspended');
  });
});

describe('issuers', () => {
  it("lift neither one another's suspension nor an operator's", async () => {
    const [first, second] = [await newUser(), await newUser()];
    await accept(tokenOf(DISABLED, first, { ...at(THEN), from: google }));
    await api.send({
      type: 'principal.suspended',
      time: '2021-01-01T00:00:00Z',
      data: { principal: second },
    });
    for (const user of [first, second]) {
      await accept(tokenOf(ENABLED, user));
      expect(await reasonOf(user)).toBe('principal_suspended');
    }
  });

  it('reach only the ids with their prefix', async () => {
    const [outsider, insider] = [await newUser('a@acme.example'), await newUser('acme/a@acme.example')];
    await accept(
      tokenOf(DISABLED, '', { from: acme, claims: { sub_id: { format: 'email', email: outsider } } }),
    );
    expect([await reasonOf(outsider), await reasonOf(insider)]).toEqual(['granted', 'principal_suspended']);
  });

  it('can sign with a new key at once', async () => {
    const user = await newUser();
    await accept(tokenOf(REVOKED, user, { from: google }));
    for (const type of [REVOKED, DISABLED]) {
      google.keys.unshift(await google.newKey());
      await accept(tokenOf(type, user, { from: google }));
    }
    expect(await reasonOf(user)).toBe('principal_suspended');
  });

  it('get a 503 while their keys cannot be had, and can send the token again', async () => {
    const user = await newUser();
    const token = await tokenOf(DISABLED, '', { from: flaky, claims: { sub_id: subjectOf(user) } });
    flaky.isDown = true;
    expect(await push(token)).toMatchObject({ status: 503, body: { code: 'unavailable' } });
    flaky.isDown = false;
    await accept(token);
    expect(await reasonOf(user)).toBe('principal_suspended');
  });
});

describe('subjects', () => {
  const email = { format: 'email', email: 'a@acme.example' };
  const session = { format: 'opaque', id: 'session' };

  it.each<[string, (user: string) => object]>([
    ['a complex one', (user) => ({ format: 'complex', session, user: subjectOf(user) })],
    ['aliases', (user) => ({ format: 'aliases', identifiers: [email, subjectOf(user)] })],
  ])('finds the user in %s', async (_, subject) => {
    const user = await newUser();
    await accept(tokenOf(REVOKED, '', { claims: { sub_id: subject(user) } }));
    expect(await reasonOf(user, THEN)).toBe('session_revoked');
  });

  it("takes Okta's, inside the event and with a time in milliseconds", async () => {
    const user = await newUser();
    const event = at(THEN * 1000 + 250, { subject: { user: subjectOf(user) } });
    await accept(tokenOf(REVOKED, '', { ...event, claims: { sub_id: undefined } }));
    expect([await reasonOf(user, THEN), await reasonOf(user, THEN + 0.5)]).toEqual([
      'session_revoked',
      'granted',
    ]);
  });

  it.each(['iss-sub', 'id_token_claims'])("takes Google's %s, in an untyped token", async (type) => {
    const user = await newUser();
    const payload = { subject: { subject_type: type, iss: google.url, sub: user } };
    await accept(
      tokenOf(DISABLED, '', { from: google, payload, claims: { sub_id: undefined }, header: { typ: 'JWT' } }),
    );
    expect(await reasonOf(user)).toBe('principal_suspended');
  });

  it.each<[string, () => unknown]>([
    ['none', () => undefined],
    ['another format', () => email],
    ["another issuer's", () => subjectOf('u', google)],
    ['a session alone', () => ({ format: 'complex', session })],
    ['an empty id', () => subjectOf('')],
    ['a number', () => subjectOf(7)],
  ])('does not acknowledge %s', async (_, subject) => {
    expect(await push(tokenOf(REVOKED, '', { claims: { sub_id: subject() } }))).toMatchObject({
      status: 400,
      body: { err: 'invalid_request', description: expect.stringMatching(/^subject/) },
    });
  });
});

describe('a token is refused, and changes nothing,', () => {
  const claiming = (claims) => (user) => tokenOf(DISABLED, user, { claims });
  const signedBy = (key) => async (user) => tokenOf(DISABLED, user, { key: await key() });
  const unsigned = (user) =>
    new UnsecuredJWT({
      iss: main.url,
      aud: main.audience,
      sub_id: subjectOf(user),
      events: { [DISABLED]: {} },
    }).encode();

  it.each<[string, string, (user: string) => string | Promise<string>]>([
    ['that is no JWT', 'invalid_request', () => '{"events":"plain"}'],
    ['without a signature', 'invalid_key', unsigned],
    [
      'signed with a secret',
      'invalid_key',
      signedBy(() => ({ alg: 'HS256', privateKey: new Uint8Array(32) })),
    ],
    ['signed with an unknown key', 'invalid_key', signedBy(() => google.newKey())],
    ["signed with another issuer's key", 'invalid_key', signedBy(() => acme.keys[0])],
    [
      "with another token's signature",
      'invalid_key',
      async (user) =>
        (await tokenOf(DISABLED, user)).replace(/[^.]+$/, (await tokenOf(REVOKED, user)).split('.')[2]),
    ],
    ['of an unknown issuer', 'invalid_issuer', claiming({ iss: 'https://other.example' })],
    ['without an issuer', 'invalid_issuer', claiming({ iss: undefined })],
    ['for another audience', 'invalid_audience', claiming({ aud: 'other' })],
    ['without an audience', 'invalid_audience', claiming({ aud: undefined })],
    ['of another type', 'invalid_request', (user) => tokenOf(DISABLED, user, { header: { typ: 'at+jwt' } })],
    ['with sub', 'invalid_request', claiming({ sub: 'u' })],
    ['with exp', 'invalid_request', claiming({ exp: NOW + 3600 })],
    ['without jti', 'invalid_request', claiming({ jti: undefined })],
    ['without iat', 'invalid_request', claiming({ iat: undefined })],
    ['without events', 'invalid_request', claiming({ events: {} })],
  ])('%s', async (_, err, tokenFor) => {
    const user = await newUser();
    expect(await push(tokenFor(user))).toMatchObject({
      status: 400,
      body: { err, description: expect.any(String) },
    });
    expect(await reasonOf(user)).toBe('granted');
  });
});

it('logs refusals, and no token', async () => {
  const logged = node.logs('refused a signal');
  await push(tokenOf(DISABLED, 'u', { claims: { aud: 'other' } }));
  await logged;
  const log = JSON.stringify(node.log);
  expect(tokensSent.filter((token) => log.includes(token.slice(-16)))).toEqual([]);
});

describe('the file of issuers', () => {
  const issuer = { issuer: 'https://a.example', audience: 'sayso', jwksUri: 'https://a.example/keys' };
  const other = { ...issuer, issuer: 'https://b.example' };

  it.each<[unknown, string]>([
    ['issuers: [', 'not valid YAML or JSON'],
    [{ issuers: [] }, 'issuers: must not be empty'],
    [{ issuers: [{ ...issuer, audience: undefined }] }, 'issuers[0].audience: must be a string'],
    [{ issuers: [{ ...issuer, jwksUri: 'http://a.example/keys' }] }, 'jwksUri: must be an https URL'],
    [{ issuers: [{ ...issuer, prefix: 'a/' }] }, 'unknown key "prefix"'],
    [{ issuers: [issuer, issuer] }, 'is listed twice'],
    [
      {
        issuers: [
          { ...issuer, idPrefix: 'ab' },
          { ...other, idPrefix: 'a' },
        ],
      },
      'is the start of "ab"',
    ],
  ])('refuses mistake %#', (content, complaint) => {
    expect(() => readIssuers(readSettings({ ssfIssuers: fileOf(content) }, {}))).toThrow(complaint);
  });

  it('stops a node with one line if it is wrong', async () => {
    const env = { SAYSO_SSF_ISSUERS: fileOf('issuers:\n  - issuer: a\n    audience: b\n    jwksUri: c\n') };
    await expect(startProcess({ env }).then((started) => started.stop())).rejects.toThrow(
      /ended with [1-9]: sayso: SAYSO_SSF_ISSUERS \(--ssf-issuers\): line 4: issuers\[0\]\.jwksUri: [^\n]+\n$/,
    );
  });
});
