// Histories over a world so small that its events keep running into each other.
import fc from 'fast-check';

export const PRINCIPALS = ['ann', '__proto__'];
export const RESOURCES = ['org', 'team', 'space', '/todos/{id}'];
const GROUPS = ['staff', 'ann'];
/** No policy has this role. */
export const CUSTOMERS_ROLE = 'own';
const ROLES = ['viewer', 'editor', 'auditor', CUSTOMERS_ROLE];

const hold = fc.constantFrom(null, 'scim', 'okta');

const SAME_TIER = 'resource.properties.tier == principal.properties.tier';
const NO_TIER = '!has(principal.properties.tier)';
const DRIVE_OR_OPEN = 'resource.type == "drive" || context.open';

/** What each condition means, for the model, which knows no CEL. */
export const MEANINGS = {
  [SAME_TIER]: ({ principal, resource }) =>
    resource.properties.tier !== undefined && resource.properties.tier === principal.properties.tier,
  [NO_TIER]: ({ principal }) => principal.properties.tier === undefined,
  [DRIVE_OR_OPEN]: ({ resource, context }) => resource.type === 'drive' || context.open === true,
};

/** Only the second defines `auditor`, and only the first has `write`. */
export const POLICIES = [
  {
    roles: {
      viewer: { verbs: ['read', { verb: 'write', when: SAME_TIER }] },
      editor: { includes: ['viewer'], verbs: ['write'] },
    },
  },
  {
    roles: {
      viewer: { verbs: [{ verb: 'read', when: DRIVE_OR_OPEN }] },
      editor: { verbs: ['read', { verb: 'audit', when: NO_TIER }] },
      auditor: { includes: ['editor', 'viewer'], verbs: ['audit'] },
    },
  },
];
export const VERBS = ['read', 'write', 'audit'];

/** Stamps are this many microseconds apart at most, so ties are common. */
export const TICKS = 6;
export const EXPIRED = '2001-01-01T00:00:00.000Z';

const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const anyOf = (values) => fc.noBias(fc.constantFrom(...values));
const shape = (fields) => fc.record(fields, { noNullPrototype: true });
const merged = (...parts) => fc.tuple(...parts).map((objects) => Object.assign({}, ...objects));

/** Each event type's weight and data. `star` is the id that takes the place of `*`. */
function catalog(star, definable) {
  const principal = anyOf(PRINCIPALS);
  const group = weighted([4, anyOf(GROUPS)], [1, fc.constant(star)]);
  const node = anyOf(RESOURCES);
  const resource = weighted([10, node], [1, fc.constant(star)]);
  const subject = weighted([3, shape({ principal })], [2, shape({ group })]);
  const member = weighted([2, shape({ group, principal })], [1, shape({ group, subgroup: group })]);
  const expiry = shape({
    expiresAt: anyOf([undefined, undefined, null, EXPIRED, '2200-01-01T00:00:00Z', '2201-01-01T00:00:00Z']),
  });
  const onResource = merged(subject, shape({ resource }));
  const grant = merged(onResource, shape({ role: anyOf(ROLES) }));
  const properties = anyOf([{}, { tier: 1 }, { tier: 1 }, { tier: 2 }]);
  const fields = shape({
    type: anyOf(['folder', 'folder', 'folder', 'drive']),
    inherit: anyOf([undefined, undefined, undefined, true, false]),
    properties: fc.option(properties),
  });
  // Most links point up the list, or nearly every tree would hold a cycle.
  const link = weighted(
    [5, anyOf(RESOURCES.flatMap((child, at) => RESOURCES.slice(0, at).map((parent) => [child, parent])))],
    [1, fc.tuple(node, resource)],
  );
  const placement = weighted(
    [3, link.map(([resource, parent]) => ({ resource, parent }))],
    [1, shape({ resource, parent: anyOf([undefined, null]) })],
  );
  const move = link.map(([workspace, to]) => ({ workspace, to }));
  const directGrants = anyOf([undefined, 'keep', 'revoke', 'revoke-subtree']);
  return {
    'role.granted': [28, merged(grant, expiry)],
    'role.revoked': [3, grant],
    'role.changed': [4, merged(grant, expiry, anyOf([{}, {}, {}, { revokeOnly: true }, { expires: 1 }]))],
    'role.defined': [
      7,
      shape({
        role: anyOf(definable),
        verbs: anyOf([[], ['read'], ['audit', 'write']]),
        includes: anyOf([undefined, ['viewer'], ['auditor']]),
        under: weighted([2, fc.constant(undefined)], [2, resource]),
      }),
    ],
    'role.deleted': [
      2,
      shape({ role: anyOf(definable), under: weighted([2, fc.constant(undefined)], [1, resource]) }),
    ],
    'role.released': [1, shape({ role: anyOf(definable) })],
    'member.added': [8, merged(member, expiry)],
    'member.removed': [2, member],
    'group.deleted': [1, shape({ group })],
    'resource.upserted': [12, merged(placement, fields)],
    'workspace.migrated': [5, merged(move, shape({ directGrants }))],
    'resource.deleted': [3, shape({ resource })],
    'grants.revoked': [2, shape({ resource, subtree: anyOf([undefined, true]) })],
    'inheritance.revoked': [1, shape({ resource })],
    'access.revoked': [6, onResource],
    'access.blocked': [2, onResource],
    'access.unblocked': [2, onResource],
    'principal.upserted': [3, shape({ principal, properties })],
    'principal.suspended': [2, shape({ principal, hold, revokeSessions: anyOf([undefined, true]) })],
    'principal.reinstated': [4, shape({ principal, hold })],
    'principal.deleted': [1, shape({ principal })],
    'sessions.revoked': [2, shape({ principal })],
    'run.stopped': [1, shape({ run: fc.constant('run') })],
    'source.synced': [1, shape({ source: fc.constant('hr') })],
  };
}

/** @returns {fc.Arbitrary<{type: string, data: any, tick: number}[]>} */
export function histories({
  maxLength = 40,
  star = '*',
  definable = [CUSTOMERS_ROLE, CUSTOMERS_ROLE, 'viewer'],
} = {}) {
  const tick = anyOf(Array.from({ length: TICKS }, (_, index) => index));
  const event = weighted(
    ...Object.entries(catalog(star, definable)).map(([type, [weight, data]]) => [
      weight,
      shape({ type: fc.constant(type), data, tick }),
    ]),
  );
  return fc.noBias(fc.array(event, { minLength: 1, maxLength, size: 'max' }));
}

const goesByTree = ({ type, data }) =>
  type === 'access.revoked' ||
  data.subtree ||
  data.directGrants === 'revoke-subtree' ||
  (type === 'role.defined' && data.under);
const shapesTree = ({ type }) => type.startsWith('resource.') || type === 'workspace.migrated';

/**
 * The same events in another order, a third of them twice. If one goes by the tree as it stands, the events
 * about the tree are first delivered in their old order, and that one has an id, which makes its repeat harmless.
 */
export function redeliver(history, seed) {
  const events = history.map((event, index) =>
    goesByTree(event) || index % 2 === 0 ? { ...event, id: String(index) } : event,
  );
  const deliveries = [...events, ...events.filter((_, index) => (index + seed) % 3 === 0)];
  const everyOne = { minLength: deliveries.length };
  const [shuffled] = fc.sample(fc.shuffledSubarray(deliveries, everyOne), { seed, numRuns: 1 });
  if (!events.some(goesByTree)) return shuffled;

  const isAboutTree = (event) => goesByTree(event) || shapesTree(event);
  const inOrder = events.filter(isAboutTree);
  const delivered = new Set();
  return shuffled.flatMap((event) => {
    if (!isAboutTree(event) || delivered.has(event)) return [event];
    const due = inOrder.splice(0, inOrder.indexOf(event) + 1);
    for (const earlier of due) delivered.add(earlier);
    return due;
  });
}
