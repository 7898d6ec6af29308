import { canonicalJson, compareBytewise, type EventBody } from '#api';
import {
  BLOCKED,
  type Claim,
  confinementOf,
  DETACHED,
  type FactKind,
  KEEPS_BLOCKS,
  MARK,
  NEVER,
  ownClaim,
  SUSPENDED,
  UNBLOCKED,
  UNSUSPENDED,
} from '../facts/fact.js';
import {
  groupKey,
  principalKey,
  resourceKey,
  roleKey,
  runKey,
  sourceKey,
  type SubjectKey,
} from '../facts/keys.js';

type Optional<Value> = Value | null | undefined;

interface Subject {
  principal?: Optional<string>;
  group?: Optional<string>;
}

const RESOURCE_FIELDS: readonly FactKind[] = ['type', 'parent', 'inherit', 'properties'];

/** What an event means, as far as that does not depend on the tree. `write/apply.ts` adds the rest. */
export function claimsOf({ type, data }: EventBody): Claim[] {
  switch (type) {
    case 'role.granted':
      return [onResource(data, 'grant', data.expiresAt ?? NEVER, data.role)];
    case 'role.revoked':
      return [onResource(data, 'grant', null, data.role)];
    case 'role.changed':
      return [
        onResource(data, 'soleRole', MARK, data.role),
        ...(data.revokeOnly ? [] : [onResource(data, 'grant', data.expiresAt ?? NEVER, data.role)]),
      ];
    case 'role.defined': {
      const { verbs, includes, under } = data;
      const definition = {
        verbs: inOrder(verbs),
        includes: inOrder(includes ?? []),
        under: under ?? undefined,
      };
      return [ownClaim(roleKey(data.role), 'definition', canonicalJson(definition), confinementOf(under))];
    }
    case 'role.deleted':
      return [ownClaim(roleKey(data.role), 'deletion', MARK, confinementOf(data.under))];
    case 'role.released':
      return [ownClaim(roleKey(data.role), 'release', MARK)];
    case 'role.confined':
      return [onResource(data, 'confinement', resourceKey(data.under), data.role)];
    case 'member.added':
      return [membership(data, data.expiresAt ?? NEVER)];
    case 'member.removed':
      return [membership(data, null)];
    case 'group.deleted':
      return [ownClaim(groupKey(data.group), 'deletion', MARK, data.keepBlocks ? KEEPS_BLOCKS : '')];
    case 'resource.upserted': {
      const owner = resourceKey(data.resource);
      const claims = [ownClaim(owner, 'type', data.type)];
      if (data.parent !== undefined) {
        claims.push(ownClaim(owner, 'parent', data.parent === null ? DETACHED : resourceKey(data.parent)));
      }
      if (data.inherit != null) claims.push(ownClaim(owner, 'inherit', String(data.inherit)));
      if (data.properties != null) claims.push(ownClaim(owner, 'properties', canonicalJson(data.properties)));
      return claims;
    }
    case 'workspace.migrated': {
      const owner = resourceKey(data.workspace);
      const move = ownClaim(owner, 'parent', resourceKey(data.to));
      return (data.directGrants ?? 'keep') === 'keep' ? [move] : [move, ownClaim(owner, 'grantCutoff', MARK)];
    }
    case 'resource.deleted': {
      const owner = resourceKey(data.resource);
      return [
        ownClaim(owner, 'deletion', MARK),
        ...RESOURCE_FIELDS.map((field) => ownClaim(owner, field, null)),
      ];
    }
    case 'grants.revoked':
      return [ownClaim(resourceKey(data.resource), 'grantCutoff', MARK)];
    case 'inheritance.revoked':
      return [ownClaim(resourceKey(data.resource), 'inheritCutoff', MARK)];
    case 'access.revoked':
      return [ownClaim(subjectKey(data), 'departure', resourceKey(data.resource))];
    case 'access.blocked':
      return [onResource(data, 'block', BLOCKED)];
    case 'access.unblocked':
      return [onResource(data, 'block', UNBLOCKED)];
    case 'principal.upserted':
      return [ownClaim(principalKey(data.principal), 'properties', canonicalJson(data.properties))];
    case 'principal.suspended': {
      const [owner, hold] = [principalKey(data.principal), data.hold ?? ''];
      const suspension = ownClaim(owner, 'suspension', SUSPENDED, hold);
      return data.revokeSessions
        ? [suspension, ownClaim(owner, 'sessionCutoff', SUSPENDED + hold)]
        : [suspension];
    }
    case 'principal.reinstated':
      return [ownClaim(principalKey(data.principal), 'suspension', UNSUSPENDED, data.hold ?? '')];
    case 'principal.deleted': {
      const owner = principalKey(data.principal);
      return [
        ownClaim(owner, 'deletion', MARK, data.keepBlocks ? KEEPS_BLOCKS : ''),
        ownClaim(owner, 'properties', null),
      ];
    }
    case 'sessions.revoked':
      return [ownClaim(principalKey(data.principal), 'sessionCutoff', MARK)];
    case 'run.stopped':
      return [ownClaim(runKey(data.run), 'stop', MARK)];
    case 'source.synced':
      return [ownClaim(sourceKey(data.source), 'listing', MARK)];
  }
}

function inOrder(names: readonly string[]): string[] {
  return [...new Set(names)].sort(compareBytewise);
}

function subjectKey({ principal, group }: Subject): SubjectKey {
  if (principal != null) return principalKey(principal);
  if (group != null) return groupKey(group);
  throw new TypeError('A validated event always has a subject');
}

function onResource(
  data: Subject & { resource: string },
  kind: FactKind,
  value: string | null,
  qualifier = '',
): Claim {
  return { owner: subjectKey(data), target: resourceKey(data.resource), kind, qualifier, value };
}

function membership(
  data: Subject & { group: string; subgroup?: Optional<string> },
  value: string | null,
): Claim {
  const owner = subjectKey({ principal: data.principal, group: data.subgroup });
  return { owner, target: groupKey(data.group), kind: 'membership', qualifier: '', value };
}
