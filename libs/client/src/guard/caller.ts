import { MAX_PRIOR_ACTORS } from '../chain-headers.js';
import { RefusedError } from '../errors.js';
import { isObject } from '../json.js';
import type { Delegation, SentFact } from '../wire.js';
import type { Claims } from './claims.js';
import { GuardError } from './guard-error.js';
import type { ClaimedChain } from './headers.js';
import { ID_RULE, isId } from './ids.js';

/** Who is calling. It never holds the token, so it cannot be passed on by mistake. */
export interface VerifiedCaller {
  readonly principal: string;
  readonly client?: string;
  readonly scopes: readonly string[];
  /** When the principal signed in: `auth_time`, else `iat`. */
  readonly issuedAt?: Date;
  readonly expiresAt?: Date;
  /** Absent only for a person who acts directly. */
  readonly delegation?: Delegation;
  /** Nothing in the token says whether a person is behind it, so the grants of group `*` do not count. */
  readonly excludeEveryone?: true;
  /** They go with each of the caller's checks: the token's groups, if the option `groups` is set. */
  readonly facts?: readonly SentFact[];
  readonly claims?: Claims;
}

/** Whom one of the service's own credentials stands for. With a `delegation`, it is in an agent's hands. */
export type Identity = Pick<VerifiedCaller, 'principal' | 'delegation' | 'expiresAt' | 'facts'>;

const IDENTITY_FIELDS = ['principal', 'delegation', 'expiresAt', 'facts'];

export function callerOfIdentity(identity: Identity): VerifiedCaller {
  const fault = faultOf(identity);
  if (fault) throw new RefusedError('invalid_option', `authenticate: in its result, ${fault}`);
  return { ...identity, scopes: identity.delegation?.scopes ?? [] };
}

function faultOf(identity: unknown): string | undefined {
  if (!isObject(identity) || !isId(identity.principal)) return `principal ${ID_RULE}`;
  // `scopes` or `actor` beside the principal would look like a limit, and limit nothing.
  const stray = Object.keys(identity).find((name) => !IDENTITY_FIELDS.includes(name));
  if (stray !== undefined) return `${stray} is not one of ${IDENTITY_FIELDS.join(', ')}`;
  const { delegation, expiresAt, facts } = identity;
  if (facts !== undefined && !Array.isArray(facts)) return 'facts must be an array';
  if (expiresAt !== undefined && !(expiresAt instanceof Date)) return 'expiresAt must be a Date';
  if (delegation === undefined) return undefined;
  const isWhole = isObject(delegation) && isId(delegation.actor) && Array.isArray(delegation.scopes);
  return isWhole ? undefined : 'delegation needs an actor and an array of scopes';
}

/** Adds what the headers claim after what the credential proves. Nothing here can widen what the caller may do. */
export function withChain(caller: VerifiedCaller, claimed: ClaimedChain | undefined): VerifiedCaller {
  const proven = caller.delegation ?? (claimed && delegationToClient(caller));
  if (!proven) return caller;

  const run = proven.run ?? claimed?.run;
  if (claimed?.run !== undefined && claimed.run !== run) {
    throw new GuardError('invalid_request', 'Sayso-Run: the credential belongs to another run');
  }
  const others = new Set([...(proven.priorActors ?? []), ...(claimed?.actors ?? [])]);
  others.delete(proven.actor);
  if (others.size > MAX_PRIOR_ACTORS) {
    throw new GuardError('invalid_request', `a chain has at most ${MAX_PRIOR_ACTORS} prior actors`);
  }
  const scopes = proven.scopes.filter((scope) => claimed?.scopes?.includes(scope) ?? true);
  return {
    ...caller,
    scopes,
    ...(claimed?.excludeEveryone && { excludeEveryone: true }),
    delegation: { ...proven, scopes, priorActors: [...others], ...(run !== undefined && { run }) },
  };
}

/** The headers admit that an agent holds a person's own token. To ignore them would let a stopped run go on. */
function delegationToClient({ client, scopes, issuedAt }: VerifiedCaller): Delegation {
  if (client !== undefined) return { actor: client, scopes, issuedAt };
  throw new GuardError(
    'invalid_request',
    "Sayso-Run, Sayso-Prior-Actors and Sayso-Scopes need an agent's credential",
  );
}
