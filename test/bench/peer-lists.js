// The same two lists from Sayso and from the fresh peers, on the world that they share.
import assert from 'node:assert/strict';
import { jsonCaller } from './load/http.js';
import { drive } from './load/drive.js';
import { median, percentile, seeded } from './numbers.js';
import { alternate, awake } from './rounds.js';
import { freshPeers, sharedSayso } from './systems/index.js';
import { worldOf } from './world.js';

const PAGE = 100;
const VERIFIED = 3;
const verb = 'documents:read';

function saysoLists({ api }) {
  const list = async (kind, query, limit) =>
    (await api.call(`POST /v1/list/${kind}`, { ...query, verb, limit })).items;
  return {
    resources: (principal, limit = PAGE) => list('resources', { principal, type: 'doc' }, limit),
    principals: (resource, limit = PAGE) => list('principals', { resource }, limit),
  };
}

/** Its answers are streams, of one line for each item. LookupSubjects takes no limit. */
function spiceDbLists({ url, headers }) {
  async function lookUp(kind, request) {
    const response = await fetch(new URL(`/v1/permissions/${kind}`, url), {
      method: 'POST',
      headers,
      body: JSON.stringify({ consistency: { fullyConsistent: true }, permission: 'read', ...request }),
    });
    const text = await response.text();
    assert(response.ok, text);
    return text.split('\n').flatMap((line) => (line ? JSON.parse(line).result : []));
  }
  return {
    async resources(objectId, optionalLimit = PAGE) {
      const subject = { object: { objectType: 'user', objectId } };
      const found = await lookUp('resources', { resourceObjectType: 'doc', subject, optionalLimit });
      return found.map(({ resourceObjectId }) => resourceObjectId);
    },
    async principals(objectId) {
      const found = await lookUp('subjects', {
        resource: { objectType: 'doc', objectId },
        subjectObjectType: 'user',
      });
      return found.map(({ subject }) => subject.subjectObjectId);
    },
  };
}

/** Neither of its lists takes a limit, or has pages. */
function openFgaLists({ url, encode }) {
  const { origin, pathname } = new URL(url);
  const { authorization_model_id, consistency } = JSON.parse(encode({}));
  const list = (kind, request) =>
    jsonCaller(origin)(`POST ${pathname.replace(/check$/, kind)}`, {
      authorization_model_id,
      consistency,
      relation: 'read',
      ...request,
    });
  return {
    resources: async (id) =>
      (await list('list-objects', { type: 'doc', user: `user:${id}` })).objects.map((object) =>
        object.slice('doc:'.length),
      ),
    principals: async (id) =>
      (await list('list-users', { object: { type: 'doc', id }, user_filters: [{ type: 'user' }] })).users.map(
        ({ object }) => object.id,
      ),
  };
}

function listsOf(system) {
  if (system.kind === 'sayso') return saysoLists(system);
  const http = system.endpoints.find(({ transport }) => transport === 'HTTP');
  return system.name.startsWith('SpiceDB') ? spiceDbLists(http) : openFgaLists(http);
}

/** For each kind of list, the rounds of Sayso and then of each peer. */
export async function compareLists(stage) {
  const { users, documents } = worldOf(stage).size;
  const { seconds } = stage.options;
  const peers = await freshPeers(stage);
  const systems = [await sharedSayso(stage), ...peers].map((system) => ({
    ...system,
    lists: listsOf(system),
  }));
  const below = seeded(4);
  const draw = { resources: () => `user_${below(users)}`, principals: () => `doc_${below(documents)}` };

  async function timeLists({ lists }, kind) {
    const [timesMs, sizes] = [[], []];
    const ask = async () => {
      const startedAt = performance.now();
      sizes.push((await lists[kind](draw[kind]())).length);
      timesMs.push(performance.now() - startedAt);
    };
    await drive(ask, [undefined], { inFlight: 1, seconds });
    return {
      p50Ms: median(timesMs),
      p95Ms: percentile(timesMs, 95),
      pages: timesMs.length,
      items: median(sizes),
    };
  }

  const results = {};
  for (const kind of Object.keys(draw)) {
    const [ids, answers] = [Array.from({ length: VERIFIED }, draw[kind]), []];
    for (const system of systems) {
      await awake(system, async () => {
        const whole = await Promise.all(ids.map((id) => system.lists[kind](id, 1000)));
        answers.push(whole.map((items) => [...new Set(items)].sort()));
        await timeLists(system, kind);
      });
      assert.deepEqual(answers.at(-1), answers[0], `${system.name} lists other ${kind} than Sayso.`);
    }
    results[kind] = await alternate(stage, systems, (system) => timeLists(system, kind));
  }
  return results;
}
