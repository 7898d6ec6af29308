import { canonicalJson, compareBytewise, type EventBody, type Holders, PARENT } from '#api';
import {
  BLOCKED,
  confinementOf,
  DETACHED,
  EXPIRED,
  grantQualifier,
  KEEPS_BLOCKS,
  MARK,
  ownUpdate,
  SUBTREE_REVOCATION,
  SUSPENDED,
  UNBLOCKED,
  UNSUSPENDED,
  type Update,
} from '../facts/fact.js';
import {
  groupKey,
  holdersKey,
  principalKey,
  resourceKey,
  type ResourceKey,
  roleKey,
  runKey,
  sourceKey,
  type SubjectKey,
  tokenKey,
} from '../facts/keys.js';
import { valueOf } from '../facts/validity.js';

type Optional<Value> = Value | null | undefined;

interface Subject {
  principal?: Optional<string>;
  group?: Optional<string>;
  holders?: Optional<Holders>;
}

const RESOURCE_FIELDS = ['type', 'parent', 'inherit', 'properties'] as const;

/** What an event means, as far as that does not depend on the tree. `write/apply.ts` adds the rest. */
export function updatesOf({ type, data }: EventBody): Update[] {
  switch (type) {
    case 'role.granted':
      return [grant(data, valueOf(data))];
    case 'role.revoked':
      return data.label == null
        ? [grant(data, null), onResource(data, 'roleCutoff', MARK, data.role)]
        : [grant(data, null)];
    case 'role.changed':
      return [
        onResource(data, 'soleRole', MARK, data.role),
        ...(data.revokeOnly ? [] : [grant(data, valueOf(data))]),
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
      return [
        onResource(data, 'confinement', resourceKey(data.under), grantQualifier(data.role, data.label)),
      ];
    case 'member.added':
      return [membership(data, valueOf(data))];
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
        : [move, cutoff(owner, data.directGrants === 'revoke-subtree')];
    }
    case 'link.added':
      return [link(data, data.link === PARENT ? resourceKey(data.to) : valueOf(data))];
    case 'link.removed':
      return data.link === PARENT && data.keepBlocks
        ? [ownUpdate(resourceKey(data.resource), 'inheritCutoff', MARK, resourceKey(data.to))]
        : [link(data, null)];
    case 'resource.deleted': {
      const owner = resourceKey(data.resource);
      return [
        ownUpdate(owner, 'deletion', MARK),
        ...RESOURCE_FIELDS.map((field) => ownUpdate(owner, field, null)),
      ];
    }
    case 'grants.revoked':
      return [cutoff(resourceKey(data.resource), data.subtree)];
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
    case 'principal.deleted':
    case 'principal.erased': {
      const owner = principalKey(data.principal);
      return [
        ownUpdate(
          owner,
          'deletion',
          MARK,
          type === 'principal.erased' || data.keepBlocks ? KEEPS_BLOCKS : '',
        ),
        ownUpdate(owner, 'properties', null),
      ];
    }
    case 'sessions.revoked':
      return [ownUpdate(principalKey(data.principal), 'sessionCutoff', MARK)];
    case 'delegation.revoked':
      return [ownUpdate(principalKey(data.principal), 'agentBlock', BLOCKED, data.actor)];
    case 'delegation.allowed':
      return [ownUpdate(principalKey(data.principal), 'agentBlock', UNBLOCKED, data.actor)];
    case 'run.started': {
      const address = {
        owner: runKey(data.run),
        target: principalKey(data.principal),
        qualifier: data.actor,
      };
      const start: Update = { ...address, kind: 'start', value: valueOf(data) };
      if (!data.limits) return [start];
      const limits = data.limits.map(({ verbs, resource }) =>
        canonicalJson({ resource, verbs: inOrder(verbs) }),
      );
      return [start, { ...address, kind: 'limits', value: `[${inOrder(limits).join()}]` }];
    }
    case 'run.bound':
      return [ownUpdate(tokenKey(data.token), 'binding', data.expiresAt, data.run)];
    case 'run.used':
      return [ownUpdate(runKey(data.run), 'use', MARK, data.verb)];
    case 'run.stopped':
      return [ownUpdate(runKey(data.run), 'stop', data.expired ? EXPIRED : MARK)];
    case 'source.synced':
      return [ownUpdate(sourceKey(data.source), 'listing', MARK)];
  }
}

function cutoff(resource: ResourceKey, isSubtree: Optional<boolean>): Update {
  return ownUpdate(resource, isSubtree ? 'subtreeCutoff' : 'grantCutoff', MARK);
}

function inOrder(names: readonly string[]): string[] {
  return [...new Set(names)].sort(compareBytewise);
}

function subjectKey({ principal, group, holders }: Subject): SubjectKey {
  if (principal != null) return principalKey(principal);
  if (group != null) return groupKey(group);
  if (holders) return holdersKey(holders);
  throw new TypeError('A validated event always has a subject');
}

function onResource<Kind extends 'grant' | 'roleCutoff' | 'soleRole' | 'confinement' | 'block'>(
  data: Subject & { resource: string },
  kind: Kind,
  value: Update<Kind>['value'],
  qualifier = '',
): Update {
  return { owner: subjectKey(data), target: resourceKey(data.resource), kind, qualifier, value } as Update;
}

function grant(
  data: Subject & { resource: string; role: string; label?: Optional<string> },
  value: string | null,
): Update {
  return onResource(data, 'grant', value, grantQualifier(data.role, data.label));
}

function link(data: { resource: string; link: string; to: string }, value: string | null): Update {
  const [owner, target] = [resourceKey(data.resource), resourceKey(data.to)];
  return data.link === PARENT
    ? ownUpdate(owner, 'parent', value === null ? null : target, target)
    : { owner, target, kind: 'link', qualifier: data.link, value };
}

function membership(
  data: Subject & { group: string; subgroup?: Optional<string> },
  value: string | null,
): Update {
  const owner = subjectKey({ principal: data.principal, group: data.subgroup });
  return { owner, target: groupKey(data.group), kind: 'membership', qualifier: '', value };
}
