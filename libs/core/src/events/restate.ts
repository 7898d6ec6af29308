import { type CloudEvent, type EventType, formatStamp, type JsonObject, PARENT } from '#api';
import {
  BLOCKED,
  DETACHED,
  EXPIRED,
  type Fact,
  KEEPS_BLOCKS,
  labelOf,
  linkIn,
  MARK,
  roleOf,
  SUBTREE_REVOCATION,
  SUSPENDED,
} from '../facts/fact.js';
import { idOf, isGroupKey, isResourceKey, isRoleKey, subjectOf } from '../facts/keys.js';
import { statedIn } from '../facts/validity.js';

/** A fact with its owner's `type` fact beside it, since every `resource.upserted` has to name a type. */
export interface FactInContext extends Omit<Fact, 'raisedIn' | 'notes'> {
  readonly ownerType: string | null;
  readonly ownerTypeStamp: number | null;
}

/**
 * An event that updates this fact and changes nothing else: the inverse of `updatesOf`.
 * There is none for a field that a deletion cleared, as the deletion's own event clears it again.
 */
export function restate(fact: FactInContext): CloudEvent | undefined {
  const body = bodyOf(fact);
  if (!body) return undefined;
  const [type, data] = body;
  // One event can leave several facts. Under its own id, all but the first would be dropped as duplicates.
  const [source, originid] = [fact.source ?? undefined, fact.eventId ?? undefined];
  const { by, reason } = fact.author ?? {};
  return { specversion: '1.0', type, time: formatStamp(fact.stamp), data, source, originid, by, reason };
}

function bodyOf(fact: FactInContext): [EventType, JsonObject] | undefined {
  const { kind, value, qualifier } = fact;
  const owner = idOf(fact.owner);
  const target = idOf(fact.target);
  const isGroup = isGroupKey(fact.owner);
  const subject = subjectOf(fact.owner);
  // A sync restates every fact of its source, and a spread costs more than all the rest.
  const grant = (more?: object): JsonObject =>
    Object.assign(
      subjectOf(fact.owner),
      { role: roleOf(fact), resource: target, label: labelOf(fact) },
      more,
    );
  const member = (more?: object): JsonObject =>
    Object.assign(isGroup ? { group: target, subgroup: owner } : { group: target, principal: owner }, more);

  const link = linkIn(
    kind === 'formerParent' ? { ...fact, kind: 'parent', qualifier: qualifier.replace(/^\d+/, '') } : fact,
  );
  if (link) {
    const data = { resource: owner, link: link.name, to: idOf(link.to) };
    if (value === null) return ['link.removed', data];
    return ['link.added', kind === 'link' ? { ...data, ...statedIn(value) } : data];
  }

  if (value === null) {
    if (kind === 'grant') return ['role.revoked', grant()];
    return kind === 'membership' ? ['member.removed', member()] : undefined;
  }
  // Without a type the resource was deleted later, and that deletion ends whichever type is named here.
  const upsert = (fields: JsonObject): [EventType, JsonObject] => [
    'resource.upserted',
    { resource: owner, type: fact.ownerType ?? 'deleted', ...fields },
  ];

  switch (kind) {
    case 'grant':
      return ['role.granted', grant(statedIn(value))];
    case 'roleCutoff':
      return ['role.revoked', grant()];
    case 'soleRole':
      return ['role.changed', grant({ revokeOnly: true })];
    case 'confinement':
      return ['role.confined', grant({ under: idOf(value) })];
    case 'block':
      return [value === BLOCKED ? 'access.blocked' : 'access.unblocked', { ...subject, resource: target }];
    case 'membership':
      return ['member.added', member(statedIn(value))];
    case SUBTREE_REVOCATION:
      return ['access.revoked', { ...subject, resource: idOf(value) }];
    case 'suspension':
      return [
        value === SUSPENDED ? 'principal.suspended' : 'principal.reinstated',
        { ...subject, hold: fact.qualifier || undefined },
      ];
    case 'sessionCutoff':
      if (value === MARK) return ['sessions.revoked', subject];
      return [
        'principal.suspended',
        { ...subject, hold: value.slice(SUSPENDED.length) || undefined, revokeSessions: true },
      ];
    case 'type':
      return upsert({});
    case 'parent':
    case 'formerParent':
      if (value === DETACHED) return upsert({ parent: null });
      return fact.ownerType !== null && fact.stamp === fact.ownerTypeStamp
        ? upsert({ parent: idOf(value) })
        : ['workspace.migrated', { workspace: owner, to: idOf(value) }];
    case 'inherit':
      return upsert({ inherit: value === 'true' });
    case 'grantCutoff':
      return ['grants.revoked', { resource: owner }];
    case 'subtreeCutoff':
      return ['grants.revoked', { resource: owner, subtree: true }];
    case 'inheritCutoff':
      return qualifier === ''
        ? ['inheritance.revoked', { resource: owner }]
        : ['link.removed', { resource: owner, link: PARENT, to: idOf(qualifier), keepBlocks: true }];
    case 'properties': {
      const properties: unknown = JSON.parse(value);
      return isResourceKey(fact.owner)
        ? upsert({ properties })
        : ['principal.upserted', { ...subject, properties }];
    }
    case 'deletion':
    case 'formerDeletion':
      // The policy may have taken the name since.
      if (isRoleKey(fact.owner))
        return ['role.deleted', { role: owner, under: fact.qualifier || undefined, force: true }];
      if (isResourceKey(fact.owner)) return ['resource.deleted', { resource: owner }];
      return [
        isGroup ? 'group.deleted' : 'principal.deleted',
        { ...subject, keepBlocks: fact.qualifier === KEEPS_BLOCKS || undefined },
      ];
    case 'erasure':
      return ['principal.erased', subject];
    case 'release':
      return ['role.released', { role: owner }];
    case 'listing':
      return fact.qualifier === '' ? ['source.synced', { source: owner }] : undefined;
    case 'stop':
      return ['run.stopped', { run: owner, expired: value === EXPIRED || undefined }];
    case 'start':
      return ['run.started', { run: owner, principal: target, actor: qualifier, ...statedIn(value) }];
    case 'limits':
      return [
        'run.started',
        { run: owner, principal: target, actor: qualifier.split('\t')[0], limits: JSON.parse(value) },
      ];
    case 'use':
      return ['run.used', { run: owner, verb: qualifier }];
    case 'binding':
      return ['run.bound', { run: qualifier, token: owner, expiresAt: value }];
    case 'agentBlock':
      return [
        value === BLOCKED ? 'delegation.revoked' : 'delegation.allowed',
        { ...subject, actor: qualifier },
      ];
    case 'definition':
      return ['role.defined', { role: owner, ...(JSON.parse(value) as JsonObject) }];
    case 'link':
    case 'share':
    case 'inUse':
    case 'large':
    case 'leftParent':
    case 'listed':
    case 'document':
    case 'apiKey':
    case 'erasing':
      return undefined;
  }
}
