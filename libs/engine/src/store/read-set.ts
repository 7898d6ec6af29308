import { BEFORE_ALL, chunksOf } from '#api';
import {
  addressOf,
  type Fact,
  type FactSource,
  isSlotKey,
  keyOf,
  slotOf,
  passes,
  type RecordKey,
  SELF,
  type Slot,
} from '#core';
import { giveWay } from '../runtime/give-way.js';
import { perform, type Read } from './fact-reads.js';

/** To compare more than this would hold the lock for longer than to save them. */
const MAX_COMPARED = 20_000;

/** What a write has read, found or not. It holds at a later revision if no fact that it covers has changed. */
export class ReadSet {
  /** The targets by owner. */
  private readonly slots = new Map<string, Set<string>>();
  private readonly owners = new Set<string>();
  /** For the reads that may find facts of any owner. */
  private readonly searches: ((fact: Fact) => boolean)[] = [];

  async note(read: Read, found: readonly unknown[]): Promise<void> {
    switch (read.method) {
      case 'inSlots':
        return this.noteSlots(read.args[0]);
      case 'lineage': {
        // A parent need not have any fact of its own.
        const above = (found as Fact[]).flatMap(({ kind, value }) =>
          kind === 'parent' || kind === 'formerParent' ? (value ?? []) : [],
        );
        return this.noteSlots([...read.args[0], ...above].map((owner) => ({ owner, target: SELF }) as Slot));
      }
      case 'related': {
        const [relation, given, since] = read.args;
        const keys = new Set<string | null>(given);
        if (relation === 'owner') for (const key of given) this.owners.add(key);
        else this.searches.push((fact) => fact.stamp >= since && keys.has(keyOf(relation, fact)));
        return;
      }
      case 'ties':
        for (const subject of read.args[0]) this.owners.add(subject);
        return;
      case 'newestGrants':
        this.searches.push((fact) => passes(fact, read.args[0]));
        return;
      case 'children':
      case 'branchesAndALeaf': {
        const parents = new Set<unknown>([...read.args[0], ...found]);
        this.searches.push(({ kind, value }) => kind === 'parent' && parents.has(value));
        return;
      }
      // These only word warnings.
      case 'known':
      case 'around':
        return;
      default:
        read satisfies never;
    }
  }

  async noteSlots(slots: readonly Slot[]): Promise<void> {
    for (const some of chunksOf(slots, 1000)) {
      for (const { owner, target } of some)
        this.slots.set(owner, (this.slots.get(owner) ?? new Set()).add(target));
      await giveWay();
    }
  }

  /** Whether all that was read of `then` is the same in `now`. `touched` is what the commits between them name. */
  async holds(touched: readonly string[], then: FactSource, now: FactSource): Promise<boolean> {
    const places = [...new Set(touched)].map(placeOf).filter((place) => this.mayCover(place));
    const slots = places.filter((place): place is Slot => place.target !== undefined);
    const owners = places.flatMap(({ owner, target }) => (target === undefined ? owner : []));
    const covered = async (source: FactSource): Promise<string | undefined> => {
      const reads: Read[] = [
        { method: 'inSlots', args: [slots] },
        { method: 'related', args: ['owner', owners, BEFORE_ALL] },
      ];
      const facts = (
        await Promise.all(reads.map((read) => perform(source, read, MAX_COMPARED)))
      ).flat() as Fact[];
      if (facts.length >= MAX_COMPARED) return undefined;
      const read = facts.filter((fact) => this.covers(fact));
      return JSON.stringify(read.map((fact) => addressOf(fact) + JSON.stringify(fact)).sort());
    };
    if (places.length === 0) return true;
    const [before, after] = await Promise.all([covered(then), covered(now)]);
    return before !== undefined && before === after;
  }

  private mayCover({ owner, target }: Place): boolean {
    const targets = this.slots.get(owner);
    const isInSlots = targets !== undefined && (target === undefined || targets.has(target));
    return isInSlots || this.owners.has(owner) || this.searches.length > 0;
  }

  private covers(fact: Fact): boolean {
    const { owner, target } = fact;
    return (
      this.slots.get(owner)?.has(target) === true ||
      this.owners.has(owner) ||
      this.searches.some((finds) => finds(fact))
    );
  }
}

/** Without a target, all of the owner's facts. */
interface Place {
  readonly owner: RecordKey;
  readonly target?: string | undefined;
}

function placeOf(touched: string): Place {
  if (!isSlotKey(touched)) return { owner: touched as RecordKey };
  const { owner, target } = slotOf(touched);
  return { owner, target: target || undefined };
}
