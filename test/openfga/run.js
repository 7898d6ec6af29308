// Puts the same questions to the OpenFGA that is on PATH and to the translation, and counts the answers that agree.
import { parseArgs } from 'node:util';
import { Questions } from '../../apps/cli/dist/openfga/questions.js';
import { readModel } from '../../apps/cli/dist/openfga/read-model.js';
import { differences } from '../../apps/cli/dist/openfga/run.js';
import { jsonCaller } from '../bench/load/http.js';
import { flagsOf, freeAddress, startPeerServer } from '../bench/systems/peer.js';
import { findProgram } from '../servers/programs.js';
import { OBJECTS, PEOPLE, RELATIONS, TYPES, worldOf } from './worlds.js';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, worlds: { type: 'string', default: '20' } },
});

const KINDS = [
  { name: 'Exclusions', exclusions: true, cycles: false },
  { name: 'Cycles', exclusions: false, cycles: true },
  // Under an exclusion, a cycle never allows here. OpenFGA passes over some.
  { name: 'Both', exclusions: true, cycles: true, mayDeny: true },
];
const USERSET = { type: 'team', relation: 'r1' };
const USERS = [...PEOPLE, 'user:*', 'team:0', `team:0#${USERSET.relation}`];
const FILTERS = [{ type: 'user' }, { type: 'bot' }, USERSET];
const ASKED = [...RELATIONS, 'up'];

const nameOf = ({ object, userset, wildcard }) =>
  wildcard
    ? `${wildcard.type}:*`
    : userset
      ? `${userset.type}:${userset.id}#${userset.relation}`
      : `${object.type}:${object.id}`;

/** Undefined if OpenFGA refuses the model. */
async function theirs(call, { model, tuples, context }) {
  const { id } = await call('POST /stores', { name: 'random' });
  const post = (path, body) => call(`POST /stores/${id}/${path}`, body);
  try {
    await post('authorization-models', model);
  } catch (error) {
    if (error.message.includes('invalid_authorization_model')) return undefined;
    throw error;
  }
  await post('write', { writes: { tuple_keys: tuples } });
  return {
    check: async (tuple_key) => (await post('check', { tuple_key, context })).allowed,
    objects: async (question) => (await post('list-objects', { ...question, context })).objects,
    async users({ object, relation, filter }) {
      const [type, id] = object.split(':');
      const { users } = await post('list-users', {
        object: { type, id },
        relation,
        user_filters: [filter],
        context,
      });
      return users.map(nameOf);
    },
  };
}

async function ours({ model, tuples }) {
  const translated = readModel({ file: 'model.json', text: JSON.stringify(model), inFile: (line) => line });
  const items = tuples.map((value, index) => ({ file: 'tuples', number: index + 1, value }));
  return (await Questions.about(translated, [USERSET])).given(items);
}

/** For each question, the users and objects of which only one side says yes. */
async function* comparisons(openfga, sayso, { context }) {
  for (const relation of ASKED) {
    for (const user of USERS) {
      for (const object of OBJECTS) {
        const question = { user, relation, object };
        const [expected, got] = [await openfga.check(question), await sayso.check({ ...question, context })];
        yield { of: 'checks', question, isYes: got, disputed: expected === got ? [] : [question] };
      }
      for (const type of TYPES) {
        const question = { user, relation, type };
        const [expected, got] = [
          await openfga.objects(question),
          await sayso.objectsOf({ ...question, context }),
        ];
        const disputed = Object.values(differences(expected, got))
          .flat()
          .map((object) => ({ user, relation, object }));
        yield { of: 'lists', question, isYes: got.length > 0, disputed, got };
      }
    }
    for (const object of OBJECTS) {
      for (const filter of FILTERS) {
        const question = { object, relation, filter };
        const [expected, { users, optional }] = [
          await openfga.users(question),
          await sayso.usersOf({ ...question, context }),
        ];
        const disputed = Object.values(differences(expected, users, optional))
          .flat()
          .map((user) => ({ user, relation, object }));
        yield { of: 'lists', question, isYes: users.length > 0, disputed, got: users };
      }
    }
  }
}

/** Where a list differs, OpenFGA's own check of each item in dispute says who is right. */
async function verdictOn({ disputed, got }, openfga, { mayDeny }) {
  let verdict = 'agree';
  for (const question of disputed) {
    const isAllowed = await openfga.check(question);
    const isOurs = got ? got.includes(question.user) || got.includes(question.object) : !isAllowed;
    if (isOurs === isAllowed) verdict = verdict === 'agree' ? 'agree with its checks' : verdict;
    else if (mayDeny && isAllowed) verdict = 'only Sayso denies';
    else return 'differ';
  }
  return verdict;
}

async function compare(call, kind) {
  const row = { worlds: 0, 'OpenFGA gave up': 0, checks: 0, lists: 0, 'yes, or not empty': 0 };
  Object.assign(row, { agree: 0, 'agree with its checks': 0, 'only Sayso denies': 0, differ: 0 });
  const first = Number(values.seed) * 1_000_000;
  for (let seed = first; row.worlds < Number(values.worlds) && seed < first + 100_000; seed++) {
    const world = worldOf(seed, kind);
    const openfga = await theirs(call, world);
    if (!openfga) continue;
    row.worlds++;
    try {
      for await (const comparison of comparisons(openfga, await ours(world), world)) {
        const verdict = await verdictOn(comparison, openfga, kind);
        for (const column of [comparison.of, verdict, ...(comparison.isYes ? ['yes, or not empty'] : [])])
          row[column]++;
        if (verdict === 'differ') console.error(`${kind.name}, world ${seed}: ${JSON.stringify(comparison)}`);
      }
    } catch (error) {
      // Its search of some cyclic worlds outlasts its own deadline.
      if (!/deadline_exceeded|too_complex/.test(error.message))
        throw new Error(`${kind.name}, world ${seed}`, { cause: error });
      row['OpenFGA gave up']++;
    }
  }
  return row;
}

if (!findProgram('openfga')) throw new Error('This needs `openfga` on PATH.');
const http = await freeAddress();
const flags = flagsOf({
  'datastore-engine': 'memory',
  'grpc-addr': await freeAddress(),
  'http-addr': http,
  'metrics-enabled': false,
  'playground-enabled': false,
  'log-level': 'error',
});
const call = jsonCaller(`http://${http}`);
const stops = [];
try {
  await startPeerServer({ defer: (stop) => stops.push(stop) }, 'openfga', ['run', ...flags], () =>
    call('GET /healthz'),
  );
  const rows = {};
  for (const kind of KINDS) rows[kind.name] = await compare(call, kind);
  console.table(rows);
  const total = (column) => Object.values(rows).reduce((sum, row) => sum + row[column], 0);
  console.log(`${total('checks') + total('lists')} answers compared, ${total('differ')} differ`);
  process.exitCode = total('differ') > 0 || total('agree') === 0 ? 1 : 0;
} finally {
  for (const stop of stops) await stop();
}
