import { transformer } from '@openfga/syntax-transformer';
import { runSql } from '../../servers/database.js';
import { runProgram } from '../../servers/programs.js';
import { encodeMessage, numberField } from '../load/grpc.js';
import { jsonCaller, jsonHeaders } from '../load/http.js';
import { chunksOf } from '../numbers.js';
import { settle } from '../stage.js';
import { flagsOf, freeAddress, startPeerServer, tupleOf, tuplesOf } from './peer.js';

// The same models as SpiceDB's schemas.
const PLAIN = `model
  schema 1.1
type user
type group
  relations
    define member: [user]
type org
  relations
    define viewer: [user, group#member]
    define editor: [user, group#member]
    define read: viewer or editor
type workspace
  relations
    define parent: [org]
    define viewer: [user, group#member]
    define editor: [user, group#member]
    define read: viewer or editor or read from parent
type doc
  relations
    define parent: [workspace]
    define read: read from parent`;

const RELATIONS = `model
  schema 1.1
type user
type group
  relations
    define member: [user, group#member]
type org
  relations
    define member: [user]
type folder
  relations
    define parent: [folder]
    define viewer: [user, group#member] or viewer from parent
type doc
  relations
    define parent: [folder]
    define org: [org]
    define banned: [user]
    define read: (member from org and viewer from parent) but not banned`;

const TUPLES_PER_WRITE = 1000;
const WRITES_PER_ANALYZE = 40;
const CONNECTIONS = 30;

/** Not yet the default, but faster on the plain model. */
const WEIGHTED = { experimentals: 'weighted_graph_check' };

const FRESH = {
  name: 'OpenFGA, higher consistency',
  kind: 'fresh peer',
  consistency: ['HIGHER_CONSISTENCY', 200],
  tuning: WEIGHTED,
};
const CACHED = {
  name: 'OpenFGA, caches on',
  kind: 'cached peer',
  consistency: ['MINIMIZE_LATENCY', 100],
  tuning: {
    ...WEIGHTED,
    'check-query-cache-enabled': true,
    'check-iterator-cache-enabled': true,
    'check-cache-limit': 1_000_000,
  },
  // With a round of 3 s, this ends just as the first entries expire.
  leadIn: 7,
};

// Each mode has a server of its own, so that the fresh one fills no cache that it would never read.
const MODELS = {
  plain: { text: PLAIN, modes: [FRESH, CACHED] },
  // Either of its algorithms may be the faster here.
  relations: {
    text: RELATIONS,
    modes: [
      { ...FRESH, tuning: {} },
      { ...FRESH, name: `${FRESH.name}, weighted graph` },
    ],
  },
};

const keyOf = ({ object, relation, subject: { type, id } }) => ({
  user: `${type}:${id}${type === 'group' ? '#member' : ''}`,
  relation,
  object: `${object.type}:${object.id}`,
});

async function startServer(stage, datastore, tuning) {
  const [grpc, http] = [await freeAddress(), await freeAddress()];
  const flags = flagsOf({
    ...datastore,
    ...tuning,
    'grpc-addr': grpc,
    'http-addr': http,
    'metrics-enabled': false,
    'playground-enabled': false,
    'log-level': 'error',
    'datastore-max-open-conns': CONNECTIONS,
    'datastore-min-open-conns': CONNECTIONS,
    'max-tuples-per-write': TUPLES_PER_WRITE,
    'request-timeout': '30s',
  });
  const call = jsonCaller(`http://${http}`);
  const server = await startPeerServer(stage, 'openfga', ['run', ...flags], () => call('GET /healthz'));
  return { server, grpc, http, call };
}

async function loadWorld(world, database, call) {
  const { id: store } = await call('POST /stores', { name: 'bench' });
  const { authorization_model_id: model } = await call(
    `POST /stores/${store}/authorization-models`,
    transformer.transformDSLToJSONObject(MODELS[world.model].text),
  );
  for (const [index, chunk] of [...chunksOf(tuplesOf(world), TUPLES_PER_WRITE)].entries()) {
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

export async function startOpenFga(stage, world) {
  const database = await stage.database();
  const datastore = { 'datastore-engine': 'postgres', 'datastore-uri': `${database}?sslmode=disable` };
  await runProgram('openfga', ['migrate', ...flagsOf(datastore)], { env: {} });
  const modes = [];
  let ids;
  for (const { consistency, tuning, ...mode } of MODELS[world.model].modes) {
    const { server, call, ...addresses } = await startServer(stage, datastore, tuning);
    ids ??= await loadWorld(world, database, call);
    const write = (event) =>
      call(`POST /stores/${ids.store}/write`, {
        authorization_model_id: ids.model,
        [event.type === 'role.granted' ? 'writes' : 'deletes']: { tuple_keys: [keyOf(tupleOf(event))] },
      });
    modes.push({ ...mode, server, endpoints: endpointsOf(addresses, ids, consistency), write });
  }
  return modes;
}
