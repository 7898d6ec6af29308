// Two tenants and their operator. Every id that Acme's key must never learn has "secret" in it.
import { POLICY } from './api.js';
import { event, link, place } from './relations-world.js';

export const verb = 'documents:read';

export const CONFINED_POLICY = {
  roles: { ...POLICY.roles, banned: {} },
  links: ['related', 'owner'],
  rules: { [verb]: '(granted or owner or viewer of related) but not banned' },
  budgets: [{ verbs: ['members:invite'], max: 5, per: '1h' }],
  administration: { 'role.granted': 'members:invite' },
};

export const granted = (subject, role, resource) => event('role.granted', { ...subject, role, resource });
export const added = (group, member) => event('member.added', { group, ...member });

const FROM_OPERATOR = { source: 'secret-source' };

/** Each inner list is one request. `ws_joined` was another tenant's first, and `acme/ws_left` is now. */
export const CONFINED_WORLD = [
  [
    ...[
      place('secret_region', 'region'),
      place('acme', 'organization', 'secret_region'),
      place('secret_org', 'organization'),
    ],
    ...[
      place('ws', 'workspace', 'acme'),
      place('acme/ws_left', 'workspace', 'acme'),
      place('secret_ws', 'workspace', 'secret_org'),
    ],
    ...[
      place('ws_joined', 'workspace', 'secret_org'),
      place('doc', 'doc', 'ws'),
      place('doc_shared', 'doc', 'secret_ws'),
    ],
    ...[link('doc_shared', 'parent', 'ws'), link('doc', 'related', 'secret_ws')],
    event('role.defined', { role: 'secret_role', verbs: [verb], under: 'secret_org' }),
    event('role.defined', { role: 'regional', verbs: [verb], under: 'secret_region' }),
    granted({ principal: 'ann' }, 'admin', 'acme'),
    granted({ principal: 'secret_staff' }, 'admin', '*'),
    granted({ principal: 'secret_user' }, 'secret_role', 'secret_ws'),
    granted({ principal: 'secret_former' }, 'viewer', 'ws_joined'),
    granted({ group: 'secret_group' }, 'viewer', 'secret_region'),
    granted({ holders: { resource: 'secret_ws', role: 'viewer' } }, 'viewer', 'ws'),
    granted({ principal: 'guest' }, 'viewer', 'secret_ws'),
    granted({ principal: 'guest' }, 'viewer', 'secret/row'),
    granted({ principal: 'mover' }, 'viewer', 'secret_org'),
    granted({ group: 'acme/leavers' }, 'viewer', 'acme/ws_left'),
    granted({ group: '*' }, 'viewer', 'doc_shared'),
    ...[added('secret_group', { principal: 'bo' }), added('acme/leavers', { principal: 'cy' })],
    event('access.blocked', { principal: 'di', resource: 'secret_region' }),
    event('access.blocked', { group: 'acme/walled', resource: 'secret_org' }),
    event('access.blocked', { principal: 'ann', resource: 'secret/row' }),
    event('principal.suspended', { principal: 'secret_suspect' }),
    event('resource.deleted', { resource: 'secret_gone' }),
  ].map((each) => ({ ...each, ...FROM_OPERATOR })),
  [
    event('workspace.migrated', { workspace: 'acme/ws_left', to: 'secret_org' }),
    event('workspace.migrated', { workspace: 'ws_joined', to: 'acme', directGrants: 'revoke' }),
  ],
  [granted({ principal: 'secret_later' }, 'viewer', 'acme/ws_left')],
];

export const ACME_KEY = {
  name: 'acme',
  scopes: ['check', 'audit', 'write'],
  under: 'acme',
  idPrefix: 'acme/',
};
export const OTHER_KEY = { name: 'other', scopes: ['check'], under: 'secret_org', idPrefix: 'secret/' };
