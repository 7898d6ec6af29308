import { SaysoError, type Stamp } from '#api';
import {
  type Application,
  applyEvent,
  type Arrival,
  buildRecord,
  Draft,
  earliestStamp,
  type Event,
  handovers,
  parseEvents,
  type Policy,
  prepareFor,
  type Reader,
  type RecordKey,
  type World,
} from '#core';
import { MemoryFacts } from '#store/memory';

/** The core's rules over facts in memory, with no engine around them. */
export class MemoryStore implements Reader {
  facts = new MemoryFacts();
  private seen = new Set<string>();
  private era = 0;
  revision = 0;

  constructor(public policy: Policy) {}

  get stored() {
    return this.facts.all;
  }

  readonly world = ((key: RecordKey) =>
    key === 'policy' ? this.policy : buildRecord(key, this.facts.ownedBy([key]))) as World;

  readonly read: Reader['read'] = (compute) => Promise.resolve(compute(this.world));

  draft(): Draft {
    return new Draft(this.facts, this.era, this.revision);
  }

  /** As `POST /v1/events` would at `now`: all or nothing. */
  request(events: readonly unknown[], now: Stamp): Promise<(Application | undefined)[]> {
    return this.apply(parseEvents(events, now), { via: 'request', now });
  }

  /** A duplicate has no application. */
  async apply(
    events: readonly Event[],
    arrival: Arrival,
    isArray = true,
  ): Promise<(Application | undefined)[]> {
    const [draft, seen] = [this.draft(), new Set(this.seen)];
    await prepareFor(draft, events, earliestStamp(arrival));
    const applications: (Application | undefined)[] = [];
    for (const [index, event] of events.entries()) {
      const isDuplicate = event.identity !== undefined && seen.has(event.identity);
      try {
        const application = isDuplicate ? undefined : await applyEvent(draft, event, arrival, this.policy);
        if (event.identity !== undefined && !application?.withheld) seen.add(event.identity);
        applications.push(application);
      } catch (error) {
        throw error instanceof SaysoError && isArray ? error.at('events', index) : error;
      }
    }
    this.commit(draft);
    this.seen = seen;
    return applications;
  }

  /** As `PUT /v1/policy` would at `now`. */
  async replacePolicy(policy: Policy, now: Stamp): Promise<(Application | undefined)[]> {
    const events = await handovers(this.draft(), this.policy.document, policy);
    this.policy = policy;
    return this.request(events, now);
  }

  commit(draft: Draft): void {
    this.facts = this.facts.with(draft.changed);
    this.era = draft.era;
    this.revision++;
  }

  copy(): MemoryStore {
    const copy = new MemoryStore(this.policy);
    copy.facts = this.facts;
    [copy.era, copy.revision, copy.seen] = [this.era, this.revision, this.seen];
    return copy;
  }
}
