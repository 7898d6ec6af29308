import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { generateKeyPair } from 'jose';
import { PrivateKeyJwt } from 'openid-client';
import { onBehalfOf, tokenExchange } from '../src/agent/index.js';
import { withFakeServer } from './fake-server.js';

const CLIENT = { clientId: 'assistant', clientSecret: 'the-secret' };
const ASKED = { subjectToken: 'the-users-token', audience: 'api://kiln', scopes: ['read', 'invite'] };
const ISSUED = { access_token: 'issued', token_type: 'Bearer', expires_in: 3300 };

/** One exchange at a token endpoint that gives this answer: its outcome, and the form that was posted. */
async function exchangeAt(flow, status: number, answer: object, options = {}) {
  let form, outcome;
  await withFakeServer(
    async (request, response) => {
      const issuer = `http://${request.headers.host}`;
      const discovering = request.url !== '/token';
      if (!discovering) form = Object.fromEntries(new URLSearchParams(await text(request)));
      response.writeHead(discovering ? 200 : status, { 'content-type': 'application/json' });
      response.end(JSON.stringify(discovering ? { issuer, token_endpoint: `${issuer}/token` } : answer));
    },
    async (issuer) => {
      outcome = await flow({ issuer, ...CLIENT, ...options })
        .exchange(ASKED)
        .catch((error) => error);
    },
  );
  return { form, outcome };
}

describe("Entra's on-behalf-of", () => {
  it('names the API inside each scope, and reads back those granted', async () => {
    const { form, outcome } = await exchangeAt(onBehalfOf, 200, {
      ...ISSUED,
      scope: 'api://kiln/read api://kiln/other',
    });
    expect(form).toEqual({
      grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
      requested_token_use: 'on_behalf_of',
      assertion: 'the-users-token',
      scope: 'api://kiln/read api://kiln/invite',
      client_id: 'assistant',
      client_secret: 'the-secret',
    });
    expect(outcome).toMatchObject({ accessToken: 'issued', scopes: ['read'] });
  });

  it('passes a claims challenge on to the next sign-in', async () => {
    const claims = '{"access_token":{"capolids":{"essential":true}}}';
    const { outcome } = await exchangeAt(onBehalfOf, 400, { error: 'interaction_required', claims });
    expect(outcome).toMatchObject({ name: 'SignInRequiredError', claims });
  });

  it('authenticates with a key in place of a secret', async () => {
    const clientAuth = PrivateKeyJwt((await generateKeyPair('ES256')).privateKey);
    const { form } = await exchangeAt(onBehalfOf, 200, ISSUED, { clientSecret: undefined, clientAuth });
    expect(form).toMatchObject({
      client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
    });
  });
});

describe('a token exchange', () => {
  it('has every scope asked for if the answer names none, and takes more parameters', async () => {
    const parameters = () => ({ resource: 'https://kiln.example', scope: 'everything' });
    const { form, outcome } = await exchangeAt(tokenExchange, 200, ISSUED, { parameters });
    expect(form).toMatchObject({
      resource: 'https://kiln.example',
      scope: 'read invite',
      audience: 'api://kiln',
      // Optional in the RFC, but Auth0 requires it.
      requested_token_type: 'urn:ietf:params:oauth:token-type:access_token',
    });
    expect(outcome.scopes).toEqual(['read', 'invite']);
  });

  it.each([
    [400, { error: 'invalid_scope' }, 'refused'],
    [403, { error: 'access_denied' }, 'refused'],
    [400, { error: 'invalid_grant' }, 'stale'],
    [400, { error: 'invalid_request' }, 'invalid'],
    [400, { error: 'invalid_target' }, 'provider_misconfigured'],
    [400, { error: 'invalid_grant', suberror: 'consent_required' }, 'provider_misconfigured'],
  ])('takes %d %j as %s', async (status, answer, expected) => {
    const { outcome } = await exchangeAt(tokenExchange, status, answer);
    expect(outcome.code ?? outcome).toBe(expected);
  });

  it('finds the token endpoint in RFC 8414 metadata', async () => {
    const issuer = 'https://id.example/tenant';
    const documents = {
      'https://id.example/.well-known/oauth-authorization-server/tenant': {
        issuer,
        token_endpoint: `${issuer}/token`,
      },
      [`${issuer}/token`]: ISSUED,
    };
    const fetch = async (url) => Response.json(documents[url] ?? {}, { status: documents[url] ? 200 : 404 });
    expect(await tokenExchange({ issuer, ...CLIENT, fetch }).exchange(ASKED)).toMatchObject({
      accessToken: 'issued',
    });
  });

  it("tells Keycloak's signed-out user from one who lacks the scope", async () => {
    const outcomeOf = async (description) =>
      (await exchangeAt(tokenExchange, 400, { error: 'invalid_request', error_description: description }))
        .outcome;
    expect(await outcomeOf('Invalid token')).toBe('stale');
    expect(await outcomeOf('Requested audience not available: workspaces')).toBe('refused');
  });

  it.each([
    [401, { error: 'invalid_client' }, 'RefusedError', 'refuses the client assistant (invalid_client)'],
    [429, { error: 'too_many_requests' }, 'UnavailableError', 'status 429'],
    [503, { error: 'invalid_request' }, 'UnavailableError', 'status 503'],
    [200, { token_type: 'Bearer' }, 'UnavailableError', 'no usable answer'],
    [200, { ...ISSUED, token_type: 'N_A' }, 'UnavailableError', 'other than a bearer token'],
  ])('does not take %d %j as one, and quotes no secret', async (status, answer, name, message) => {
    const { outcome } = await exchangeAt(tokenExchange, status, {
      ...answer,
      error_description: 'the-users-token',
    });
    expect(outcome).toMatchObject({ name, message: expect.stringContaining(message) });
    expect(inspect(outcome, { depth: null })).not.toMatch(/the-users-token|the-secret/);
  });

  it('discovers again after a failure', async () => {
    let up = false;
    const fetch = async (url: string) => {
      if (!up) throw new TypeError('fetch failed', { cause: { code: 'ECONNREFUSED' } });
      const metadata = { issuer: 'https://id.example', token_endpoint: 'https://id.example/token' };
      return Response.json(url.endsWith('/token') ? ISSUED : metadata);
    };
    const provider = tokenExchange({ issuer: 'https://id.example', ...CLIENT, fetch });
    await expect(provider.exchange(ASKED)).rejects.toThrow('no usable answer: ECONNREFUSED');
    up = true;
    expect(await provider.exchange(ASKED)).toMatchObject({ accessToken: 'issued' });
  });

  it.each([
    [{ issuer: 'http://id.example' }, 'issuer: must be an https URL'],
    [{ issuer: 'id.example' }, 'issuer: must be an https URL'],
    [{ timeout: 5 }, 'timeout: is not one of the options'],
    [{ clientSecret: undefined }, 'exactly one is required'],
  ])('refuses the options %j', (options, message) => {
    expect(() => tokenExchange({ issuer: 'https://id.example', ...CLIENT, ...options })).toThrow(message);
  });
});
