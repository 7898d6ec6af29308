import { runSql } from '../../servers/database.js';
import { runProgram } from '../../servers/programs.js';
import { encodeMessage, numberField } from '../load/grpc.js';
import { jsonCaller, jsonHeaders } from '../load/http.js';
import { chunksOf } from '../numbers.js';
import { settle } from '../stage.js';
import { worldOf } from '../world.js';
import { flagsOf, freeAddress, startPeerServer, tupleOf, tuplesOf } from './peer.js';

const HOLDERS = [{ type: 'user' }, { type: 'group', relation: 'member' }];
const ROLES = ['viewer', 'editor'].map((relation) => ({ computedUserset: { relation } }));
const FROM_PARENT = {
  tupleToUserset: { tupleset: { relation: 'parent' }, computedUserset: { relation: 'read' } },
};

/** `direct` has the types that each relation takes. */
function definition(type, direct = {}, read) {
  const each = (make) =>
    Object.fromEntries(Object.entries(direct).map(([name, types]) => [name, make(types)]));
  return {
    type,
    relations: { ...each(() => ({ this: {} })), read },
    metadata: { relations: each((types) => ({ directly_related_user_types: types })) },
  };
}

/** The same model as SpiceDB's schema. */
const MODEL = {
  schema_version: '1.1',
  type_definitions: [
    definition('user'),
    definition('group', { member: [{ type: 'user' }] }),
    definition('org', { viewer: HOLDERS, editor: HOLDERS }, { union: { child: ROLES } }),
    definition(
      'workspace',
      { parent: [{ type: 'org' }], viewer: HOLDERS, editor: HOLDERS },
      { union: { child: [...ROLES, FROM_PARENT] } },
    ),
    definition('doc', { parent: [{ type: 'workspace' }] }, FROM_PARENT),
  ],
};

const TUPLES_PER_WRITE = 1000;
const WRITES_PER_ANALYZE = 40;
const CONNECTIONS = 30;

// Each mode has a server of its own, so that the fresh one fills no cache that it would never read.
const MODES = [
  { name: 'OpenFGA, higher consistency', kind: 'fresh peer', consistency: ['HIGHER_CONSISTENCY', 200] },
  {
    name: 'OpenFGA, caches on',
    kind: 'cached peer',
    consistency: ['MINIMIZE_LATENCY', 100],
    caches: {
      'check-query-cache-enabled': true,
      'check-iterator-cache-enabled': true,
      'check-cache-limit': 1_000_000,
    },
    // With a round of 3 s, this ends just as the first entries expire.
    leadIn: 7,
  },
];

const keyOf = ({ object, relation, subject: { type, id } }) => ({
  user: `${type}:${id}${type === 'group' ? '#member' : ''}`,
  relation,
  object: `${object.type}:${object.id}`,
});

async function startServer(stage, datastore, caches) {
  const [grpc, http] = [await freeAddress(), await freeAddress()];
  const flags = flagsOf({
    ...datastore,
    ...caches,
    'grpc-addr': grpc,
    'http-addr': http,
    'metrics-enabled': false,
    'playground-enabled': false,
    'log-level': 'error',
    'datastore-max-open-conns': CONNECTIONS,
    'datastore-min-open-conns': CONNECTIONS,
    'max-tuples-per-write': TUPLES_PER_WRITE,
    'request-timeout': '30s',
    // Not yet the default, but faster on this model.
    experimentals: 'weighted_graph_check',
  });
  const call = jsonCaller(`http://${http}`);
  const server = await startPeerServer(stage, 'openfga', ['run', ...flags], () => call('GET /healthz'));
  return { server, grpc, http, call };
}

async function loadWorld(stage, database, call) {
  const { id: store } = await call('POST /stores', { name: 'bench' });
  const { authorization_model_id: model } = await call(`POST /stores/${store}/authorization-models`, MODEL);
  for (const [index, chunk] of [...chunksOf(tuplesOf(worldOf(stage)), TUPLES_PER_WRITE)].entries()) {
    await call(`POST /stores/${store}/write`, {
      authorization_model_id: model,
      writes: { tuple_keys: chunk.map(keyOf) },
    });
    // Each write first looks for its tuples, by a plan that suits the table as it was last analysed.
    if (index < 3 || index % WRITES_PER_ANALYZE === 0) await runSql(database, 'ANALYZE');
  }
  await settle(database);
  return { store, model };
}

function endpointsOf({ grpc, http }, { store, model }, [consistency, enumNumber]) {
  return [
    {
      transport: 'gRPC',
      url: `http://${grpc}/openfga.v1.OpenFGAService/Check`,
      headers: {},
      encode: ({ principal, resource }) =>
        encodeMessage({
          1: store,
          2: { 1: `user:${principal}`, 2: 'read', 3: `doc:${resource}` },
          4: model,
          7: enumNumber,
        }),
      isAllowed: (answer) => numberField(answer, 1) === 1,
    },
    {
      transport: 'HTTP',
      url: `http://${http}/stores/${store}/check`,
      headers: jsonHeaders(),
      encode: ({ principal, resource }) =>
        JSON.stringify({
          tuple_key: { user: `user:${principal}`, relation: 'read', object: `doc:${resource}` },
          authorization_model_id: model,
          consistency,
        }),
      isAllowed: (answer) => JSON.parse(answer).allowed,
    },
  ];
}

export async function startOpenFga(stage) {
  const database = await stage.database();
  const datastore = { 'datastore-engine': 'postgres', 'datastore-uri': `${database}?sslmode=disable` };
  await runProgram('openfga', ['migrate', ...flagsOf(datastore)], { env: {} });
  const modes = [];
  let ids;
  for (const { consistency, caches, ...mode } of MODES) {
    const { server, call, ...addresses } = await startServer(stage, datastore, caches);
    ids ??= await loadWorld(stage, database, call);
    const write = (event) =>
      call(`POST /stores/${ids.store}/write`, {
        authorization_model_id: ids.model,
        [event.type === 'role.granted' ? 'writes' : 'deletes']: { tuple_keys: [keyOf(tupleOf(event))] },
      });
    modes.push({ ...mode, server, endpoints: endpointsOf(addresses, ids, consistency), write });
  }
  return modes;
}
