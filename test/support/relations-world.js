import { POLICY } from './api.js';

export const RELATIONS_POLICY = {
  roles: { ...POLICY.roles, member: {}, banned: {}, payer: { verbs: ['pay'] } },
  links: ['owner', 'org'],
  rules: {
    archive: 'owner or admin of org',
    publish: 'editor and member of org',
    comment: 'viewer but not banned',
  },
  conditions: { small: 'context.amount <= params.limit', before: 'now < timestamp(params.time)' },
};

export const event = (type, data) => ({ type, data });
export const link = (resource, name, to, more) => event('link.added', { resource, link: name, to, ...more });
export const unlink = (resource, name, to) => event('link.removed', { resource, link: name, to });
export const place = (resource, type, parent) => event('resource.upserted', { resource, type, parent });

export const EDITORS = { resource: 'project', role: 'editor' };
export const SMALL = { name: 'small', params: { limit: 100 } };

/** `doc` is in a folder and a project. Ann owns it, edits the project, and so may read `memo`. */
export const RELATIONS_WORLD = [
  place('folder', 'folder', 'drive'),
  place('doc', 'doc', 'folder'),
  place('memo', 'doc'),
  link('doc', 'parent', 'project'),
  link('doc', 'org', 'acme'),
  link('doc', 'owner', 'ann'),
  event('role.granted', { principal: 'ann', role: 'editor', resource: 'project' }),
  event('role.granted', { group: 'staff', role: 'member', resource: 'acme' }),
  event('member.added', { group: 'staff', principal: 'ann' }),
  event('role.granted', { holders: EDITORS, role: 'viewer', resource: 'memo' }),
  event('role.granted', {
    ...{ principal: 'ann', role: 'payer', resource: 'doc' },
    ...{ label: 'petty', startsAt: '2020-01-01T00:00:00.000Z', condition: SMALL },
  }),
];

/** @param {ReturnType<import('./api.js').apiOf>} api */
export async function loadRelations(api) {
  await api.applyPolicy(RELATIONS_POLICY);
  await api.send(...RELATIONS_WORLD);
}
