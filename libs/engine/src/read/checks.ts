import {
  type BatchAnswer,
  type CheckAnswer,
  type ConsistencyRequest,
  delegationCheckSchema,
  type ExplanationAnswer,
  LIMITS,
  parseAt,
  parseBatch,
  parseCheck,
  SaysoError,
  type SnapshotAnswer,
  snapshotSchema,
  validate,
} from '#api';
import type { Computation } from '#cache';
import {
  type ApiKey,
  decide,
  decideIntent,
  explain,
  holdingsOf,
  needsIndex,
  overBudget,
  type Question,
  snapshotOf,
  stepCounter,
  type World,
} from '#core';
import { AuditLog } from '../audit/audit-log.js';
import { Budgets, type Settled } from '../budgets/budgets.js';
import { type Asked, tentative, type Tentative } from '../budgets/draw.js';
import type { Clock } from '../ports/clock.js';
import type { Counter } from '../ports/telemetry.js';
import { Runs } from '../runs.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Consistency } from './barriers.js';
import { Reads } from './reads.js';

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
    return this.ask(caller, parseCheck(input, this.clock.now()));
  }

  ask(caller: ApiKey, check: Question & ConsistencyRequest): Promise<CheckAnswer> {
    return this.answer(caller, check, (world) =>
      tentative(world, check, decide(world, check, this.clock.now())),
    );
  }

  delegation(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    const check = parseAt(delegationCheckSchema, input, this.clock.now());
    return this.answer(caller, check, (world) =>
      tentative(world, check, decideIntent(world, check, this.clock.now())),
    );
  }

  private async answer(
    caller: ApiKey,
    check: Asked & ConsistencyRequest,
    compute: Computation<Tentative>,
  ): Promise<CheckAnswer> {
    const { reads, budgets, audit } = this;
    // 1. Wait until the cache is proven fresh, and decide from it.
    const { value, revision, feedBypassed } = await reads.answer(caller, reads.consistencyOf(check), compute);
    // 2. A verb with a budget needs a unit, and one with an approval rule needs a person's yes to this call.
    const decision: Settled = value.draw ? ((await budgets.settle(caller, [value]))[0] as Settled) : value;
    // 3. If a rule asks for approval after this verb, every node knows of the use before the agent does.
    if (value.isFirstUse && decision.allowed) await this.runs.recordUses([check]);
    // 4. An agent's allow is given only once the audit log has it.
    if (audit.takes(check, decision)) await audit.record([[check, decision]], { revision, feedBypassed });
    this.count(1, decision.reason);
    // A spread here, and reading the object that it makes, costs several percent of a check.
    const { allowed, reason, message, uncounted, started, approval } = decision;
    return { allowed, reason, message, uncounted, started, approval, revision, feedBypassed };
  }

  batch(caller: ApiKey, input: unknown): Promise<BatchAnswer> {
    const { checks, ...options } = parseBatch(input, this.clock.now());
    return this.together(caller, checks, options);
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
    const { value, ...provenance } = await reads.answer(
      caller,
      checks.length > 0 ? strictest(required) : reads.consistencyOf(batch),
      (world) => decideEach(world, checks, this.clock.now(), ending),
      Math.max(checks.length, 1),
    );
    const settled: Settled[] = value.some(({ draw }) => draw)
      ? await budgets.settle(caller, value, { allOrNothing: batch.allOrNothing, ending })
      : value;
    const last = settled.findIndex(({ allowed }) => allowed === ending);
    const results = last === -1 ? settled : settled.slice(0, last + 1);
    const firstUses = checks.filter((_, index) => value[index]?.isFirstUse && results[index]?.allowed);
    if (firstUses.length > 0) await this.runs.recordUses(firstUses);
    const audited = results
      .map((decision, index) => [checks[index] as Question, decision] as const)
      .filter(([check, decision]) => audit.takes(check, decision));
    if (audited.length > 0) await audit.record(audited, provenance);
    for (const { reason } of results) this.count(1, reason);
    return { ...provenance, results: results.map(onTheWire) };
  }

  async snapshot(caller: ApiKey, input: unknown): Promise<SnapshotAnswer> {
    const request = validate(snapshotSchema, input, 'invalid_request');
    const { reads, clock } = this;
    const consistency = reads.consistencyOf(request);
    const cached = await reads.answer(caller, consistency, (world) =>
      needsIndex(world) ? undefined : holdingsOf(world, request.principal, clock.now()),
    );
    const { value, ...provenance } = cached.value
      ? { ...cached, value: cached.value }
      : await reads.scan(caller, consistency, ({ view }) => snapshotOf(view, request.principal, clock.now()));
    return { ...provenance, ...value };
  }

  /** A check's decision, with the facts behind it. It spends nothing, and is not audited. */
  async explain(caller: ApiKey, input: unknown): Promise<ExplanationAnswer> {
    const check = parseCheck(input, this.clock.now());
    const { value, ...provenance } = await this.reads.scan(
      caller,
      this.reads.consistencyOf(check),
      async ({ view }) => ({
        explanation: await explain(view, check, this.clock.now()),
        draw: await view.read(
          (world) => tentative(world, check, decide(world, check, this.clock.now())).draw,
        ),
      }),
    );
    const { explanation, draw } = value;
    if (!draw) return { ...explanation, ...provenance };
    const { granted, approval } = await this.budgets.peek(draw);
    const allow = { allowed: true, reason: 'granted', message: undefined, cause: undefined } as const;
    const outcome = granted ? allow : draw.cause === undefined && overBudget(explanation, draw);
    return { ...explanation, ...outcome, approval, ...provenance };
  }
}

function decideEach(
  world: World,
  checks: readonly Question[],
  now: number,
  ending: boolean | undefined,
): Tentative[] {
  const decisions: Tentative[] = [];
  const steps = stepCounter(world('policy'));
  for (const check of checks) {
    if (steps() > LIMITS.batchSteps) {
      throw new SaysoError(
        'too_large',
        `the batch's conditions and rules take over ${LIMITS.batchSteps} steps; send fewer checks`,
      );
    }
    const decision = tentative(world, check, decide(world, check, now));
    decisions.push(decision);
    if (decision.allowed === ending && !decision.draw) break;
  }
  return decisions;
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
