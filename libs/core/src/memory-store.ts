import { SaysoError } from './errors.js';
import { type Event, parseEvents } from './events/parse.js';
import { addressOf, type Fact } from './facts/fact.js';
import { type RecordKey, roleKey } from './facts/keys.js';
import type { Policy } from './policy.js';
import { buildRecord, type World } from './read/records.js';
import type { Stamp } from './time.js';
import type { Reader } from './view.js';
import { type Application, applyEvent, prepareFor } from './write/apply.js';
import { handovers } from './write/definitions.js';
import { Draft, type FactSource, keyOf } from './write/draft.js';
import { type Arrival, earliestStamp } from './write/stamping.js';

function keysIn({ owner, target, kind, qualifier, value }: Fact): RecordKey[] {
  const named = kind === 'grant' ? roleKey(qualifier) : kind === 'parent' && value;
  return [owner, target, named].filter(Boolean) as RecordKey[];
}

/** The real rules over facts in memory, for tests. It is built for small worlds. */
export class MemoryStore implements Reader {
  /** By owner, then by the rest of the address. */
  private readonly records = new Map<string, Map<string, Fact>>();
  private seen = new Set<string>();
  private era = 0;
  revision = 0;

  constructor(public policy: Policy) {}

  get stored(): Fact[] {
    return this.ownedBy([...this.records.keys()]);
  }

  readonly world = ((key: RecordKey) =>
    key === 'policy' ? this.policy : buildRecord(key, this.ownedBy([key]))) as World;

  readonly read: Reader['read'] = (compute) => Promise.resolve(compute(this.world));

  readonly facts: FactSource = {
    inSlots: (slots) =>
      Promise.resolve(
        slots.flatMap(({ owner, target }) => this.ownedBy([owner]).filter((fact) => fact.target === target)),
      ),
    related: (relation, keys, since) => {
      const wanted = new Set<string | null>(keys);
      const candidates = relation === 'owner' ? this.ownedBy(keys) : this.stored;
      return Promise.resolve(
        candidates.filter((fact) => fact.stamp >= since && wanted.has(keyOf(relation, fact))),
      );
    },
    lineage: (resources) => {
      const owners = new Set<string>(resources);
      for (const owner of owners) {
        for (const { kind, value } of this.ownedBy([owner])) {
          if (value && (kind === 'parent' || kind === 'formerParent')) owners.add(value);
        }
      }
      return Promise.resolve(this.ownedBy([...owners]));
    },
    known: (keys) => {
      const named = new Set(this.stored.filter(({ notes }) => !notes.unmatched).flatMap(keysIn));
      return Promise.resolve(keys.filter((key) => named.has(key)));
    },
    around: ([first = '']) => {
      const namespace = first.slice(0, first.indexOf(':') + 1);
      return Promise.resolve(
        [...new Set(this.stored.flatMap(keysIn))].filter((key) => key.startsWith(namespace)),
      );
    },
  };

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
    this.keep(draft.changed);
    this.era = draft.era;
    this.revision++;
  }

  copy(): MemoryStore {
    const copy = new MemoryStore(this.policy);
    copy.keep(this.stored);
    [copy.era, copy.revision, copy.seen] = [this.era, this.revision, this.seen];
    return copy;
  }

  private keep(facts: readonly Fact[]): void {
    for (const fact of facts) {
      const record = this.records.get(fact.owner) ?? new Map<string, Fact>();
      this.records.set(fact.owner, record.set(addressOf(fact), fact));
    }
  }

  private ownedBy(owners: readonly string[]): Fact[] {
    return owners.flatMap((owner) => [...(this.records.get(owner)?.values() ?? [])]);
  }
}
