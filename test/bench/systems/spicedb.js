import { randomUUID } from 'node:crypto';
import { runProgram } from '../../servers/programs.js';
import { encodeMessage, numberField } from '../load/grpc.js';
import { jsonCaller, jsonHeaders } from '../load/http.js';
import { chunksOf } from '../numbers.js';
import { settle } from '../stage.js';
import { flagsOf, freeAddress, startPeerServer, tupleOf, tuplesOf } from './peer.js';

const PLAIN = `
definition user {}

definition group {
  relation member: user
}

definition org {
  relation viewer: user | group#member
  relation editor: user | group#member
  permission read = viewer + editor
}

definition workspace {
  relation parent: org
  relation viewer: user | group#member
  relation editor: user | group#member
  permission read = viewer + editor + parent->read
}

definition doc {
  relation parent: workspace
  permission read = parent->read
}`;

const RELATIONS = `
definition user {}

definition group {
  relation member: user | group#member
}

definition org {
  relation member: user
}

definition folder {
  relation parent: folder
  relation viewer: user | group#member
  permission view = viewer + parent->view
}

definition doc {
  relation parent: folder
  relation org: org
  relation banned: user
  permission read = (org->member & parent->view) - banned
}`;

const RELATIONSHIPS_PER_IMPORT = 10_000;
const HAS_PERMISSION = 2;

/** Each consistency, by its name in JSON and its field number. */
const MODES = [
  { name: 'SpiceDB, fully consistent', kind: 'fresh peer', consistency: ['fullyConsistent', 4] },
  { name: 'SpiceDB, default', kind: 'cached peer', consistency: ['minimizeLatency', 1] },
];

const MODELS = {
  plain: { schema: PLAIN, modes: MODES },
  relations: { schema: RELATIONS, modes: MODES.slice(0, 1) },
};

const reference = (objectType, objectId) => ({ objectType, objectId });

const relationshipOf = ({ object, relation, subject: { type, id } }) => ({
  resource: reference(object.type, object.id),
  relation,
  subject: { object: reference(type, id), ...(type === 'group' && { optionalRelation: 'member' }) },
});

export async function startSpiceDb(stage, world) {
  const { schema, modes } = MODELS[world.model];
  const [database, grpc, http, key] = [
    await stage.database(),
    await freeAddress(),
    await freeAddress(),
    randomUUID(),
  ];
  const common = {
    'datastore-engine': 'postgres',
    'datastore-conn-uri': `${database}?sslmode=disable`,
    'skip-release-check': true,
    'log-level': 'error',
  };
  await runProgram('spicedb', ['datastore', 'migrate', 'head', ...flagsOf(common)], { env: {} });
  const flags = flagsOf({
    ...common,
    'grpc-addr': grpc,
    'grpc-preshared-key': key,
    'grpc-max-conn-age': '24h',
    'http-enabled': true,
    'http-addr': http,
    'metrics-enabled': false,
    'dispatch-cluster-enabled': false,
    'telemetry-endpoint': '',
    // The heartbeat makes a new revision every 5 s, and no cached answer outlives its revision.
    'enable-revision-heartbeat': false,
  });
  const call = jsonCaller(`http://${http}`, key);
  const writeSchema = () => call('POST /v1/schema/write', { schema });
  const server = await startPeerServer(stage, 'spicedb', ['serve', ...flags], writeSchema);
  for (const chunk of chunksOf(tuplesOf(world), RELATIONSHIPS_PER_IMPORT)) {
    await call('POST /v1/relationships/importbulk', { relationships: chunk.map(relationshipOf) });
  }
  await settle(database);

  const endpointsOf = ([jsonName, fieldNumber]) => [
    {
      transport: 'gRPC',
      url: `http://${grpc}/authzed.api.v1.PermissionsService/CheckPermission`,
      headers: { authorization: `Bearer ${key}` },
      encode: ({ principal, resource }) =>
        encodeMessage({
          1: { [fieldNumber]: 1 },
          2: { 1: 'doc', 2: resource },
          3: 'read',
          4: { 1: { 1: 'user', 2: principal } },
        }),
      isAllowed: (answer) => numberField(answer, 2) === HAS_PERMISSION,
    },
    {
      transport: 'HTTP',
      url: `http://${http}/v1/permissions/check`,
      headers: jsonHeaders(key),
      encode: ({ principal, resource }) =>
        JSON.stringify({
          consistency: { [jsonName]: true },
          resource: reference('doc', resource),
          permission: 'read',
          subject: { object: reference('user', principal) },
        }),
      isAllowed: (answer) => JSON.parse(answer).permissionship === 'PERMISSIONSHIP_HAS_PERMISSION',
    },
  ];
  function write(event) {
    const operation = event.type === 'role.granted' ? 'OPERATION_TOUCH' : 'OPERATION_DELETE';
    return call('POST /v1/relationships/write', {
      updates: [{ operation, relationship: relationshipOf(tupleOf(event)) }],
    });
  }
  return modes.map(({ consistency, ...mode }) => ({
    ...mode,
    server,
    endpoints: endpointsOf(consistency),
    write,
    leadIn: 4,
  }));
}
