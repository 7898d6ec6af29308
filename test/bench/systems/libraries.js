// Libraries that decide inside a program. Each holds the whole world in memory, and proves nothing about its age.
import { createRequire } from 'node:module';
import { newEnforcer, newModelFromString, StringAdapter } from 'casbin';
import { typeOf } from '../world.js';

const cedar = createRequire(import.meta.url)('@cedar-policy/cedar-wasm/nodejs');

/** The world as edges: a resource to its parent, a user to a group, and a user or group to what it can read. */
function edgesOf(world) {
  const edges = { parents: [], memberships: [], grants: [] };
  for (const { type, data } of world.events()) {
    if (type === 'member.added') edges.memberships.push([data.principal, data.group]);
    else if (type === 'role.granted') edges.grants.push([data.principal ?? data.group, data.resource]);
    else if (data.parent) edges.parents.push([data.resource, data.parent]);
  }
  return edges;
}

function listsOf(pairs) {
  const lists = new Map();
  for (const [from, to] of pairs) if (!lists.get(from)?.push(to)) lists.set(from, [to]);
  return (from) => lists.get(from) ?? [];
}

/**
 * One policy, parsed beforehand. A call gets only the two entities that it needs, with their ancestors already
 * worked out, since Cedar reads all that it is given each time.
 */
export function cedarOf(world) {
  const { parents, memberships, grants } = edgesOf(world);
  const [parentsOf, groupsOf, heldBy] = [parents, memberships, grants].map(listsOf);
  const uid = (id) => ({ type: typeOf(id), id });
  const above = (id) => parentsOf(id).flatMap((parent) => [parent, ...above(parent)]);
  cedar.preparsePolicySet('world', {
    staticPolicies: 'permit (principal, action, resource) when { resource in principal.reads };',
  });
  return ({ principal, verb, resource }) => {
    const reads = [principal, ...groupsOf(principal)].flatMap(heldBy).map((id) => ({ __entity: uid(id) }));
    const call = {
      ...{ principal: uid(principal), action: { type: 'Action', id: verb }, resource: uid(resource) },
      ...{ context: {}, preparsedPolicySetId: 'world' },
      entities: [
        { uid: uid(principal), attrs: { reads }, parents: [] },
        { uid: uid(resource), attrs: {}, parents: above(resource).map(uid) },
      ],
    };
    return () => cedar.statefulIsAuthorized(call).response.decision === 'allow';
  };
}

/**
 * Everything is in the role graph, and a check is one search of it. Grants as policy lines, which is the usual way,
 * would make each check go through all 42,000.
 */
export async function casbinOf(world) {
  const { parents, memberships, grants } = edgesOf(world);
  const model = newModelFromString(`
    [request_definition]
    r = sub, obj
    [policy_definition]
    p = sub, obj
    [role_definition]
    g = _, _
    [policy_effect]
    e = some(where (p.eft == allow))
    [matchers]
    m = g(r.sub, r.obj) || g(r.sub, parent(r.obj)) || g(r.sub, parent(parent(r.obj)))
  `);
  const lines = [...memberships, ...grants].map((edge) => ['g', ...edge].join(', '));
  const enforcer = await newEnforcer(model, new StringAdapter(lines.join('\n')));
  const parentOf = new Map(parents);
  await enforcer.addFunction('parent', (id) => parentOf.get(id) ?? id);
  return ({ principal, resource }) =>
    () =>
      enforcer.enforceSync(principal, resource);
}
