// Stores with very many grants. A tenth of the world is loaded through a node, with documents shared one by one until
// it has 100,000 grants. SQL then repeats it under other ids, since loading ten million would take a quarter of an hour.
import { runSql } from '../servers/database.js';
import { grant, read } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { jsonHeaders } from './load/http.js';
import { asking } from './load/index.js';
import { seeded, times } from './numbers.js';
import { progress } from './report.js';
import { settle } from './stage.js';
import { bulkApiOf, copyOf, loadedWorld, profileArgs } from './systems/sayso.js';
import { worldOf } from './world.js';

const PART = 0.1;
const GRANTS_PER_PART = 100_000;

/** The size of one part. Its ids are the world's. */
export const partOf = (stage) => worldOf(stage, PART).size;

function onePart(stage) {
  return stage.once('one crowded part', async () => {
    const url = await copyOf(stage, (await loadedWorld(stage, PART)).url);
    const { users, documents } = partOf(stage);
    const below = seeded(2);
    const granted = [...worldOf(stage, PART).events()].filter(({ type }) => type === 'role.granted').length;
    const shares = Math.ceil((GRANTS_PER_PART * stage.options.scale - granted) / users);
    const events = times(users, (user) => {
      const first = below(documents);
      return times(shares, (share) => grant(`user_${user}`, `doc_${(first + 211 * share) % documents}`));
    });
    const loader = await startNode({ env: { SAYSO_DATABASE_URL: url } });
    await bulkApiOf(loader).sendAll(events.flat());
    await loader.stop();
    return { url, grants: granted + shares * users };
  });
}

/** The mark goes at the end of an id, so that the parts lie all through each index. */
const renamed = (column) =>
  `case when ${column} ~ '^[a-z]+:[a-z]' then ${column} || '/' || part else ${column} end`;

function storeOf(stage, parts) {
  return stage.once(`${parts} crowded parts`, async () => {
    const part = await onePart(stage);
    const url = await copyOf(stage, part.url);
    progress(`Repeating a part ${parts} times`);
    const others = `generate_series(2, ${parts}) as part`;
    await runSql(
      url,
      "set maintenance_work_mem = '1GB'",
      // Building an index anew is several times quicker than adding to it.
      "create temporary table built as select indexname, indexdef from pg_indexes where tablename in ('facts', 'resources')",
      'alter table facts drop constraint facts_pkey; alter table resources drop constraint resources_pkey',
      forEachIndex("'drop index if exists ' || indexname"),
      `insert into facts select ${['owner', 'target'].map(renamed)}, kind, qualifier, ${renamed('value')}, stamp, era
       from facts, ${others} where owner like '%:%' order by part`,
      `insert into resources select ${['key', 'parent'].map(renamed)}, type, linked_at, inherits, has_children
       from resources, ${others} where parent <> '' order by part`,
      forEachIndex('indexdef'),
    );
    await settle(url);
    return { url, grants: part.grants * parts };
  });
}

const forEachIndex = (statement) =>
  `do $$ declare step text; begin for step in select ${statement} from built loop execute step; end loop; end $$`;

/** A node on a store of so many parts, paused. It lasts for the section, and what it writes stays. */
export async function crowdedSayso(stage, parts, profile) {
  const { url, grants } = await storeOf(stage, parts);
  const server = await startNode({ env: { SAYSO_DATABASE_URL: url }, nodeArgs: profileArgs(stage, profile) });
  stage.afterSection(server.stop);
  server.pause();
  return { server, api: bulkApiOf(server), grants, databaseUrl: url };
}

/** Asks one check after another until `work` is done, and gives how long each took. */
export function checkTimesDuring({ server }, work) {
  const endpoint = {
    transport: 'HTTP',
    url: `${server.url}/v1/check`,
    headers: jsonHeaders(server.adminKey),
    encode: JSON.stringify,
    isAllowed: (answer) => JSON.parse(answer).allowed,
  };
  return asking(endpoint, async (ask) => {
    const timesMs = [];
    let isDone = false;
    const working = work().finally(() => (isDone = true));
    working.catch(() => undefined);
    while (!isDone) {
      const startedAt = performance.now();
      await ask(read('user_0', 'doc_0'));
      timesMs.push(performance.now() - startedAt);
    }
    await working;
    return timesMs;
  });
}

/** A check that waits this long has been stalled. */
export const STALL_MS = 50;
