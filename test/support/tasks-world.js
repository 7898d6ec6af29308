// A small world for tests of runs and approvals on real nodes.
import { createHash } from 'node:crypto';

export const TASKS_POLICY = {
  roles: { owner: { verbs: ['read', 'send', 'wipe', 'browse', 'remove'] } },
  approvals: [{ verbs: ['wipe'] }, { verbs: ['send'], after: ['browse'] }],
  budgets: [{ verbs: ['remove'], max: 1, per: '1h' }],
};

export const event = (type, data) => ({ type, data });

export const TASKS_WORLD = [
  ...['a', 'b'].map((resource) => event('resource.upserted', { resource, type: 'folder', parent: 'org' })),
  ...['ann', 'bo'].map((principal) => event('role.granted', { principal, role: 'owner', resource: 'org' })),
];

/** A run in which the agent may only read the folder `a`. */
export const startReading = (run, more = {}) =>
  event('run.started', {
    run,
    principal: 'ann',
    actor: 'bot',
    limits: [{ verbs: ['read'], resource: 'a' }],
    ...more,
  });

export const digestOf = (token) => createHash('sha256').update(token).digest('base64url');

/** A check that the agent `bot` makes for `ann`. */
export const asBot = (verb, resource, delegation = {}, more = {}) => ({
  ...{ principal: 'ann', verb, resource, ...more },
  delegation: { actor: 'bot', scopes: [verb], ...delegation },
});
