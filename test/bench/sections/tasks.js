import assert from 'node:assert/strict';
import { runSql } from '../../servers/database.js';
import { asking, verify } from '../load/index.js';
import { chunksOf, median, ratios, times } from '../numbers.js';
import { atLeast, ms, percent, progress, spread, whole } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { settle } from '../stage.js';
import { warmSayso } from '../systems/sayso.js';
import { asAgent, worldOf } from '../world.js';

const [OPEN_RUNS, FINISHED_RUNS, LIMITS] = [1000, 1_000_000, 100];
const [STARTS_PER_REQUEST, NEW_RUNS_PER_ROUND] = [100, 100];

/** Whether a task's limits, or the runs that have ended, slow an agent's check. */
export async function tasks(stage) {
  const { wide, size } = worldOf(stage);
  const questions = asAgent(wide.slice(0, OPEN_RUNS));
  const finished = FINISHED_RUNS * stage.options.scale;

  /** The last limit is the document's workspace, so every check goes on to the grants, as it does outside a task. */
  function startOf({ principal, verb, resource, delegation: { actor, run } }) {
    const at = Number(resource.slice('doc_'.length));
    const others = times(LIMITS - 1, (offset) => `doc_${(at + 1 + offset) % size.documents}`);
    const limits = [...others, `ws_${at % size.workspaces}`].map((each) => ({
      verbs: [verb],
      resource: each,
    }));
    return { type: 'run.started', data: { run, principal, actor, limits } };
  }

  /** Each has a node and a store of its own, so that their audit logs grow alike. */
  async function start(name, profile, { hasTasks, hasFinished }) {
    const sayso = await warmSayso(stage, { profile });
    const { check } = questions[0];
    const reasonOf = async (more) => (await sayso.api.call('POST /v1/check', { ...check, ...more })).reason;
    await awake(sayso, async () => {
      if (hasFinished) {
        await finishRuns(sayso, finished, size.users);
        assert.equal(
          await reasonOf(inRun(check, `run_user_${finished % size.users}_${finished}`)),
          'run_stopped',
        );
      }
      if (hasTasks) {
        for (const chunk of chunksOf(questions, STARTS_PER_REQUEST))
          await sayso.api.call(
            'POST /v1/runs',
            chunk.map((question) => startOf(question.check)),
          );
        assert.equal(await reasonOf({ resource: 'org_0' }), 'outside_task');
      }
      await verify(sayso.endpoint, questions);
    });
    await settle(sayso.databaseUrl);
    return { ...sayso, name, hasTasks };
  }

  /** A warm check never reads the store, where the finished runs are. A new run has to. */
  let newRuns = 0;
  const newRunMs = ({ api, endpoint }) =>
    asking(endpoint, async (ask) => {
      const timesMs = [];
      for (const { check, allowed } of questions.slice(0, NEW_RUNS_PER_ROUND)) {
        const first = inRun(check, `${check.delegation.run}_new_${newRuns++}`);
        const startedAt = performance.now();
        await api.call('POST /v1/runs', startOf(first));
        assert.equal(await ask(first), allowed);
        timesMs.push(performance.now() - startedAt);
      }
      return median(timesMs);
    });

  const systems = [
    await start('Delegated', 'tasks-none', {}),
    await start(`In a task with ${LIMITS} limits`, 'tasks', { hasTasks: true }),
    await start(`The same, after ${whole(finished)} runs`, 'tasks-finished', {
      hasTasks: true,
      hasFinished: true,
    }),
  ];
  const results = await alternate(stage, systems, async (system) => ({
    ...(await turn(stage, system, questions)),
    newRunMs: system.hasTasks ? await newRunMs(system) : undefined,
  }));
  const [delegated, inTask, afterMany] = results.map(({ each }) => each('rate'));
  return {
    title: 'Checks in a task',
    table: [
      ['Check', 'Checks a second', 'p99', 'A start and its first check, p50'],
      ...results.map(({ name, hasTasks, each }) => [
        name,
        spread(each('rate')),
        ms(median(each('p99Ms'))),
        hasTasks ? spread(each('newRunMs'), ms) : '',
      ]),
    ],
    notes: [
      `${whole(questions.length)} users each have one run. Every check is audited, and there is no Kafka.`,
    ],
    targets: [
      atLeast(
        `In a task with ${LIMITS} limits, of the delegated rate`,
        ratios(inTask, delegated),
        0.9,
        percent,
      ),
      atLeast(`That rate kept after ${whole(finished)} runs`, ratios(afterMany, inTask), 0.9, percent),
    ],
    raw: rawOf(results),
  };
}

const inRun = (check, run) => ({ ...check, delegation: { ...check.delegation, run } });

/** One run goes through the node. SQL repeats what it leaves, under ids that lie all among those of the open runs. */
async function finishRuns({ api, databaseUrl }, count, users) {
  progress(`Finishing ${whole(count)} runs`);
  const [run, limits] = ['finished', [{ verbs: ['documents:read'], resource: 'ws_0' }]];
  await api.call('POST /v1/runs', {
    type: 'run.started',
    data: { run, principal: 'user_0', actor: 'assistant', limits },
  });
  await api.call('POST /v1/runs', { type: 'run.stopped', data: { run } });
  await runSql(
    databaseUrl,
    `insert into facts select 'run:run_user_' || n % ${users} || '_' || n, target, kind, qualifier, value, stamp, era
     from facts, generate_series(1, ${count}) as n where owner = 'run:${run}' order by 1`,
  );
}
