import { messageOf } from '#api';
import { Trouble } from '#log';
import type { AuditStore } from '../ports/audit-store.js';
import { pause } from '../runtime/lifetime.js';
import type { Runtime } from '../runtime/runtime.js';
import { StoreHold } from './store-hold.js';
import { Store } from './store.js';

const AT_LEAST_EVERY_MS = 60_000;
const AT_MOST_EVERY_MS = 1000;
/** Lets other writes have the store between two deletions. */
const BREATHER_MS = 20;

/** Prunes the change log, history, the ids kept for de-duplication, the audit log and budgets. Every node does, and they need not agree. */
export class Retention {
  private readonly trouble: Trouble;

  constructor(
    private readonly store: Store,
    private readonly hold: StoreHold,
    private readonly audit: AuditStore,
    private readonly runtime: Runtime,
  ) {
    this.trouble = new Trouble(runtime.log, {
      began: 'old entries cannot be pruned',
      ended: 'pruning works again',
    });
  }

  start(): void {
    const { changeRetention, eventIdRetention, auditRetention } = this.runtime.settings;
    const everyMs = Math.max(
      Math.min(changeRetention, eventIdRetention, auditRetention, AT_LEAST_EVERY_MS),
      AT_MOST_EVERY_MS,
    );
    this.runtime.lifetime.repeat(everyMs, async () => this.trouble.set(await this.prune().catch(messageOf)));
  }

  private async prune(): Promise<undefined> {
    const { signal } = this.runtime.lifetime;
    const now = this.runtime.clock.now();
    const cutoffs = {
      changes: now - this.runtime.settings.changeRetention,
      eventIds: now - this.runtime.settings.eventIdRetention,
      history: now - this.runtime.settings.auditRetention,
    };
    // Recovery tells what was lost by the change log.
    while (!signal.aborted && !this.hold.problem && (await this.store.prune(cutoffs)))
      await pause(BREATHER_MS, signal);
    while (!signal.aborted && (await this.audit.pruneAudit(cutoffs.history)))
      await pause(BREATHER_MS, signal);
    while (!signal.aborted && (await this.store.ledger.prune())) await pause(BREATHER_MS, signal);
  }
}
