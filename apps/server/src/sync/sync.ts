import { Injectable } from '@nestjs/common';
import {
  type ApiKey,
  type Event,
  formatStamp,
  implausibility,
  Listing,
  parseEvents,
  type Policy,
  restraintOn,
  SaysoError,
  type Stamp,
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

/** Some of a listing's differences from the store. */
interface Part {
  readonly source: string;
  readonly asOf: Stamp;
  readonly events: readonly Event[];
  readonly completes: string | null | undefined;
}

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
    const {
      source,
      asOf,
      events: bodies,
      dryRun,
      completes,
    } = validate(syncRequestSchema, input, 'invalid_request');
    const now = stampOf(Date.now());
    // A removal would be taken as untimed, and so undo what is newer than the listing.
    const problem = implausibility(asOf, now);
    if (problem) throw new SaysoError('invalid_request', `asOf: ${problem}`);
    const stamp = stampOf(asOf.milliseconds, asOf.microseconds);
    const events = parseEvents(
      bodies.map((body) => ({ ...body, source, time: formatStamp(stamp) })),
      now,
    );
    const part = { source, asOf: stamp, events, completes };
    admitEvents(caller, events, true);
    const policy = await this.ingest.policy(events);

    if (dryRun) {
      const { value, revision } = await this.surveys.answer(
        caller,
        this.reads.demandOf({}),
        (_, { rehearsal }) => applyOwn(rehearsal, policy, part),
      );
      return { revision, results: value.results };
    }
    const { result, revision } = await this.changes.commit((write) => applyOwn(write, policy, part), events);
    this.ingest.report('request', result.applications);
    return { revision: String(revision), results: result.results };
  }
}

/** Whose a fact is gets judged under the write's lock, so no other source can slip one in between. */
async function applyOwn(transaction: Transaction, policy: Policy, part: Part): Promise<Judged> {
  const { draft } = transaction;
  const now = Date.now();
  const listing = await Listing.open(draft, part.source, part.asOf);
  const session = await IngestSession.open(transaction, policy, part.events, stampOf(now));
  const results: SyncReceipt['results'] = [];
  for (const stated of part.events) {
    const event = listing.meaningOf(stated);
    const restraint = restraintOn(draft, event, now);
    if (restraint) {
      results.push({ outcome: restraint });
    } else if (await listing.withholds(event)) {
      results.push({ outcome: 'superseded', withheld: true });
    } else {
      const { outcome, warnings } = await session.apply(event, { via: 'request', now: stampOf(now) });
      results.push({
        outcome: outcome === 'applied' ? outcome : 'superseded',
        warning: warnings.join('; ') || undefined,
      });
    }
  }
  if (part.completes != null) listing.complete(Number(part.completes));
  return { results, applications: session.results };
}
