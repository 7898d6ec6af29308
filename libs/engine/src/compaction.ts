import { chunksOf, messageOf } from '#api';
import { type Draft, erased, type Fact, type Policy, redundantIn, type Slot } from '#core';
import { Trouble } from '#log';
import { giveWay } from './runtime/give-way.js';
import { pause } from './runtime/lifetime.js';
import type { Runtime } from './runtime/runtime.js';
import { Changes } from './store/changes.js';
import type { Store } from './store/store.js';
import { storedPolicy } from './write/stored-policy.js';

const AT_LEAST_EVERY_MS = 6 * 3_600_000;
const AT_MOST_EVERY_MS = 1000;
/** What one commit goes through, while other writes wait. */
const SLOTS_AT_A_TIME = 100;
/** After each step it rests so many times as long as that took. */
const REST = 4;

/**
 * Forgets the facts of dead grants that another fact covers, once that is as old as the change log. No answer changes,
 * and history keeps them as it does all that is replaced. Every node does it, and they need not agree.
 */
export class Compaction {
  private readonly trouble: Trouble;
  private policy: Policy | undefined;

  constructor(
    private readonly store: Store,
    private readonly changes: Changes,
    private readonly runtime: Runtime,
  ) {
    this.trouble = new Trouble(runtime.log, {
      began: 'dead grants cannot be compacted',
      ended: 'compaction works again',
    });
  }

  start(): void {
    const { lifetime, settings } = this.runtime;
    const everyMs = Math.max(Math.min(settings.changeRetention, AT_LEAST_EVERY_MS), AT_MOST_EVERY_MS);
    lifetime.repeat(everyMs, async () => {
      // Nodes that started together do not go through the store together.
      await pause(everyMs * (0.5 + Math.random() / 2), lifetime.signal);
      this.trouble.set(await this.run().then(() => undefined, messageOf));
    });
  }

  /** Goes through the store once, and gives the number of facts that it forgot. */
  async run(): Promise<number> {
    const { clock, settings, lifetime, log } = this.runtime;
    const horizon = clock.now() - settings.changeRetention;
    const isStopping = (): boolean => lifetime.signal.aborted;
    let forgotten = 0;
    for (let after: Slot | undefined; !isStopping();) {
      // It looks without the lock, as most stretches have nothing to forget.
      const { slots, revision, last } = await this.resting(() =>
        this.store.scan(async ({ index, past }, { draft }) => {
          const revision = (await past.commitAt('time', horizon))?.revision;
          if (revision === undefined) return { slots: [], revision: 0, last: undefined };
          const stretch = await index.coveredAfter(after);
          const slots: Slot[] = [];
          for (const some of chunksOf(stretch.slots, SLOTS_AT_A_TIME)) {
            await giveWay();
            const found = new Set((await this.redundant(draft, some, revision)).map(nameOf));
            slots.push(...some.filter((slot) => found.has(nameOf(slot))));
          }
          return { slots, revision, last: stretch.last };
        }),
      );
      for (const some of chunksOf(slots, SLOTS_AT_A_TIME)) {
        if (isStopping()) break;
        forgotten += await this.resting(() => this.forget(some, revision));
      }
      if (!(after = last)) break;
    }
    if (forgotten > 0) log.info({ facts: forgotten }, 'compacted dead grants');
    return forgotten;
  }

  private async forget(slots: readonly Slot[], revision: number): Promise<number> {
    const { result } = await this.changes.commit(async ({ draft }) => {
      const facts = await this.redundant(draft, slots, revision);
      for (const fact of facts) draft.put(erased(fact));
      return facts.length;
    });
    return result;
  }

  private async redundant(draft: Draft, slots: readonly Slot[], revision: number): Promise<Fact[]> {
    const [policy] = await Promise.all([storedPolicy(draft, this.policy), draft.loadSlots(slots)]);
    this.policy = policy;
    return redundantIn(draft, slots, policy, revision);
  }

  private async resting<Result>(step: () => Promise<Result>): Promise<Result> {
    const startedAt = performance.now();
    const result = await step();
    await pause(REST * (performance.now() - startedAt), this.runtime.lifetime.signal);
    return result;
  }
}

const nameOf = ({ owner, target }: Slot): string => `${owner}\n${target}`;
