import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { isJsonObject, type JsonObject, LIMITS, nestsDeeperThan, SaysoError, validate } from '#api';
import type { ApiKey, Question } from '#core';
import { Checks } from '#engine';
import { circumstancesOf } from './circumstances.js';
import { batchSchema, type DecisionAnswer, type DecisionsAnswer, evaluationSchema } from './schemas.js';

/** The decision at which each semantic ends a batch. */
const ENDS_AT = { execute_all: undefined, deny_on_first_deny: false, permit_on_first_permit: true };

@Injectable()
export class Evaluations {
  constructor(private readonly checks: Checks) {}

  async one(caller: ApiKey, input: unknown): Promise<DecisionAnswer> {
    const { allowed, ...context } = await this.checks.ask(caller, questionOf(input));
    return { decision: allowed, context };
  }

  async many(caller: ApiKey, input: unknown): Promise<DecisionsAnswer> {
    const { evaluations, options } = validate(batchSchema, input, 'invalid_request');
    if (!evaluations?.length) return this.one(caller, input);
    if (evaluations.length > LIMITS.checksPerBatch) {
      throw new SaysoError('too_large', `evaluations: a batch holds at most ${LIMITS.checksPerBatch}`);
    }
    const ending = ENDS_AT[options?.evaluations_semantic ?? 'execute_all'];
    refuseIfBulky(input as JsonObject, evaluations.length);
    const items = evaluations.map((item) => itemOf(input as JsonObject, item));
    const firstBad = items.findIndex((item) => item instanceof SaysoError);
    if (ending === false && firstBad >= 0) items.length = firstBad + 1;

    const questions = items.filter((item): item is Question => !(item instanceof SaysoError));
    const { results, ...provenance } = await this.checks.together(caller, questions, {}, ending);
    const decisions = results.values();
    const answers = items.map((item): DecisionAnswer => {
      if (item instanceof SaysoError)
        return { decision: false, context: { error: { status: 400, message: item.message } } };
      const { allowed = false, ...grounds } = decisions.next().value ?? {};
      return { decision: allowed, context: { ...grounds, ...provenance } };
    });
    const last = answers.findIndex(({ decision }) => decision === ending);
    return { evaluations: last >= 0 ? answers.slice(0, last + 1) : answers };
  }
}

/** Each item pays for the defaults, so a small body could otherwise stand for a huge one. */
function refuseIfBulky({ subject, action, resource, context }: JsonObject, items: number): void {
  const parts = [subject, action, resource, context];
  const length = nestsDeeperThan(parts, 2 * LIMITS.propertiesDepth) ? Infinity : JSON.stringify(parts).length;
  if (length * items <= LIMITS.batchBodyBytes) return;
  throw new SaysoError(
    'too_large',
    `evaluations: with the defaults in each, they are over ${LIMITS.batchBodyBytes} bytes`,
  );
}

/** An item's key replaces the default whole. */
function itemOf({ subject, action, resource, context }: JsonObject, item: unknown): Question | SaysoError {
  try {
    return questionOf(isJsonObject(item) ? { subject, action, resource, context, ...item } : item);
  } catch (error) {
    if (error instanceof SaysoError) return error;
    throw error;
  }
}

function questionOf(input: unknown): Question {
  const evaluation = validate(evaluationSchema, input, 'invalid_request');
  const { subject, action, resource } = evaluation;
  const { delegation, ...circumstances } = circumstancesOf(evaluation);
  return {
    principal: subject.id,
    verb: action.name,
    resource: resource.id,
    type: resource.type,
    ...circumstances,
    // The protocol cannot tell a look from a use, so each evaluation is a use.
    delegation: delegation && { ...delegation, spend: randomUUID() },
  };
}
