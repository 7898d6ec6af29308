import { Injectable } from '@nestjs/common';
import {
  type ApiKey,
  type Event,
  formatStamp,
  implausibility,
  parseEvents,
  type Policy,
  restraintOn,
  SaysoError,
  stampOf,
  validate,
} from '#core';
import type { Transaction } from '#store';
import { admitEvents } from '../ingest/admission.js';
import { Ingest } from '../ingest/ingest.js';
import { IngestSession, type Result } from '../ingest/session.js';
import { Changes } from '../platform/changes.js';
import { Reads } from '../reads/reads.js';
import { Surveys } from '../reads/surveys.js';
import { type SyncReceipt, syncRequestSchema } from './schemas.js';

interface Judged {
  readonly results: SyncReceipt['results'];
  readonly applications: readonly Result[];
}

/** Applies part of the difference between a source's listing and the store. */
@Injectable()
export class Sync {
  constructor(
    private readonly ingest: Ingest,
    private readonly changes: Changes,
    private readonly reads: Reads,
    private readonly surveys: Surveys,
  ) {}

  async apply(caller: ApiKey, input: unknown): Promise<SyncReceipt> {
    const { source, asOf, events: bodies, dryRun } = validate(syncRequestSchema, input, 'invalid_request');
    const now = stampOf(Date.now());
    // A removal would be taken as untimed, and so undo what is newer than the listing.
    const problem = implausibility(asOf, now);
    if (problem) throw new SaysoError('invalid_request', `asOf: ${problem}`);
    const time = formatStamp(stampOf(asOf.milliseconds, asOf.microseconds));
    const events = parseEvents(
      bodies.map((body) => ({ ...body, source, time })),
      now,
    );
    admitEvents(caller, events, true);
    const policy = await this.ingest.policy(events);

    if (dryRun) {
      const { value, revision } = await this.surveys.answer(
        caller,
        this.reads.demandOf({}),
        (_, { rehearsal }) => applyOwn(rehearsal, policy, events),
      );
      return { revision, results: value.results };
    }
    const { result, revision } = await this.changes.commit(
      (write) => applyOwn(write, policy, events),
      events,
    );
    this.ingest.report('request', result.applications);
    return { revision: String(revision), results: result.results };
  }
}

/** Whose a fact is gets judged under the write's lock, so no other source can slip one in between. */
async function applyOwn(transaction: Transaction, policy: Policy, events: readonly Event[]): Promise<Judged> {
  const now = Date.now();
  const session = await IngestSession.open(transaction, policy, events, stampOf(now));
  const results: SyncReceipt['results'] = [];
  for (const event of events) {
    const restraint = restraintOn(transaction.draft, event, now);
    const result = restraint ? undefined : await session.apply(event, { via: 'request', now: stampOf(now) });
    const outcome = restraint ?? (result?.outcome === 'applied' ? 'applied' : 'superseded');
    results.push({ outcome, warning: result?.warnings.join('; ') || undefined });
  }
  return { results, applications: session.results };
}
