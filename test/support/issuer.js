import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

async function newKey(kid, alg) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { privateKey, publicKey, alg, kid, jwk: { ...(await exportJWK(publicKey)), kid, use: 'sig' } };
}

/**
 * An issuer on loopback that serves discovery and its keys, and signs whatever it is asked to.
 * @param {{ audience?: string, alg?: string }} [options]
 */
export async function startIssuer({ audience = 'workspaces', alg = 'ES256' } = {}) {
  let keysMade = 0;
  const server = createServer((request, response) => {
    const documents = {
      '/.well-known/openid-configuration': { issuer: issuer.url, jwks_uri: issuer.jwksUri },
      '/jwks': { keys: issuer.keys.map(({ jwk }) => jwk) },
    };
    issuer.requests.push(request.url);
    const document = issuer.isDown ? undefined : documents[request.url];
    response.writeHead(document ? 200 : 503, { 'content-type': 'application/json' });
    response.end(JSON.stringify(document ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;

  const issuer = {
    url,
    audience,
    jwksUri: `${url}/jwks`,
    /** The published keys. The first one signs. */
    keys: [await newKey('first', alg)],
    /** @type {string[]} */
    requests: [],
    isDown: false,
    /** A key that is not published until it is put in `keys`. */
    newKey: () => newKey(`key-${++keysMade}`, alg),

    /**
     * Signs these claims, beside a valid `iss`, `aud`, `iat` and `exp`. An undefined one is left out.
     * @param {Record<string, unknown>} claims
     * @param {{ header?: object, key?: any }} [options]
     * @returns {Promise<string>}
     */
    sign(claims, { header = {}, key = issuer.keys[0] } = {}) {
      const now = Math.floor(Date.now() / 1000);
      return new SignJWT({ iss: url, aud: audience, iat: now, exp: now + 600, ...claims })
        .setProtectedHeader({ alg: key.alg, kid: key.kid, typ: 'JWT', ...header })
        .sign(key.privateKey);
    },

    /**
     * An RFC 9068 access token, by default of the client `assistant`.
     * @param {Record<string, unknown>} claims
     * @param {{ header?: object, key?: any }} [options]
     * @returns {Promise<string>}
     */
    mint(claims, { header, key } = {}) {
      return issuer.sign(
        { client_id: 'assistant', ...claims },
        { header: { typ: 'at+jwt', ...header }, key },
      );
    },

    async stop() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return issuer;
}
