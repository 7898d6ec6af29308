import type { EventData, EventType } from '../events.js';
import { flag, id, idsUpTo, oneOf, optional, origin, properties, type Rule, time } from './rules.js';

export interface EventKind<Field extends PropertyKey = string> {
  readonly fields: Readonly<Record<Field, Rule>>;
  /** The fields that may name what the event is about. Exactly one is given, and it keys the record. */
  readonly about: readonly Field[];
  /** It can take access away, so that a doubt about it is a warning and no refusal. */
  readonly revokes?: true;
}

const SUBJECT = ['principal', 'group'] as const;
const MEMBER = ['principal', 'subgroup'] as const;

const onResource = { principal: optional(id), group: optional(id), resource: id };
const membership = { group: id, principal: optional(id), subgroup: optional(id) };
const expiresAt = optional(time);
const keepBlocks = optional(flag);
const hold = { principal: id, hold: optional(id) };
const ofResource = { fields: { resource: id }, about: ['resource'] } as const;

/** The compiler holds this to `EventData`, and a test holds it to the server's catalog. */
export const CATALOG: { readonly [Type in EventType]: EventKind<keyof EventData[Type]> } = {
  'role.granted': { fields: { ...onResource, role: id, expiresAt }, about: SUBJECT },
  'role.revoked': { fields: { ...onResource, role: id }, about: SUBJECT, revokes: true },
  'role.changed': {
    fields: { ...onResource, role: id, expiresAt, revokeOnly: optional(flag) },
    about: SUBJECT,
    revokes: true,
  },
  'role.defined': {
    fields: { role: id, verbs: idsUpTo(1000), includes: optional(idsUpTo(100)), under: optional(id) },
    about: ['role'],
  },
  'role.deleted': {
    fields: { role: id, under: optional(id), force: optional(flag) },
    about: ['role'],
    revokes: true,
  },
  'role.released': { fields: { role: id }, about: ['role'], revokes: true },
  'role.confined': { fields: { ...onResource, role: id, under: id }, about: SUBJECT },
  'member.added': { fields: { ...membership, expiresAt }, about: MEMBER },
  'member.removed': { fields: { ...membership, keepBlocks }, about: MEMBER, revokes: true },
  'group.deleted': { fields: { group: id, keepBlocks }, about: ['group'], revokes: true },
  'resource.upserted': {
    fields: {
      resource: id,
      type: id,
      parent: optional(id),
      inherit: optional(flag),
      properties: optional(properties),
    },
    about: ['resource'],
  },
  'workspace.migrated': {
    fields: { workspace: id, to: id, directGrants: optional(oneOf('keep', 'revoke', 'revoke-subtree')) },
    about: ['workspace'],
    revokes: true,
  },
  'resource.deleted': { ...ofResource, revokes: true },
  'grants.revoked': { ...ofResource, revokes: true },
  'inheritance.revoked': { ...ofResource, revokes: true },
  'access.revoked': { fields: onResource, about: SUBJECT, revokes: true },
  'access.blocked': { fields: onResource, about: SUBJECT, revokes: true },
  'access.unblocked': { fields: onResource, about: SUBJECT },
  'principal.upserted': { fields: { principal: id, properties }, about: ['principal'] },
  'principal.suspended': {
    fields: { ...hold, revokeSessions: optional(flag) },
    about: ['principal'],
    revokes: true,
  },
  'principal.reinstated': { fields: hold, about: ['principal'] },
  'principal.deleted': { fields: { principal: id, keepBlocks }, about: ['principal'], revokes: true },
  'sessions.revoked': { fields: { principal: id }, about: ['principal'], revokes: true },
  'run.stopped': { fields: { run: id }, about: ['run'], revokes: true },
  'source.synced': { fields: { source: origin }, about: ['source'] },
};
