import type { Stamp } from '#api';
import { Draft, type Event, type FactSource, prepareFor } from '#core';
import type { FirstReads } from '../ports/sessions.js';
import { perform, type Read, sourceOf } from './fact-reads.js';

interface Asked {
  readonly read: Read;
  readonly answer: Promise<unknown[]>;
}

/**
 * A write reads in several steps, each of which would take a round trip. But most of what it reads follows from its
 * events alone, so that is learnt on an empty store, and asked for together with the lock.
 */
export class ReadAhead {
  /** Those of the events' identities that have been remembered. */
  seen: Promise<string[]> = Promise.resolve([]);
  private asked: Asked[] = [];

  private constructor(
    readonly events: readonly Event[],
    readonly now: Stamp,
    private readonly reads: readonly Read[],
  ) {}

  static async of(events: readonly Event[], now: Stamp): Promise<ReadAhead> {
    const reads: Read[] = [];
    const nothing = sourceOf((read) => Promise.resolve(reads.push(read)).then(() => []));
    if (events.length > 0) await prepareFor(new Draft(nothing, 0, 0), events, now);
    return new ReadAhead(events, now, reads);
  }

  get identities(): string[] {
    return this.events.flatMap(({ identity }) => identity ?? []);
  }

  async ask(session: FirstReads, limit: number): Promise<void> {
    const { identities } = this;
    this.asked = this.reads.map((read) => ({ read, answer: perform(session.facts, read, limit) }));
    if (identities.length > 0) this.seen = session.seenAmong(identities);
    // One that was cut short at the limit is no answer.
    const [answers] = await Promise.all([Promise.all(this.asked.map(({ answer }) => answer)), this.seen]);
    this.asked = this.asked.filter((_, index) => (answers[index] as unknown[]).length < limit);
  }

  /** `source`, but for what has been asked already. */
  before(source: FactSource): (read: Read, limit: number) => Promise<unknown[]> {
    return (read, limit) =>
      this.asked.find((each) => answers(each.read, read))?.answer ?? perform(source, read, limit);
  }
}

/** It does no harm to be told of more slots or names than were asked about. */
function answers(asked: Read, read: Read): boolean {
  if (asked.method !== read.method) return false;
  if (read.method !== 'inSlots' && read.method !== 'known')
    return JSON.stringify(asked.args) === JSON.stringify(read.args);
  const namesIn = ({ args: [items] }: typeof read): string[] =>
    items.map((item) => (typeof item === 'string' ? item : `${item.owner}\n${item.target}`));
  const names = new Set(namesIn(asked as typeof read));
  return namesIn(read).every((name) => names.has(name));
}
