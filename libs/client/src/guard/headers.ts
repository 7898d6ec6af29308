import {
  EXCLUDE_EVERYONE_HEADER,
  ORIGINATOR_HEADER,
  PRIOR_ACTORS_HEADER,
  RESERVATION_HEADER,
  RUN_HEADER,
  SCOPES_HEADER,
  SIGNED_IN_HEADER,
} from '../chain-headers.js';
import { GuardError } from './guard-error.js';
import { ID_RULE, isId } from './ids.js';

type WebHeaders = { get(name: string): string | null };
type NodeHeaders = Readonly<Record<string, string | readonly string[] | undefined>>;

/** Node's request, a framework's, or a web `Request`. */
export interface IncomingRequest {
  readonly headers: NodeHeaders | WebHeaders;
}

/** Gives a header by its name, with repeated values joined by commas. */
export type HeaderReader = (name: string) => string | undefined;

export function headerReaderOf({ headers }: IncomingRequest): HeaderReader {
  if (typeof headers.get === 'function') return (name) => (headers as WebHeaders).get(name) ?? undefined;
  return (name) => {
    const value = (headers as NodeHeaders)[name.toLowerCase()];
    return typeof value === 'string' ? value : value?.join(', ');
  };
}

export function bearerOf(header: HeaderReader): string | undefined {
  const [scheme, token, ...more] = (header('authorization') ?? '').trim().split(/\s+/);
  if (scheme?.toLowerCase() !== 'bearer') return undefined;
  if (token !== undefined && more.length === 0) return token;
  throw new GuardError('invalid_request', 'Authorization: must be "Bearer" and one token');
}

/** What the request says of its run, agents and limits. Nobody vouches for it. */
export interface ClaimedChain {
  run: string | undefined;
  actors: string[];
  scopes: string[] | undefined;
  excludeEveryone: boolean;
}

export function claimedChainOf(header: HeaderReader): ClaimedChain | undefined {
  const claims = [RUN_HEADER, PRIOR_ACTORS_HEADER, SCOPES_HEADER, EXCLUDE_EVERYONE_HEADER].map((name) =>
    header(name),
  );
  if (claims.every((claim) => claim === undefined)) return undefined;
  const [run, actors, scopes, excludeEveryone] = claims;
  return {
    run: run === undefined ? undefined : decodeId('Sayso-Run', run),
    actors: actors?.split(',').map((actor) => decodeId('Sayso-Prior-Actors', actor.trim())) ?? [],
    scopes: scopes
      ?.split(',')
      .filter(Boolean)
      .map((scope) => decodeId('Sayso-Scopes', scope.trim())),
    excludeEveryone: excludeEveryone !== undefined,
  };
}

export function reservationOf(header: HeaderReader): string | undefined {
  const reservation = header(RESERVATION_HEADER);
  return reservation === undefined ? undefined : decodeId('Sayso-Reservation', reservation);
}

/** The person whom a worker says that it acts for. */
export interface Originator {
  principal: string;
  issuedAt: Date;
}

export function originatorOf(header: HeaderReader): Originator | undefined {
  const principal = header(ORIGINATOR_HEADER);
  if (principal === undefined) return undefined;
  const signedIn = header(SIGNED_IN_HEADER) ?? '';
  const issuedAt = new Date(signedIn);
  if (issuedAt.toJSON() === signedIn)
    return { principal: decodeId('Sayso-On-Behalf-Of', principal), issuedAt };
  throw new GuardError(
    'invalid_request',
    'Sayso-Signed-In-At: must be a time such as 2027-01-31T09:00:00.000Z',
  );
}

/** Printable ASCII but the comma, which is how two headers would pass for one unknown run. */
const ENCODED = /^[\x21-\x2b\x2d-\x7e]+$/;

function decodeId(header: string, encoded: string): string {
  const id = ENCODED.test(encoded) ? percentDecoded(encoded) : undefined;
  if (isId(id)) return id;
  throw new GuardError('invalid_request', `${header}: an id ${ID_RULE}, percent-encoded`);
}

function percentDecoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}
