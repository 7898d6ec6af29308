import {
  formatStamp,
  implausibility,
  isJsonObject,
  LIMITS,
  SaysoError,
  type Stamp,
  stampOf,
  type SyncReceipt,
  syncRequestSchema,
  validate,
} from '#api';
import { type ApiKey, authorOf, type Event, Listing, restraintOn, type Sender } from '#core';
import type { Clock } from '../ports/clock.js';
import { Reads } from '../read/reads.js';
import { admitEvents } from '../write/admission.js';
import { parseInSteps } from '../write/parsing.js';
import { Write } from '../write/write.js';
import { Writer } from '../write/writer.js';

/** Some of a listing's differences from the store. */
interface Part {
  readonly source: string;
  readonly asOf: Stamp;
  readonly events: readonly Event[];
  readonly completes: string | null | undefined;
}

/** Applies part of the difference between a source's listing and the store. */
export class Sync {
  constructor(
    private readonly writer: Writer,
    private readonly reads: Reads,
    private readonly clock: Clock,
  ) {}

  async apply(caller: Sender, input: unknown): Promise<SyncReceipt> {
    // The schema would go through them all before it counted them.
    if (isJsonObject(input) && Array.isArray(input.events) && input.events.length > LIMITS.eventsPerRequest)
      throw new SaysoError('invalid_request', `events: must hold at most ${LIMITS.eventsPerRequest}`);
    const {
      source,
      asOf,
      events: bodies,
      dryRun,
      completes,
    } = validate(syncRequestSchema, input, 'invalid_request');
    const now = stampOf(this.clock.now());
    // A removal would be taken as untimed, and so undo what is newer than the listing.
    const problem = implausibility(asOf, now);
    if (problem) throw new SaysoError('invalid_request', `asOf: ${problem}`);
    const stamp = stampOf(asOf.milliseconds, asOf.microseconds);
    const time = formatStamp(stamp);
    const events = await parseInSteps(
      bodies.map(({ type, data, by, reason }) => ({ type, data, by, reason, source, time })),
      now,
      caller.id,
    );
    const part = { source, asOf: stamp, events, completes };
    admitEvents(caller, events, true);
    return dryRun ? this.rehearse(caller, part) : this.commit(caller, part);
  }

  private async commit(caller: Sender, part: Part): Promise<SyncReceipt> {
    const { result, revision } = await this.writer.commit(
      authorOf(caller),
      part.events,
      (write) => applyOwn(write, part),
      { isRepeatable: true },
    );
    return { revision: String(revision), results: result };
  }

  private async rehearse(caller: ApiKey, part: Part): Promise<SyncReceipt> {
    const { value, revision } = await this.reads.scan(
      caller,
      this.reads.consistencyOf({}),
      async ({ view, rehearsal }) =>
        applyOwn(new Write(rehearsal, await view.read((world) => world('policy'))), part),
    );
    return { revision, results: value };
  }
}

/** Whose a fact is gets judged within the write, so no other source can slip one in between. */
async function applyOwn(write: Write, part: Part): Promise<SyncReceipt['results']> {
  const [{ draft }, now] = [write.transaction, write.transaction.now()];
  const listing = await Listing.open(draft, part.source, part.asOf);
  await write.prepare(part.events, now);
  const results: SyncReceipt['results'] = [];
  for (const listed of part.events) {
    const stated = await write.admitted(listed);
    const event = await draft.loadingOnDemand(() =>
      Promise.resolve(listing.meaningOf(stated, write.policy, now / 1000)),
    );
    const unapplied = await draft.loadingOnDemand(async () => {
      const restraint = restraintOn(draft, event, write.policy, now / 1000);
      if (restraint) return { outcome: restraint };
      return (
        (await listing.withholds(event, write.policy)) && ({ outcome: 'superseded', withheld: true } as const)
      );
    });
    if (unapplied) {
      results.push(unapplied);
    } else {
      const { outcome, warnings, ...more } = await write.apply(event, { via: 'request', now });
      results.push({
        outcome: outcome === 'applied' ? outcome : 'superseded',
        warning: warnings.join('; ') || undefined,
        withheld: ('withheld' in more && more.withheld) || undefined,
      });
    }
  }
  if (part.completes != null) listing.complete(Number(part.completes));
  return results;
}
