import { canonicalJson, chunksOf, messageOf } from '#api';
import { Barrier, FactCache } from '#cache';
import {
  addressOf,
  type Draft,
  erased,
  type Fact,
  isErased,
  principalKey,
  resourceKey,
  type Slot,
} from '#core';
import { Trouble } from '#log';
import { AuditLog } from '../audit/audit-log.js';
import { pause, within } from '../runtime/lifetime.js';
import type { Runtime } from '../runtime/runtime.js';
import { Changes } from '../store/changes.js';
import { Store } from '../store/store.js';
import type { Transaction } from '../store/transaction.js';
import { BACKLOG, backlogIn, claimBacklog, removeFromBacklog } from './backlog.js';
import { letterWithout } from './dead-letter.js';
import { Eraser, type Erasers, type PendingErasure } from '../pseudonyms/eraser.js';

const LOOK_EVERY_MS = 10_000;
const CLAIM_MS = 30_000;
/** These share one pass over the store. */
const AT_A_TIME = 100;
/** Small, since other writes wait meanwhile. */
const SLOTS_AT_A_TIME = 100;
const LETTERS_AT_A_TIME = 100;
const POLL_MS = 100;

/**
 * Takes an erased id out of all that its event's commit has not: other facts, dead letters, history and the logs.
 * That reads the whole store, in small steps that can be repeated. One node does it at a time.
 */
export class Erasures {
  private readonly passes = new Barrier(() => this.work());
  private readonly trouble: Trouble;
  private working: Promise<unknown> | undefined;
  private claimedUntil = 0;

  constructor(
    private readonly store: Store,
    private readonly cache: FactCache,
    private readonly changes: Changes,
    private readonly audit: AuditLog,
    private readonly runtime: Runtime,
  ) {
    this.trouble = new Trouble(runtime.log, {
      began: 'an erasure is failing, and retries',
      ended: 'erasing goes on',
    });
  }

  /** This takes up what a node has left undone. */
  start(): void {
    this.runtime.lifetime.repeat(LOOK_EVERY_MS, async () => {
      const reading = Promise.resolve(this.cache.read((world) => world('relations').hasErasures));
      if ((await reading.catch(() => undefined))?.value) await this.resume();
    });
  }

  /** Never rejects. */
  resume(): Promise<unknown> {
    return (this.working = this.passes
      .pass()
      .then(() => undefined, messageOf)
      .then((problem) => this.trouble.set(problem)));
  }

  /** Whether the erasures up to that revision were finished in time. They go on if not. */
  async finishedWithin(milliseconds: number, revision: number): Promise<boolean> {
    const deadline = performance.now() + milliseconds;
    do {
      await within(deadline - performance.now(), this.resume(), undefined);
      const backlog = await this.backlog().catch(() => undefined);
      if (backlog?.pending.every((each) => each.revision > revision)) return true;
      await pause(POLL_MS);
    } while (performance.now() < deadline);
    return false;
  }

  async close(): Promise<void> {
    await this.working;
  }

  private async backlog(): Promise<ReturnType<typeof backlogIn>> {
    return backlogIn(await this.store.scan(({ facts }) => facts.inSlots([BACKLOG])));
  }

  private async work(): Promise<void> {
    const { store, changes, runtime } = this;
    for (let due; !runtime.lifetime.signal.aborted && (due = await this.claim()).length > 0;) {
      for (const steps = this.steps(due); !(await steps.next()).done;) {
        if (runtime.lifetime.signal.aborted as boolean) return;
        if (runtime.clock.now() > this.claimedUntil - CLAIM_MS / 2)
          await changes.commit((transaction) =>
            claimBacklog(transaction, (this.claimedUntil = runtime.clock.now() + CLAIM_MS)),
          );
      }
      const done = due;
      await changes.commit(async (transaction) => {
        await removeFromBacklog(transaction.draft, done);
        for (const { pseudonym } of done)
          transaction.record('erasure.finished', { principal: pseudonym }, {});
      });
      await store.overwriteDeleted();
    }
  }

  /** The erasures that are now this node's to do. */
  private async claim(): Promise<PendingErasure[]> {
    const { clock } = this.runtime;
    const dueIn = ({ pending, claimedUntil }: ReturnType<typeof backlogIn>): PendingErasure[] =>
      claimedUntil <= clock.now() || claimedUntil === this.claimedUntil ? pending.slice(0, AT_A_TIME) : [];
    if (dueIn(await this.backlog()).length === 0) return [];
    const { result } = await this.changes.commit(async (transaction) => {
      await transaction.draft.loadSlots([BACKLOG]);
      const due = dueIn(backlogIn(transaction.draft.inSlot(BACKLOG, 'erasing')));
      if (due.length > 0) claimBacklog(transaction, (this.claimedUntil = clock.now() + CLAIM_MS));
      return due;
    });
    return result;
  }

  private async *steps(due: readonly PendingErasure[]): AsyncGenerator<undefined> {
    const { store, changes } = this;
    const erasers = due.map((erasure) => new Eraser(erasure));
    this.cache.unshare(due.flatMap(({ id }) => [principalKey(id), resourceKey(id)]));
    for await (const slots of store.slotsNaming(erasers)) {
      for (const some of chunksOf(slots, SLOTS_AT_A_TIME))
        await changes.commit(({ draft }) => rewriteFacts(draft, some, erasers));
      this.cache.unshare(slots.map(({ owner }) => owner));
      yield;
    }
    for (
      let letters, after = '';
      (letters = await store.deadLetters({ after, limit: LETTERS_AT_A_TIME })).length > 0;
    ) {
      const ids = letters.map(({ id }) => id);
      await changes.commit((transaction) => rewriteLetters(transaction, ids, erasers));
      after = ids.at(-1) as string;
      yield;
    }
    yield* store.erase(erasers);
    yield* this.audit.erase(erasers);
  }
}

async function stillErased(draft: Draft, all: Erasers): Promise<Eraser[]> {
  const erasers: Eraser[] = [];
  for (const eraser of all) if (await isErased(draft, eraser.erasure)) erasers.push(eraser);
  return erasers;
}

/** By a commit, since caches hold these. */
async function rewriteFacts(draft: Draft, found: readonly Slot[], erasers: Erasers): Promise<void> {
  // The backlog names every id that waits, and goes by itself.
  const slots = found.filter(({ owner }) => owner !== BACKLOG.owner);
  await draft.loadSlots(slots);
  const gone = await stillErased(draft, erasers);
  for (const fact of new Set(slots.flatMap((slot) => draft.allInSlot(slot)))) {
    // What is newer than the erasure of someone who has come back is about them as they are now.
    const due = erasers.filter((eraser) => gone.includes(eraser) || fact.stamp / 1000 <= eraser.erasure.time);
    const rewritten: Fact = due.reduce((each, eraser) => eraser.fact(each), fact);
    if (canonicalJson(rewritten) === canonicalJson(fact)) continue;
    if (addressOf(rewritten) !== addressOf(fact)) draft.put(erased(fact));
    // So that the event, should it come again, cannot win the tie.
    const isNewer = fact.kind === 'properties' && rewritten.value !== fact.value;
    draft.put(isNewer ? { ...rewritten, stamp: fact.stamp + 1 } : rewritten);
  }
}

async function rewriteLetters(transaction: Transaction, ids: readonly string[], all: Erasers): Promise<void> {
  // The letter of someone who has come back may be holding their checks.
  const erasers = await stillErased(transaction.draft, all);
  for (const id of ids) {
    const letter = await transaction.deadLetter(id);
    const rewritten = letter && erasers.reduce(letterWithout, letter);
    if (!letter || !rewritten || JSON.stringify(rewritten) === JSON.stringify(letter)) continue;
    transaction.closeDeadLetter(letter);
    transaction.openDeadLetter(rewritten);
  }
}
