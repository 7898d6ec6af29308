import { POLICY } from '../../support/api.js';
import { jsonCaller, jsonHeaders } from '../load/http.js';
import { worldOf } from '../world.js';
import { flagsOf, freeAddress, startPeerServer } from './peer.js';

// Everything is looked up by key, as OPA's guide to performance advises.
const REGO = `package bench

default allow := false

allow if holds(input.principal)

allow if {
	some group, _ in data.world.groups[input.principal]
	holds(group)
}

holds(subject) if {
	workspace := data.world.parents[input.resource]
	some place in [workspace, data.world.parents[workspace]]
	some role, _ in data.world.grants[subject][place]
	data.world.verbs[role][input.verb]
}
`;

function verbsOf(role) {
  const { verbs, includes = [] } = POLICY.roles[role];
  return Object.assign(Object.fromEntries(verbs.map((verb) => [verb, true])), ...includes.map(verbsOf));
}

function dataOf(world) {
  const verbs = Object.fromEntries(Object.keys(POLICY.roles).map((role) => [role, verbsOf(role)]));
  const [parents, groups, grants] = [{}, {}, {}];
  for (const { type, data } of world.events()) {
    const { principal, group, role, resource, parent } = data;
    if (type === 'resource.upserted') parents[resource] = parent;
    else if (type === 'member.added') (groups[principal] ??= {})[group] = true;
    else ((grants[principal ?? group] ??= {})[resource] ??= {})[role] = true;
  }
  return { verbs, parents, groups, grants };
}

// The store that reads faster takes tens of times as long over a write, so each serves where it is better.
const MODES = [
  { name: 'OPA, store tuned for reads', workloads: ['wide', 'hot'], isForReads: true },
  { name: 'OPA, default store', workloads: ['writes'], isForReads: false },
];

export const startOpa = (stage) => Promise.all(MODES.map((mode) => startMode(stage, mode)));

async function startMode(stage, { isForReads, ...mode }) {
  const address = await freeAddress();
  const call = jsonCaller(`http://${address}`);
  const flags = flagsOf({
    addr: address,
    'skip-version-check': true,
    'log-level': 'error',
    'optimize-store-for-read-speed': isForReads,
  });
  const server = await startPeerServer(stage, 'opa', ['run', '--server', ...flags], () =>
    call('GET /health'),
  );
  await call('PUT /v1/policies/bench', REGO);
  await call('PUT /v1/data/world', dataOf(worldOf(stage)));

  const endpoint = {
    transport: 'HTTP',
    url: `http://${address}/v1/data/bench/allow`,
    headers: jsonHeaders(),
    encode: (input) => JSON.stringify({ input }),
    isAllowed: (answer) => JSON.parse(answer).result,
  };
  function write({ type, data: { principal, role, resource } }) {
    const path = `/v1/data/world/grants/${principal}/${resource}/${role}`;
    return type === 'role.granted' ? call(`PUT ${path}`, true) : call(`DELETE ${path}`);
  }
  return { ...mode, kind: 'opa', server, endpoints: [endpoint], write };
}
