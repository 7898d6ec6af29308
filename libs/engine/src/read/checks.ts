import {
  type BatchAnswer,
  type CheckAnswer,
  type ConsistencyRequest,
  delegationCheckSchema,
  isAboutPast,
  LIMITS,
  type MomentRequest,
  parseAt,
  parseBatch,
  parseCheck,
  SaysoError,
} from '#api';
import {
  type ApiKey,
  decide,
  decideIntent,
  type Decision,
  type Question,
  stepCounter,
  type World,
} from '#core';
import { AuditLog, type Grounds } from '../audit/audit-log.js';
import { Budgets, type Settled } from '../budgets/budgets.js';
import { type Asked, tentative, type Tentative } from '../budgets/draw.js';
import { admitQuestion } from '../keys/access.js';
import type { Clock } from '../ports/clock.js';
import type { Counter } from '../ports/telemetry.js';
import { unnamed } from '../pseudonyms/reading.js';
import { Runs } from '../runs.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Consistency } from './barriers.js';
import { Reads } from './reads.js';

/** A check as far as the facts decide it. */
interface Judged {
  readonly verdict: Tentative;
  /** Given if it is audited. */
  readonly grounds: Grounds | undefined;
}

/** The path of a check, on whichever transport it came. */
export class Checks {
  private readonly clock: Clock;
  private readonly count: Counter;

  constructor(
    private readonly reads: Reads,
    private readonly budgets: Budgets,
    private readonly runs: Runs,
    private readonly audit: AuditLog,
    { clock, metrics }: Runtime,
  ) {
    this.clock = clock;
    this.count = metrics.counter('sayso_decisions_total', 'Checks answered, by reason', 'reason');
  }

  one(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    admitQuestion(caller, input);
    const check = parseCheck(input, this.clock.now());
    return isAboutPast(check) ? this.askPast(caller, check) : this.ask(caller, check);
  }

  delegation(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    admitQuestion(caller, input);
    const check = parseAt(delegationCheckSchema, input, this.clock.now());
    return isAboutPast(check) ? this.askPast(caller, check) : this.ask(caller, check);
  }

  async ask(caller: ApiKey, check: Asked & ConsistencyRequest): Promise<CheckAnswer> {
    const { reads, budgets, audit } = this;
    // 1. Wait until the cache is proven fresh, and decide from it.
    const { value, revision, feedBypassed } = await reads.answer(
      caller,
      reads.consistencyOf(check),
      (world) => this.judge(world, check, this.clock.now()),
    );
    const { verdict, grounds } = value;
    // 2. A verb with a budget needs a unit, and one with an approval rule needs a person's yes to this call.
    const decision: Settled = verdict.draw
      ? ((await budgets.settle(caller, [verdict]))[0] as Settled)
      : verdict;
    // 3. If a rule asks for approval after this verb, every node knows of the use before the agent does.
    if (verdict.isFirstUse && decision.allowed) await this.runs.recordUses(caller, [check]);
    // 4. An agent's allow is given only once the audit log has it.
    if (grounds) await audit.record([[grounds, decision]], { revision, feedBypassed });
    this.count(1, decision.reason);
    // A spread here, and reading the object that it makes, costs several percent of a check.
    const { allowed, reason, message, uncounted, started, approval } = decision;
    return { allowed, reason, message, uncounted, started, approval, revision, feedBypassed };
  }

  async batch(caller: ApiKey, input: unknown): Promise<BatchAnswer> {
    admitQuestion(caller, input);
    const { checks, ...options } = parseBatch(input, this.clock.now());
    return isAboutPast(options)
      ? this.togetherInPast(caller, checks, options)
      : this.together(caller, checks, options);
  }

  /** The same steps for several checks, at one revision. With `ending`, the results stop at the first whose `allowed` is that. */
  async together(
    caller: ApiKey,
    checks: readonly (Question & ConsistencyRequest)[],
    batch: ConsistencyRequest & { allOrNothing?: boolean | null },
    ending?: boolean,
  ): Promise<BatchAnswer> {
    const { reads, budgets, audit } = this;
    const required = checks.map(({ waitForFeed, maxStaleMs, principal, delegation }) =>
      reads.consistencyOf({
        principal,
        delegation,
        waitForFeed: waitForFeed ?? batch.waitForFeed,
        maxStaleMs: maxStaleMs ?? batch.maxStaleMs,
      }),
    );
    const { value: judged, ...provenance } = await reads.answer(
      caller,
      checks.length > 0 ? strictest(required) : reads.consistencyOf(batch),
      (world) => this.judgeEach(world, checks, this.clock.now(), ending),
      Math.max(checks.length, 1),
    );

    const verdicts = judged.map(({ verdict }) => verdict);
    const settled: Settled[] = verdicts.some(({ draw }) => draw)
      ? await budgets.settle(caller, verdicts, { allOrNothing: batch.allOrNothing, ending })
      : verdicts;
    const last = settled.findIndex(({ allowed }) => allowed === ending);
    const results = last === -1 ? settled : settled.slice(0, last + 1);

    const firstUses = checks.filter((_, index) => verdicts[index]?.isFirstUse && results[index]?.allowed);
    if (firstUses.length > 0) await this.runs.recordUses(caller, firstUses);

    const audited = results.flatMap((decision, index) => {
      const grounds = judged[index]?.grounds;
      return grounds ? [[grounds, decision] as const] : [];
    });
    if (audited.length > 0) await audit.record(audited, provenance);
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
      view.read((world) => this.judgeEach(world, checks, now)),
    );
    return {
      ...provenance,
      results: value.map(({ verdict: { reason, message } }) => ({ allowed: false, reason, message })),
    };
  }

  private judge(world: World, asked: Asked, now: number): Judged {
    const check = unnamed(world, asked);
    const decision = isOnResource(check) ? decide(world, check, now) : decideIntent(world, check, now);
    return { verdict: tentative(world, check, decision), grounds: this.audit.groundsOf(world, check, now) };
  }

  private judgeEach(world: World, checks: readonly Asked[], now: number, ending?: boolean): Judged[] {
    const all: Judged[] = [];
    const steps = stepCounter(world('policy'));
    for (const check of checks) {
      if (steps() > LIMITS.batchSteps) {
        throw new SaysoError(
          'too_large',
          `the batch's conditions and rules take over ${LIMITS.batchSteps} steps; send fewer checks`,
        );
      }
      const judged = this.judge(world, check, now);
      all.push(judged);
      if (judged.verdict.allowed === ending && !judged.verdict.draw) break;
    }
    return all;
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
