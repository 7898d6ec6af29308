/** A small OpenID provider that stands in for yours. It has no login page, and keeps everything in memory. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, jwtVerify } from 'jose';
import Provider, { errors } from 'oidc-provider';

const TOKEN_EXCHANGE = 'urn:ietf:params:oauth:grant-type:token-exchange';
const ACCESS_TOKEN = 'urn:ietf:params:oauth:token-type:access_token';
const SESSION_SECONDS = 8 * 3600;

/**
 * Starts the provider on a free loopback port.
 * @param {object} options
 * @param {Record<string, string[]>} options.users The scopes that each user may have; read at each exchange.
 * @param {Record<string, string[]>} options.clients The scopes that each client may have; likewise.
 * @param {string[]} options.audiences The services that a token can be exchanged for.
 * @param {number} [options.userTokenSeconds]
 * @param {number} [options.exchangedTokenSeconds]
 */
export async function startIdentityProvider(options) {
  const { users, clients, audiences, userTokenSeconds = 300, exchangedTokenSeconds = 60 } = options;
  const { privateKey, publicKey } = await generateKeyPair('ES256', { extractable: true });
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;

  const clientSecret = randomUUID();
  /** Who each sign-in is for, and when it was, by its id: the `sid` of every token that stems from it. */
  const sessions = new Map();
  const exchanges = [];

  const permitted = (user, clientId) => users[user].filter((scope) => clients[clientId].includes(scope));
  const service = (audience, accessTokenTTL, scopes = []) => ({
    audience,
    accessTokenTTL,
    accessTokenFormat: 'jwt',
    scope: scopes.join(' '),
  });

  const provider = new Provider(issuer, {
    adapter: memoryAdapter,
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: [randomUUID()] },
    clients: Object.keys(clients).map((id) => ({ client_id: id, client_secret: clientSecret })),
    clientDefaults: {
      grant_types: ['refresh_token', 'client_credentials', TOKEN_EXCHANGE],
      response_types: [],
      id_token_signed_response_alg: 'ES256',
    },
    findAccount: (_context, accountId, { grantId }) => sessions.has(grantId) && { accountId },
    rotateRefreshToken: true,
    ttl: {
      AccessToken: (_context, token) => token.resourceServer.accessTokenTTL,
      ClientCredentials: exchangedTokenSeconds,
      RefreshToken: SESSION_SECONDS,
      Grant: SESSION_SECONDS,
    },
    // An exchange keeps the time of the sign-in, so a token does not look newer than its session.
    extraTokenClaims: (_context, { grantId, extra }) => ({
      ...extra,
      sid: grantId,
      auth_time: sessions.get(grantId)?.authTime,
    }),
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: {
        getResourceServerInfo: (_context, audience, { clientId }) =>
          service(audience, userTokenSeconds, clients[clientId]),
      },
    },
  });

  async function verifySubject({ subject_token: token, subject_token_type: type }, audience) {
    const verified = await jwtVerify(token, publicKey, { issuer, audience, typ: 'at+jwt' }).catch(() => {});
    if (type === ACCESS_TOKEN && sessions.has(verified?.payload.sid)) return verified.payload;
    throw new errors.InvalidRequest('The subject token is not a live access token for this client.');
  }

  /** RFC 8693. Like most providers, it leaves out a scope that it will not grant, and fails if none is left. */
  async function exchange(context) {
    const { client, params } = context.oidc;
    const { clientId } = client;
    const { audience } = params;
    const subject = await verifySubject(params, clientId);
    if (!audiences.includes(audience)) throw new errors.InvalidTarget('The audience is unknown.');
    const asked = params.scope?.split(' ') ?? [];
    const granted = asked.filter((scope) => permitted(subject.sub, clientId).includes(scope));
    if (granted.length === 0) throw new errors.InvalidScope('None of these scopes can be granted.');

    const token = new provider.AccessToken({
      client,
      accountId: subject.sub,
      grantId: subject.sid,
      scope: granted.join(' '),
      resourceServer: service(audience, exchangedTokenSeconds),
      extra: { act: { sub: clientId, act: subject.act } },
    });
    const accessToken = await token.save();
    exchanges.push({ user: subject.sub, clientId, audience, asked, granted, accessToken });
    context.body = {
      access_token: accessToken,
      issued_token_type: ACCESS_TOKEN,
      token_type: 'Bearer',
      expires_in: token.expiration,
      scope: token.scope,
    };
  }

  /** For a worker: a token with no person behind it. */
  async function issueToClient(context) {
    const { client, params } = context.oidc;
    if (!audiences.includes(params.audience)) throw new errors.InvalidTarget('The audience is unknown.');
    const scope = params.scope
      .split(' ')
      .filter((each) => clients[client.clientId].includes(each))
      .join(' ');
    const token = new provider.ClientCredentials({
      client,
      scope,
      resourceServer: service(params.audience, exchangedTokenSeconds),
    });
    context.body = {
      access_token: await token.save(),
      token_type: 'Bearer',
      expires_in: token.expiration,
      scope,
    };
  }

  provider.registerGrantType('client_credentials', issueToClient, ['audience', 'scope']);
  const parameters = ['subject_token', 'subject_token_type', 'audience', 'scope'];
  provider.registerGrantType(TOKEN_EXCHANGE, exchange, parameters);
  server.on('request', provider.callback());

  return {
    issuer,
    /** Every exchange that gave a token, oldest first. */
    exchanges,
    /** What a client needs in order to exchange and refresh tokens. */
    credentialsOf: (clientId) => ({ issuer, clientId, clientSecret }),

    /** What a login to that client ends with. The access token is for the client itself, unless told otherwise. */
    async signIn(user, { clientId = 'assistant', audience = clientId, seconds = userTokenSeconds } = {}) {
      const scope = permitted(user, clientId).join(' ');
      const grant = new provider.Grant({ accountId: user, clientId });
      grant.addResourceScope(audience, scope);
      const grantId = await grant.save();
      sessions.set(grantId, { user, authTime: Math.floor(Date.now() / 1000) });

      const client = await provider.Client.find(clientId);
      const common = { client, accountId: user, grantId, scope, gty: 'authorization_code' };
      const access = new provider.AccessToken({ ...common, resourceServer: service(audience, seconds) });
      const refresh = new provider.RefreshToken({ ...common, resource: audience });
      return { principal: user, accessToken: await access.save(), refreshToken: await refresh.save() };
    },

    /** Ends the user's sessions: no more exchanges or refreshes. Tokens already issued stay valid. */
    signOut(user) {
      for (const [id, session] of sessions) if (session.user === user) sessions.delete(id);
    },

    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Where oidc-provider keeps one kind of record. */
function memoryAdapter() {
  const records = new Map();
  return {
    find: async (id) => records.get(id),
    upsert: async (id, record) => void records.set(id, record),
    consume: async (id) => void (records.get(id).consumed = true),
    destroy: async (id) => void records.delete(id),
    async revokeByGrantId(grantId) {
      for (const [id, record] of records) if (record.grantId === grantId) records.delete(id);
    },
  };
}
