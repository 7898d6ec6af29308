import { randomUUID } from 'node:crypto';
import type { Provider } from '../agent/provider.js';
import type { GuardOptions } from '../guard/options.js';
import { refuseStrayOptions } from '../http/options.js';
import { exportJWK, generateKeyPair, jwtVerify, SignJWT } from '../vendor/jose.js';
import type { Clock } from './clock.js';

export interface TokenOptions {
  /** The agent that holds the token. Without one, the person acts directly, and scopes do not apply. */
  actor?: string;
  scopes?: readonly string[];
}

export interface Issuer {
  readonly guardOptions: Omit<GuardOptions, 'sayso'>;
  readonly provider: Provider;
  readonly tokenFor: (principal: string, options?: TokenOptions) => Promise<string>;
}

/** The domain is reserved, and nothing is ever sent there. */
const ISSUER = 'https://issuer.sayso.invalid';
const AUDIENCE = 'service-under-test';
const OWN_APP = 'first-party-app';
const ALGORITHM = 'ES256';

/** Signs real tokens, with a key that lives as long as the kit. Their `exp` goes by the real time, as a guard does. */
export async function createIssuer(clock: Clock, agent: string): Promise<Issuer> {
  const { privateKey, publicKey } = await generateKeyPair(ALGORITHM);
  const keys = [await exportJWK(publicKey)];

  const sign = (
    sub: string | undefined,
    client: string,
    scopes: readonly string[],
    signedInAt: unknown = Math.floor(clock.now().getTime() / 1000),
  ): Promise<string> =>
    new SignJWT({
      iss: ISSUER,
      aud: AUDIENCE,
      sub,
      client_id: client,
      scope: scopes.join(' '),
      auth_time: signedInAt,
      jti: randomUUID(),
    })
      .setProtectedHeader({ alg: ALGORITHM, typ: 'at+jwt' })
      .setIssuedAt()
      .setExpirationTime('1h')
      .sign(privateKey);

  return {
    guardOptions: {
      ...{ issuer: ISSUER, audience: AUDIENCE, firstParty: [OWN_APP], jwksUri: `${ISSUER}/keys` },
      fetch: () => Promise.resolve(Response.json({ keys })),
    },
    provider: {
      async exchange({ subjectToken, scopes }) {
        const { payload } = await jwtVerify(subjectToken, publicKey);
        return { accessToken: await sign(payload.sub, agent, scopes, payload.auth_time), scopes };
      },
      ownToken: async ({ scopes }) => ({ accessToken: await sign(agent, agent, scopes), scopes }),
      refresh: () => Promise.resolve('refused'),
    },
    async tokenFor(principal, options = {}) {
      refuseStrayOptions(options, ['actor', 'scopes']);
      return sign(principal, options.actor ?? OWN_APP, options.scopes ?? []);
    },
  };
}
