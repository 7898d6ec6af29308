import { Sayso } from '../../libs/client/src/index.js';
import { apiOf } from './api.js';
import { startIssuer } from './issuer.js';
import { startNode } from './node.js';

export const grant = (principal, role, resource) => ({
  type: 'role.granted',
  data: { principal, role, resource },
});

/** A node and an issuer for a guard to stand on. In `ws_finance`, `u_admin` is an admin and `u_read` a viewer. */
export async function startGuardedWorld() {
  const [node, issuer] = await Promise.all([startNode(), startIssuer()]);
  const api = apiOf(node);
  await api.applyPolicy();
  await api.send(grant('u_admin', 'admin', 'ws_finance'), grant('u_read', 'viewer', 'ws_finance'));

  const world = {
    node,
    issuer,
    api,
    /** @type {{ path: string, body: any }[]} What the guard has asked of the node. */
    asked: [],
    /** @type {unknown[]} What `onError` has heard. */
    errors: [],
    isCutOff: false,
    /** @type {import('../../libs/client/src/guard/index.js').GuardOptions} */
    options: {
      sayso: new Sayso({
        url: node.url,
        key: node.adminKey,
        async fetch(url, init) {
          if (world.isCutOff) throw new Error('cut off');
          world.asked.push({ path: new URL(url).pathname, body: JSON.parse(String(init.body)) });
          return fetch(url, init);
        },
      }),
      issuer: issuer.url,
      audience: issuer.audience,
      firstParty: ['web-app'],
      machines: { 'billing-job': 'svc_billing' },
      onError: (error) => void world.errors.push(error),
    },
    /** The headers of the assistant as it acts for `sub`. */
    async headersFor(sub, scope = 'members:invite documents:read', claims = {}) {
      return { authorization: `Bearer ${await issuer.mint({ sub, scope, ...claims })}` };
    },
    reset: () => void Object.assign(world, { asked: [], errors: [], isCutOff: false }),
    stop: () => Promise.all([node.stop(), issuer.stop()]),
  };
  return world;
}
