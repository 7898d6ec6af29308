import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apiOf } from '../../support/api.js';
import { grant, revoke } from '../../support/grants.js';
import { startNode } from '../../support/node.js';
import { STALL_MS } from '../crowded-store.js';
import { jsonHeaders } from '../load/http.js';
import { verify } from '../load/index.js';
import { addAuditEntries, addChanges, openDatabase } from '../long-history.js';
import { chunksOf, median, percentile, ratios, seeded, times } from '../numbers.js';
import { factor, ms, progress, spread, under, whole } from '../report.js';
import { alternate, awake, turn } from '../rounds.js';
import { settle } from '../stage.js';
import { bulkApiOf, copyOf, loadedWorld, profileArgs } from '../systems/sayso.js';
import { worldOf } from '../world.js';

const FORGETFUL = new URL('../systems/forgetful.js', import.meta.url).href;
const LENGTHS = [1_000_000, 10_000_000];
const VERIFIED = 500;
const HISTORY_TABLES = ['history', 'former_facts', 'former_resources', 'mentions'];
const [WEIGHED, WEIGHED_ALONE, EVENTS_PER_COMMIT] = [20_000, 2000, 100];
const [PRUNED_CHANGES, PRUNED_ENTRIES] = [500_000, 200_000];
const [HOUR_MS, LONGEST_PRUNING_MS] = [3_600_000, 120_000];
const REVOCATIONS_PER_LOOK = 20;

/** What the past costs: to ask about, to keep, and to prune. */
export async function history(stage) {
  const [checks, stores] = [[], []];
  for (const length of LENGTHS) checks.push(await pastChecks(stage, length * stage.options.scale));
  for (const name of ['PostgreSQL', 'SQLite']) {
    const bytes = await bytesOfChanges(stage, await emptyStore(stage, name));
    stores.push({ name, bytes, waits: await revocationsWhilePruning(stage, await emptyStore(stage, name)) });
  }

  const describe = (timesMs) =>
    `p50 ${ms(median(timesMs))}, p99 ${ms(percentile(timesMs, 99))}, at most ${ms(Math.max(...timesMs))}`;
  return {
    title: 'History',
    table: [
      ['What', 'Where', 'Measured'],
      ...checks.flatMap(({ length, present, past }) => [
        ['An uncached present check, p50', `${whole(length)} changes`, spread(present, ms)],
        ['A past check, p50', `${whole(length)} changes`, spread(past, ms)],
      ]),
      ...stores.flatMap(({ name, bytes, waits }) => [
        ...Object.entries(bytes).map(([what, count]) => [what, name, `${whole(count)} bytes`]),
        ...Object.entries(waits).map(([when, timesMs]) => [`A revocation, ${when}`, name, describe(timesMs)]),
      ]),
    ],
    notes: [
      'Checks and revocations go one at a time. Past checks are spread evenly over history, which SQL has written: ' +
        "half of its changes replace a grant of a user who is asked about. Bytes are those of history's own tables " +
        'and indexes, for events that went through a node, each with an id, a source and a time.',
    ],
    targets: [
      ...checks.map(({ length, present, past }) =>
        under(
          `A past check after ${whole(length)} changes, over an uncached one`,
          ratios(past, present),
          5,
          factor,
        ),
      ),
      ...stores.map(({ name, waits: { usually, ...pruning } }) => {
        const worst = Math.max(...Object.values(pruning).map((timesMs) => percentile(timesMs, 99)));
        const added = worst - percentile(usually, 99);
        return under(`What pruning adds to a revocation's p99, on ${name}`, added, STALL_MS, ms);
      }),
    ],
    raw: { checks, stores },
  };
}

async function using(env, work) {
  const database = await openDatabase(env);
  return work(database).finally(database.close);
}

async function running(options, work) {
  const node = await startNode(options);
  return work(node).finally(node.stop);
}

async function pastChecks(stage, length) {
  const { wide, size } = worldOf(stage);
  const env = { SAYSO_DATABASE_URL: await copyOf(stage, (await loadedWorld(stage)).url) };
  progress(`Writing ${whole(length)} changes`);
  const { first, last } = await using(env, (database) => addChanges(database, length, size.workspaces));
  await settle(env.SAYSO_DATABASE_URL);
  const below = seeded(3);
  const inPast = wide.map(({ check, allowed }) => ({
    check: { ...check, atRevision: String(first + below(last - first)) },
    allowed,
  }));

  const nodeArgs = ['--import', FORGETFUL, ...profileArgs(stage, `history-${length}`)];
  return running({ env, nodeArgs }, async (server) => {
    const endpoint = {
      ...{ transport: 'HTTP', url: `${server.url}/v1/check`, headers: jsonHeaders(server.adminKey) },
      ...{ encode: JSON.stringify, isAllowed: (answer) => JSON.parse(answer).reason === 'granted' },
    };
    const systems = [wide, inPast].map((questions) => ({ server, endpoint, questions }));
    for (const { questions } of systems)
      await awake({ server }, () => verify(endpoint, questions.slice(0, VERIFIED)));
    const results = await alternate(stage, systems, (system) =>
      turn(stage, system, system.questions, { inFlight: 1 }),
    );
    const [present, past] = results.map(({ each }) => each('p50Ms'));
    return { length, present, past };
  });
}

/** The settings of a node on it. */
async function emptyStore(stage, name) {
  if (name === 'PostgreSQL') return { SAYSO_DATABASE_URL: await stage.database() };
  const folder = await mkdtemp(join(tmpdir(), 'sayso-bench-'));
  stage.afterSection(() => rm(folder, { recursive: true, force: true }));
  return { SAYSO_DATA_DIR: folder };
}

function bytesOfChanges({ options }, env) {
  progress('Weighing changes');
  const share = options.quick ? 0.1 : 1;
  const cases = [
    [`A new grant, ${EVENTS_PER_COMMIT} to a commit`, grant, WEIGHED, EVENTS_PER_COMMIT, 'ws'],
    [`A revocation, ${EVENTS_PER_COMMIT} to a commit`, revoke, WEIGHED, EVENTS_PER_COMMIT, 'ws'],
    ['A new grant, committed alone', grant, WEIGHED_ALONE, 1, 'doc'],
    ['A revocation, committed alone', revoke, WEIGHED_ALONE, 1, 'doc'],
  ];
  return running({ env }, (node) =>
    using(env, async ({ value, bytesOf }) => {
      await apiOf(node).applyPolicy();
      const [{ call }, bytes] = [bulkApiOf(node), {}];
      const size = () => value(`select ${HISTORY_TABLES.map(bytesOf).join(' + ')}`);
      for (const [name, change, count, perCommit, type] of cases) {
        const events = times(count * share, (at) => ({
          ...{ id: randomUUID(), source: 'bench', time: new Date() },
          ...change(`user_${(at * 7919) % count}`, `${type}_${at % 1000}`),
        }));
        const before = await size();
        for (const chunk of chunksOf(events, perCommit)) await call('POST /v1/events', chunk);
        bytes[name] = ((await size()) - before) / events.length;
      }
      return bytes;
    }),
  );
}

/** A node prunes as soon as it starts: first history, and then the audit log. */
async function revocationsWhilePruning(stage, env) {
  const share = stage.options.quick ? 0.2 : 1;
  const { events, size } = worldOf(stage, stage.options.quick ? 1 : 0.1);
  await running({ env }, async (node) => {
    await apiOf(node).applyPolicy();
    await bulkApiOf(node).sendAll(events());
  });
  progress(
    `Pruning ${whole(PRUNED_CHANGES * share)} changes and ${whole(PRUNED_ENTRIES * share)} audit entries`,
  );
  return using(env, async (database) => {
    const { last } = await addChanges(database, PRUNED_CHANGES * share, size.workspaces);
    await addAuditEntries(database, PRUNED_ENTRIES * share, Date.now() - 2 * HOUR_MS, size);
    await database.run(`update history set committed_at = committed_at - ${2 * HOUR_MS}`);
    if (env.SAYSO_DATABASE_URL) await settle(env.SAYSO_DATABASE_URL);
    else await database.run('pragma wal_checkpoint(truncate)');

    let revoked = 0;
    async function revokeWhile(node, goesOn) {
      const [{ call }, timesMs, deadline] = [bulkApiOf(node), [], performance.now() + LONGEST_PRUNING_MS];
      while (await goesOn()) {
        assert(performance.now() < deadline, 'Pruning did not end.');
        for (const end = revoked + REVOCATIONS_PER_LOOK; revoked < end; revoked++) {
          const startedAt = performance.now();
          await call(
            'POST /v1/events',
            revoke(`user_newcomer_${revoked}`, `ws_${revoked % size.workspaces}`, 'editor'),
          );
          timesMs.push(performance.now() - startedAt);
        }
      }
      assert(timesMs.length > 0, 'Pruning was over before the first revocation.');
      return timesMs;
    }
    const oldest = (column, table) =>
      database.value(`select coalesce(min(${column}), ${last + 1}) from ${table}`);
    const hasEntries = () =>
      database.value('select count(*) from (select id from audit order by id limit 1) as one');

    const usually = await running({ env }, (node) => {
      const endsAt = performance.now() + 3000 * stage.options.seconds;
      return revokeWhile(node, () => performance.now() < endsAt);
    });
    return running({ env: { ...env, SAYSO_AUDIT_RETENTION: '1h' } }, async (node) => ({
      usually,
      'while history is pruned': await revokeWhile(
        node,
        async () => (await oldest('until', 'former_facts')) <= last,
      ),
      'while the audit log is pruned': await revokeWhile(node, hasEntries),
    }));
  });
}
