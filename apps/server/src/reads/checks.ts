import { Injectable } from '@nestjs/common';
import type { Computation } from '#cache';
import {
  type ApiKey,
  decide,
  decideIntent,
  type Decision,
  holdingsOf,
  LIMITS,
  type Question,
  SaysoError,
  stepCounter,
  validate,
} from '#core';
import { type Audited, AuditLog } from '../audit/audit-log.js';
import { Meter, type Settled, type Tentative, tentative } from '../budgets/meter.js';
import { Metrics } from '../platform/metrics.js';
import { type Demand, Reads } from './reads.js';
import {
  type BatchAnswer,
  type CheckAnswer,
  delegationCheckSchema,
  type Freshness,
  parseBatch,
  parseCheck,
  type SnapshotAnswer,
  snapshotSchema,
} from './requests.js';

/** The questions, on whichever transport they came. */
@Injectable()
export class Checks {
  constructor(
    private readonly reads: Reads,
    private readonly meter: Meter,
    private readonly auditLog: AuditLog,
    private readonly metrics: Metrics,
  ) {}

  one(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    return this.ask(caller, parseCheck(input));
  }

  ask(caller: ApiKey, check: Question & Freshness): Promise<CheckAnswer> {
    return this.judge(caller, check, (world) => tentative(world, check, decide(world, check, Date.now())));
  }

  delegation(caller: ApiKey, input: unknown): Promise<CheckAnswer> {
    const check = validate(delegationCheckSchema, input, 'invalid_request');
    return this.judge(caller, check, (world) => tentative(world, check, decideIntent(world, check)));
  }

  batch(caller: ApiKey, input: unknown): Promise<BatchAnswer> {
    const { checks, ...options } = parseBatch(input);
    return this.together(caller, checks, options);
  }

  /** At one revision. With `ending`, the results stop at the first whose `allowed` is that. */
  async together(
    caller: ApiKey,
    checks: readonly (Question & Freshness)[],
    batch: Freshness & { allOrNothing?: boolean | null },
    ending?: boolean,
  ): Promise<BatchAnswer> {
    const demands = checks.map(({ waitForFeed, maxStaleMs, principal, delegation }) =>
      this.reads.demandOf({
        principal,
        delegation,
        waitForFeed: waitForFeed ?? batch.waitForFeed,
        maxStaleMs: maxStaleMs ?? batch.maxStaleMs,
      }),
    );
    const { value, ...provenance } = await this.reads.answer(
      caller,
      checks.length > 0 ? strictest(demands) : this.reads.demandOf(batch),
      (world) => {
        const now = Date.now();
        const decisions: Tentative[] = [];
        const steps = stepCounter();
        for (const check of checks) {
          if (steps() > LIMITS.batchSteps) {
            throw new SaysoError(
              'too_large',
              `the batch's conditions take over ${LIMITS.batchSteps} steps; send fewer checks`,
            );
          }
          const decision = tentative(world, check, decide(world, check, now));
          decisions.push(decision);
          if (decision.allowed === ending && !decision.draw) break;
        }
        return decisions;
      },
      Math.max(checks.length, 1),
    );
    const settled = value.some(({ draw }) => draw)
      ? await this.meter.settle(value, { allOrNothing: batch.allOrNothing, ending })
      : value;
    const last = settled.findIndex(({ allowed }) => allowed === ending);
    const results = last === -1 ? settled : settled.slice(0, last + 1);
    const audited: [Audited, Decision][] = [];
    results.forEach((decision, index) => {
      const check = checks[index] as Question;
      if (this.auditLog.takes(check, decision)) audited.push([check, decision]);
    });
    if (audited.length > 0) await this.auditLog.record(audited, provenance);
    for (const { reason } of results) this.metrics.countDecision(reason);
    return { ...provenance, results };
  }

  async snapshot(caller: ApiKey, input: unknown): Promise<SnapshotAnswer> {
    const request = validate(snapshotSchema, input, 'invalid_request');
    const { value: holdings, ...provenance } = await this.reads.answer(
      caller,
      this.reads.demandOf(request),
      (world) => holdingsOf(world, request.principal, Date.now()),
    );
    return { ...provenance, ...holdings };
  }

  private async judge(
    caller: ApiKey,
    check: Audited & Freshness,
    compute: Computation<Tentative>,
  ): Promise<CheckAnswer> {
    const { value, revision, feedBypassed } = await this.reads.answer(
      caller,
      this.reads.demandOf(check),
      compute,
    );
    const decision: Settled = value.draw ? ((await this.meter.settle([value]))[0] as Settled) : value;
    if (this.auditLog.takes(check, decision))
      await this.auditLog.record([[check, decision]], { revision, feedBypassed });
    this.metrics.countDecision(decision.reason);
    // A spread here, and reading the object that it makes, costs several percent of a check.
    const { allowed, reason, message, uncounted } = decision;
    return { allowed, reason, message, uncounted, revision, feedBypassed };
  }
}

/** A batch has one revision, so it is as fresh as its most demanding check. */
function strictest(demands: readonly Demand[]): Demand {
  return {
    maxStaleMs: Math.min(...demands.map(({ maxStaleMs }) => maxStaleMs)),
    maxFeedStaleMs: Math.min(...demands.map(({ maxFeedStaleMs }) => maxFeedStaleMs)),
    about: demands.map(({ about }) => about[0]),
  };
}
