import type { Judge } from '../authority.js';
import { RefusedError } from '../errors.js';
import { isObject } from '../json.js';
import type { Sayso } from '../sayso.js';
import { type GroupsClaim, isGroupsClaim } from '../token-groups.js';
import type { Identity } from './caller.js';
import { type ClaimsPreset, rfc9068 } from './claims.js';
import type { Disagreement } from './disagreement.js';
import type { HeaderReader, IncomingRequest } from './headers.js';
import { isId } from './ids.js';

/** Nest's token for them. The testing kit overrides it without loading Nest. */
export const GUARD_OPTIONS = Symbol.for('@sayso/client/guard-options');

/** Asymmetric only: whoever can verify a shared secret's signature can also forge one. */
const ALGORITHMS = [
  ...(['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'] as const),
  ...(['ES256', 'ES384', 'ES512', 'EdDSA', 'Ed25519'] as const),
];

export interface GuardOptions {
  sayso: Judge & Partial<Pick<Sayso, 'explain' | 'listFilter'>>;
  /** Exactly as tokens have it in `iss`. */
  issuer: string;
  /** This service's own name in `aud`, or each of its names. */
  audience: string | readonly string[];
  /** By default `rfc9068`. */
  claims?: ClaimsPreset;
  /** The clients through which a person acts directly. Any other client is an agent. */
  firstParty?: readonly string[];
  /** The principal of each client that may call with no person behind it. */
  machines?: Readonly<Record<string, string>>;
  /** The clients whose word is taken for whom they act, as they resume queued runs. Each can be anyone's agent. */
  trustedWorkers?: readonly string[];
  /** The clients, or with true all agents, that may call only inside a started run. For tokens that runs share. */
  requireRun?: boolean | readonly string[];
  /** The claim that lists a token's groups, and what goes before each. They are sent with each check, and never stored. */
  groups?: GroupsClaim;
  /** The middleware and `@Requires` then **enforce nothing**: they only compare Sayso's answers with your own check's. */
  observeOnly?: boolean;
  /** Hears each request on which the two differ. By default `console.warn`. */
  onDisagreement?: (disagreement: Disagreement) => unknown;
  /** Admits the service's own API keys and sessions. It is asked only about requests without a bearer JWT. */
  authenticate?(
    request: IncomingRequest,
    header: HeaderReader,
  ): Identity | null | undefined | Promise<Identity | null | undefined>;
  /** By default it is found in the issuer's OpenID or RFC 8414 metadata. */
  jwksUri?: string;
  /** How long a key that the provider has removed may still be trusted. By default 60 s. */
  keysMaxAgeMs?: number;
  algorithms?: readonly (typeof ALGORITHMS)[number][];
  /** By default 5 s. */
  clockToleranceMs?: number;
  /** Lets keys be fetched over plain HTTP from a host other than loopback. */
  allowInsecureHttp?: boolean;
  /** Replaces the global `fetch` for discovery and keys. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Hears the cause of each 503, which the caller is not told. By default `console.error`. */
  onError?: (error: unknown) => void;
}

type WithoutDefault = 'authenticate' | 'jwksUri' | 'groups';

export type Settings = Required<Omit<GuardOptions, WithoutDefault>> & Pick<GuardOptions, WithoutDefault>;

type Rule = readonly [holds: (value: unknown) => boolean, expectation: string];

const isFunction = (value: unknown): boolean => typeof value === 'function';
const isIds = (value: unknown): value is string[] => Array.isArray(value) && value.every(isId);
const isUrl = (value: unknown): boolean => typeof value === 'string' && URL.canParse(value);

const FUNCTION: Rule = [isFunction, 'a function'];
const FLAG: Rule = [(value) => typeof value === 'boolean', 'true or false'];
const DURATION: Rule = [(value) => Number.isFinite(value) && Number(value) >= 0, 'a number, 0 or more'];

// jose skips the test of an issuer or audience that is undefined, as an unset variable would make it.
const RULES: Record<keyof GuardOptions, Rule> = {
  sayso: [(value) => isObject(value) && isFunction(value.checkBatch), 'a Sayso client'],
  issuer: [isId, 'a string that is not empty'],
  audience: [(value) => isId(value) || (isIds(value) && value.length > 0), 'one name or several'],
  claims: [isFunction, 'a preset, such as keycloak'],
  firstParty: [isIds, 'an array of client ids'],
  machines: [(value) => isObject(value) && isIds(Object.values(value)), 'principals by client id'],
  trustedWorkers: [isIds, 'an array of client ids'],
  requireRun: [
    (value) => typeof value === 'boolean' || isIds(value),
    'true, false or an array of client ids',
  ],
  groups: [(value) => value === undefined || isGroupsClaim(value), '{ claim }, or { claim, prefix }'],
  observeOnly: FLAG,
  onDisagreement: FUNCTION,
  authenticate: [(value) => value === undefined || isFunction(value), 'a function'],
  jwksUri: [(value) => value === undefined || isUrl(value), 'a URL'],
  keysMaxAgeMs: DURATION,
  algorithms: [
    (value) => isIds(value) && value.length > 0 && value.every((name) => ALGORITHMS.some((a) => a === name)),
    `some of ${ALGORITHMS.join(', ')}`,
  ],
  clockToleranceMs: DURATION,
  allowInsecureHttp: FLAG,
  fetch: FUNCTION,
  onError: FUNCTION,
};

const DEFAULTS = {
  claims: rfc9068,
  firstParty: [],
  machines: {},
  trustedWorkers: [],
  requireRun: false,
  observeOnly: false,
  onDisagreement: (disagreement) => console.warn('Sayso disagrees:', JSON.stringify(disagreement)),
  keysMaxAgeMs: 60_000,
  algorithms: ALGORITHMS,
  clockToleranceMs: 5000,
  allowInsecureHttp: false,
  fetch: (url, init) => fetch(url, init),
  onError: (error) => console.error('The Sayso guard got no answer:', error),
} satisfies Partial<GuardOptions>;

export function settingsOf(options: GuardOptions): Settings {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const stray = given.find(([name]) => !Object.hasOwn(RULES, name));
  if (stray) throw new RefusedError('invalid_option', `${stray[0]}: is not one of the guard's options`);

  const settings: Record<string, unknown> = { ...DEFAULTS, ...Object.fromEntries(given) };
  for (const [name, [holds, expectation]] of Object.entries(RULES)) {
    if (!holds(settings[name])) throw new RefusedError('invalid_option', `${name}: must be ${expectation}`);
  }
  if (options.groups && options.trustedWorkers?.length) {
    const problem = "a worker's token lacks the person's groups, so a block on one would be missed";
    throw new RefusedError('invalid_option', `groups: does not go with trustedWorkers: ${problem}`);
  }
  return settings as Settings;
}
