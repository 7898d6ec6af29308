import { z } from 'zod';
import { type EventBody, formatStamp, isRevocation, MAX_SKEW, SaysoError, type Stamp, validate } from '#api';
import { deleteUser, suspend } from '../common/directory-events.js';
import type { Signal } from '../common/intake.js';
import { isNarrowed, principalOf } from './subjects.js';
import type { SecurityEventToken } from './tokens.js';

const CAEP = 'https://schemas.openid.net/secevent/caep/event-type';
const RISC = 'https://schemas.openid.net/secevent/risc/event-type';
const OAUTH = 'https://schemas.openid.net/secevent/oauth/event-type';

const SECOND: Stamp = 1_000_000;

/** As seconds this is in the year 5138, and as milliseconds in 1973. */
const LEAST_MILLISECONDS = 1e11;

const payloadSchema = z.object({
  subject: z.unknown().optional(),
  // `iat` stands in for a bad one, which is no reason to lose a revocation.
  event_timestamp: z.number().positive().optional().catch(undefined),
});

type Meaning = (about: { principal: string; hold: string }) => EventBody[];

const signOut: Meaning = ({ principal }) => [{ type: 'sessions.revoked', data: { principal } }];

const MEANINGS = new Map<string, Meaning>([
  [`${CAEP}/session-revoked`, signOut],
  [`${RISC}/sessions-revoked`, signOut],
  [`${RISC}/credential-compromise`, signOut],
  [`${OAUTH}/tokens-revoked`, signOut],
  [`${RISC}/account-disabled`, (about) => [suspend(about)]],
  [
    `${RISC}/account-enabled`,
    ({ principal, hold }) => [{ type: 'principal.reinstated', data: { principal, hold } }],
  ],
  [`${RISC}/account-purged`, (about) => [suspend(about), deleteUser(about.principal)]],
]);

/** It gives no access, and destroys no grant. */
const isSafeToWiden = ({ type }: EventBody): boolean =>
  type === 'sessions.revoked' || type === 'principal.suspended';

/** A whole second does not say when in it, so a revocation takes its end and anything else its start. */
function stampFrom(timestamp: number, revokes: boolean): Stamp {
  if (timestamp >= LEAST_MILLISECONDS) return Math.round(timestamp * 1000);
  return Math.round(timestamp * SECOND) + (revokes && Number.isInteger(timestamp) ? SECOND - 1 : 0);
}

/** What the token's event of this type means, if it bears on access. */
export function signalOf({ issuer, claims }: SecurityEventToken, type: string): Signal | undefined {
  const meaning = MEANINGS.get(type);
  if (!meaning) return undefined;
  const payload = validate(payloadSchema, claims.events[type], 'invalid_request', ['events', type]);
  const source = `ssf:${issuer.issuer}`;
  const principal = principalOf([claims.sub_id, payload.subject], issuer);
  const meant = meaning({ principal, hold: source });
  const bodies = [claims.sub_id, payload.subject].some(isNarrowed) ? meant.filter(isSafeToWiden) : meant;
  if (bodies.length === 0)
    throw new SaysoError('invalid_request', 'subject: must name only a user, to enable them everywhere');

  const revokes = bodies.every((body) => isRevocation(body.type));
  const issued = stampFrom(claims.iat, revokes);
  const happened = stampFrom(payload.event_timestamp ?? claims.iat, revokes);
  // Judged against the token and not our clock, so that a replay gets the same time.
  const stamp = happened > issued + MAX_SKEW ? issued : happened;
  const id = `${claims.jti}/${type.slice(type.lastIndexOf('/') + 1)}`;
  return { source, id, time: formatStamp(stamp), bodies };
}
