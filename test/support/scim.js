import { randomUUID } from 'node:crypto';
import { apiOf } from './api.js';

const PATCH_OP = 'urn:ietf:params:scim:api:messages:2.0:PatchOp';

export const saysoIdOf = (resource) => resource.saysoId;

export const membersOf = (...resources) => resources.map(({ id }) => ({ value: id }));

export const pathOf = ({ id, meta }) => `/${meta.resourceType}s/${id}`;

/** A node's SCIM API. A `line` is such as `GET /Users`. */
export function scimOf(node, key = node.adminKey) {
  const api = apiOf(node, key);
  const through = (send) => (line, body) =>
    send(line.replace(' ', ' /scim/v2'), body, { 'content-type': 'application/scim+json' });
  const [request, ok] = [through(api.request), through(api.ok)];
  return {
    key,
    request,
    ok,
    user: (attributes) => ok('POST /Users', { userName: randomUUID(), ...attributes }),
    group: (attributes) => ok('POST /Groups', { displayName: randomUUID(), ...attributes }),
    read: (resource) => ok(`GET ${pathOf(resource)}`),
    put: (resource, changes) => request(`PUT ${pathOf(resource)}`, { ...resource, ...changes }),
    patch: (resource, ...Operations) =>
      request(`PATCH ${pathOf(resource)}`, { schemas: [PATCH_OP], Operations }),
    delete: (resource) => ok(`DELETE ${pathOf(resource)}`),
    async find(kinds, filter) {
      const { Resources } = await ok(`GET /${kinds}?filter=${encodeURIComponent(filter)}`);
      return Resources.map(({ id }) => id);
    },
  };
}

/** An empty directory, with a key and a prefix of its own. */
export async function newDirectory(node, keyOptions = {}) {
  const idPrefix = `${randomUUID()}/`;
  const { key } = await apiOf(node).ok('POST /v1/keys', {
    name: 'a directory',
    scopes: ['write'],
    idPrefix,
    ...keyOptions,
  });
  return { ...scimOf(node, key), prefix: idPrefix };
}
