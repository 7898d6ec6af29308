import {
  type BatchAnswer,
  type Check,
  type CheckAnswer,
  type ConsistencyRequest,
  delegationCheckSchema,
  isAboutPast,
  LIMITS,
  type MomentRequest,
  parseAt,
  parseBatch,
  parseBatched,
  parseCheck,
  SaysoError,
} from '#api';
import {
  type ApiKey,
  decide,
  decideIntent,
  type Decision,
  type Question,
  requireWithin,
  stepCounter,
  type World,
} from '#core';
import { groundsOf } from '../audit/grounds.js';
import type { Settled } from '../budgets/budgets.js';
import { type Asked, tentative } from '../budgets/draw.js';
import { admitQuestion } from '../keys/access.js';
import type { Counter } from '../ports/telemetry.js';
import { unnamed } from '../pseudonyms/reading.js';
import { giveWay } from '../runtime/give-way.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Consistency } from './barriers.js';
import { Reads } from './reads.js';
import { type Judged, needsSettling, type Settlement } from './settlement.js';
import { inOneGo, type Stepwise } from './stepwise.js';

/** A step of a large batch, between which other requests are served. */
const CHECKS_PER_STEP = 64;

/** The path of a check, on whichever transport it came: `Reads` proves the cache fresh, `decide` judges, and `Settlement` writes. */
export class Checks {
  private readonly count: Counter;

  constructor(
    private readonly reads: Reads,
    private readonly settlement: Pick<Settlement, 'settle'>,
    private readonly runtime: Runtime,
  ) {
    this.count = runtime.metrics.counter('sayso_decisions_total', 'Checks answered, by reason', 'reason');
  }

  one(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    admitQuestion(caller, input);
    const check = parseCheck(input, this.runtime.clock.now());
    return isAboutPast(check) ? this.askPast(caller, check) : this.ask(caller, check);
  }

  delegation(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    admitQuestion(caller, input);
    const check = parseAt(delegationCheckSchema, input, this.runtime.clock.now());
    return isAboutPast(check) ? this.askPast(caller, check) : this.ask(caller, check);
  }

  async ask(caller: ApiKey, check: Asked & ConsistencyRequest): Promise<CheckAnswer> {
    const { reads, settlement } = this;
    const {
      value: judged,
      revision,
      feedBypassed,
    } = await reads.answer(caller, reads.consistencyOf(check), (world) =>
      this.judge(world, caller, check, this.runtime.clock.now()),
    );
    const decision: Settled = needsSettling(judged)
      ? ((await settlement.settle(caller, [judged], { revision, feedBypassed }))[0] as Settled)
      : judged.verdict;
    this.count(1, decision.reason);
    // A spread here, and reading the object that it makes, costs several percent of a check.
    const { allowed, reason, message, uncounted, started, approval } = decision;
    return { allowed, reason, message, uncounted, started, approval, revision, feedBypassed };
  }

  async batch(caller: ApiKey, input: unknown): Promise<BatchAnswer> {
    admitQuestion(caller, input);
    const { checks: items, ...options } = parseBatch(input);
    const [checks, now] = [[] as Check[], this.runtime.clock.now()];
    for (const item of items) {
      if (checks.push(parseBatched(item, checks.length, now)) % CHECKS_PER_STEP === 0)
        await giveWay(caller.id);
    }
    return isAboutPast(options)
      ? this.togetherInPast(caller, checks, options)
      : this.together(caller, checks, options);
  }

  /** The same for several checks, at one revision. With `ending`, the results stop at the first whose `allowed` is that. */
  async together(
    caller: ApiKey,
    checks: readonly (Question & ConsistencyRequest)[],
    batch: ConsistencyRequest & { allOrNothing?: boolean | null },
    ending?: boolean,
  ): Promise<BatchAnswer> {
    const { reads, settlement } = this;
    const required = checks.map(({ waitForFeed, maxStaleMs, principal, delegation }) =>
      reads.consistencyOf({
        principal,
        delegation,
        waitForFeed: waitForFeed ?? batch.waitForFeed,
        maxStaleMs: maxStaleMs ?? batch.maxStaleMs,
      }),
    );
    const { value: judged, ...provenance } = await reads.answerInSteps(
      caller,
      checks.length > 0 ? strictest(required) : reads.consistencyOf(batch),
      checks.length,
      () => this.judging(caller, checks, this.runtime.clock.now(), ending),
    );
    const results: Settled[] = judged.some(needsSettling)
      ? await settlement.settle(caller, judged, provenance, { allOrNothing: batch.allOrNothing, ending })
      : judged.map(({ verdict }) => verdict);
    for (const { reason } of results) this.count(1, reason);
    return { ...provenance, results: results.map(onTheWire) };
  }

  private async askPast(caller: ApiKey, check: Asked & MomentRequest): Promise<CheckAnswer> {
    const { results, ...provenance } = await this.togetherInPast(caller, [check], check);
    return { ...(results[0] as Decision), ...provenance };
  }

  /** Only the first step. No result is `allowed`, so that no caller can take one for leave to act. */
  private async togetherInPast(
    caller: ApiKey,
    checks: readonly Asked[],
    moment: MomentRequest,
  ): Promise<BatchAnswer> {
    const { value, ...provenance } = await this.reads.scanAt(caller, moment, ({ view, now }) =>
      view.read((world) => inOneGo(world, this.judging(caller, checks, now))),
    );
    return {
      ...provenance,
      results: value.map(({ verdict: { reason, message } }) => ({ allowed: false, reason, message })),
    };
  }

  private judge(world: World, caller: ApiKey, asked: Asked, now: number): Judged {
    requireWithin(world, caller, asked);
    const check = unnamed(world, asked);
    const decision = isOnResource(check) ? decide(world, check, now) : decideIntent(world, check, now);
    const verdict = tentative(world, check, decision);
    const isUnlogged = check.recheck && verdict.allowed && !verdict.draw;
    return { verdict, grounds: isUnlogged ? undefined : groundsOf(world, check, now, this.runtime.settings) };
  }

  private judging(
    caller: ApiKey,
    checks: readonly Asked[],
    now: number,
    ending?: boolean,
  ): Stepwise<Judged[]> {
    const all: Judged[] = [];
    let stepsBefore = 0;
    return (world) => {
      const steps = stepCounter(world('policy'));
      for (const check of checks.slice(all.length, all.length + CHECKS_PER_STEP)) {
        if (stepsBefore + steps() > LIMITS.batchSteps) {
          throw new SaysoError(
            'too_large',
            `the batch's conditions and rules take over ${LIMITS.batchSteps} steps; send fewer checks`,
          );
        }
        const judged = placedAt(all.length, () => this.judge(world, caller, check, now));
        all.push(judged);
        if (judged.verdict.allowed === ending && !judged.verdict.draw) return all;
        if (steps() > LIMITS.conditionSteps) break;
      }
      stepsBefore += steps();
      return all.length === checks.length ? all : undefined;
    };
  }
}

/** A client that has put several callers' checks in one batch has to know that only one of them was out of reach. */
function placedAt(index: number, judge: () => Judged): Judged {
  try {
    return judge();
  } catch (error) {
    throw error instanceof SaysoError && error.code === 'forbidden' ? error.at('checks', index) : error;
  }
}

function isOnResource(check: Asked): check is Asked & Question {
  return check.resource !== undefined;
}

function onTheWire({
  allowed,
  reason,
  message,
  uncounted,
  started,
  approval,
}: Settled): BatchAnswer['results'][number] {
  return { allowed, reason, message, uncounted, started, approval };
}

/** A batch has one revision, so it is as fresh as its most demanding check. */
function strictest(all: readonly Consistency[]): Consistency {
  return {
    maxStaleMs: Math.min(...all.map(({ maxStaleMs }) => maxStaleMs)),
    maxFeedStaleMs: Math.min(...all.map(({ maxFeedStaleMs }) => maxFeedStaleMs)),
    about: all.map(({ about }) => about[0]),
  };
}
