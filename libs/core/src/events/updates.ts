import { canonicalJson, compareBytewise, type EventBody } from '#api';
import {
  BLOCKED,
  confinementOf,
  DETACHED,
  KEEPS_BLOCKS,
  MARK,
  NEVER,
  ownUpdate,
  SUBTREE_REVOCATION,
  SUSPENDED,
  UNBLOCKED,
  UNSUSPENDED,
  type Update,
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

const RESOURCE_FIELDS = ['type', 'parent', 'inherit', 'properties'] as const;

/** What an event means, as far as that does not depend on the tree. `write/apply.ts` adds the rest. */
export function updatesOf({ type, data }: EventBody): Update[] {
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
      return [ownUpdate(roleKey(data.role), 'definition', canonicalJson(definition), confinementOf(under))];
    }
    case 'role.deleted':
      return [ownUpdate(roleKey(data.role), 'deletion', MARK, confinementOf(data.under))];
    case 'role.released':
      return [ownUpdate(roleKey(data.role), 'release', MARK)];
    case 'role.confined':
      return [onResource(data, 'confinement', resourceKey(data.under), data.role)];
    case 'member.added':
      return [membership(data, data.expiresAt ?? NEVER)];
    case 'member.removed':
      return [membership(data, null)];
    case 'group.deleted':
      return [ownUpdate(groupKey(data.group), 'deletion', MARK, data.keepBlocks ? KEEPS_BLOCKS : '')];
    case 'resource.upserted': {
      const owner = resourceKey(data.resource);
      const updates: Update[] = [ownUpdate(owner, 'type', data.type)];
      if (data.parent !== undefined) {
        updates.push(ownUpdate(owner, 'parent', data.parent === null ? DETACHED : resourceKey(data.parent)));
      }
      if (data.inherit != null) updates.push(ownUpdate(owner, 'inherit', data.inherit ? 'true' : 'false'));
      if (data.properties != null)
        updates.push(ownUpdate(owner, 'properties', canonicalJson(data.properties)));
      return updates;
    }
    case 'workspace.migrated': {
      const owner = resourceKey(data.workspace);
      const move = ownUpdate(owner, 'parent', resourceKey(data.to));
      return (data.directGrants ?? 'keep') === 'keep'
        ? [move]
        : [move, ownUpdate(owner, 'grantCutoff', MARK)];
    }
    case 'resource.deleted': {
      const owner = resourceKey(data.resource);
      return [
        ownUpdate(owner, 'deletion', MARK),
        ...RESOURCE_FIELDS.map((field) => ownUpdate(owner, field, null)),
      ];
    }
    case 'grants.revoked':
      return [ownUpdate(resourceKey(data.resource), 'grantCutoff', MARK)];
    case 'inheritance.revoked':
      return [ownUpdate(resourceKey(data.resource), 'inheritCutoff', MARK)];
    case 'access.revoked':
      return [ownUpdate(subjectKey(data), SUBTREE_REVOCATION, resourceKey(data.resource))];
    case 'access.blocked':
      return [onResource(data, 'block', BLOCKED)];
    case 'access.unblocked':
      return [onResource(data, 'block', UNBLOCKED)];
    case 'principal.upserted':
      return [ownUpdate(principalKey(data.principal), 'properties', canonicalJson(data.properties))];
    case 'principal.suspended': {
      const [owner, hold] = [principalKey(data.principal), data.hold ?? ''];
      const suspension = ownUpdate(owner, 'suspension', SUSPENDED, hold);
      return data.revokeSessions
        ? [suspension, ownUpdate(owner, 'sessionCutoff', SUSPENDED + hold)]
        : [suspension];
    }
    case 'principal.reinstated':
      return [ownUpdate(principalKey(data.principal), 'suspension', UNSUSPENDED, data.hold ?? '')];
    case 'principal.deleted': {
      const owner = principalKey(data.principal);
      return [
        ownUpdate(owner, 'deletion', MARK, data.keepBlocks ? KEEPS_BLOCKS : ''),
        ownUpdate(owner, 'properties', null),
      ];
    }
    case 'sessions.revoked':
      return [ownUpdate(principalKey(data.principal), 'sessionCutoff', MARK)];
    case 'run.stopped':
      return [ownUpdate(runKey(data.run), 'stop', MARK)];
    case 'source.synced':
      return [ownUpdate(sourceKey(data.source), 'listing', MARK)];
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

function onResource<Kind extends 'grant' | 'soleRole' | 'confinement' | 'block'>(
  data: Subject & { resource: string },
  kind: Kind,
  value: Update<Kind>['value'],
  qualifier = '',
): Update {
  return { owner: subjectKey(data), target: resourceKey(data.resource), kind, qualifier, value } as Update;
}

function membership(
  data: Subject & { group: string; subgroup?: Optional<string> },
  value: string | null,
): Update {
  const owner = subjectKey({ principal: data.principal, group: data.subgroup });
  return { owner, target: groupKey(data.group), kind: 'membership', qualifier: '', value };
}
