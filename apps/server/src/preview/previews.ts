import { Injectable } from '@nestjs/common';
import {
  type ApiKey,
  LIMITS,
  parseEvents,
  parsePolicy,
  type Policy,
  preview,
  readPolicy,
  SaysoError,
  stampOf,
  validate,
} from '#core';
import { receiptOf } from '../ingest/receipt.js';
import { applyHandovers, applyRequest } from '../ingest/session.js';
import { Reads } from '../reads/reads.js';
import { Surveys } from '../reads/surveys.js';
import { type PreviewAnswer, proposalSchema } from './schemas.js';

/** Each may hold a connection for seconds, and lists need the others. */
const MAX_IN_PROGRESS = 2;

@Injectable()
export class Previews {
  private inProgress = 0;

  constructor(
    private readonly reads: Reads,
    private readonly surveys: Surveys,
  ) {}

  /** The events take the path that real ones do, in a transaction that is read-only. */
  async preview(caller: ApiKey, input: unknown): Promise<PreviewAnswer> {
    const request = validate(proposalSchema, input, 'invalid_request');
    if (request.events == null && request.policy == null) {
      throw new SaysoError('invalid_request', 'needs "events", "policy" or both');
    }
    if (this.inProgress >= MAX_IN_PROGRESS) {
      throw new SaysoError('overloaded', `${MAX_IN_PROGRESS} previews are in progress on this node`);
    }
    const policy = request.policy == null ? undefined : policyOf(request.policy);
    const events = parseEvents([request.events ?? []].flat(), stampOf(Date.now()));
    const sampleSize = request.limit ?? LIMITS.defaultPreviewSample;

    this.inProgress++;
    const { value, ...provenance } = await this.surveys
      .answer(caller, this.reads.demandOf(request), async (view, { rehearsal }) => {
        const current = await view.read((world) => world('policy'));
        if (policy) await applyHandovers(rehearsal, current.document, policy);
        const applied = await applyRequest(rehearsal, policy ?? current, events, true, { isPreview: true });
        const { results } = receiptOf(0, applied);
        return {
          results,
          ...(await preview(view, { changed: rehearsal.draft.changed, policy, sampleSize }, Date.now())),
        };
      })
      .finally(() => this.inProgress--);
    return { ...provenance, ...value };
  }
}

function policyOf(input: unknown): Policy {
  const text = typeof input === 'string' ? input : undefined;
  if (Buffer.byteLength(text ?? JSON.stringify(input)) > LIMITS.policyBodyBytes) {
    throw new SaysoError('too_large', `policy: is over the limit of ${LIMITS.policyBodyBytes} bytes`);
  }
  return text === undefined ? readPolicy(input) : parsePolicy(text);
}
