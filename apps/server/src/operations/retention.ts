import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { messageOf } from '#core';
import { Store } from '#store';
import { Lifetime, pause } from '../platform/lifetime.js';
import { Condition, LOG, type Log } from '../platform/log.js';
import { StoreHold } from '../platform/store-hold.js';
import { type Settings, SETTINGS_TOKEN } from '../settings/settings.js';

const AT_LEAST_EVERY_MS = 60_000;
const AT_MOST_EVERY_MS = 1000;
/** Lets other writes have the store between two deletions. */
const BREATHER_MS = 20;

/** Prunes the change log, the ids kept for de-duplication, the audit log and budgets. Every node does, and they need not agree. */
@Injectable()
export class Retention implements OnApplicationBootstrap {
  private readonly trouble: Condition;

  constructor(
    private readonly store: Store,
    private readonly hold: StoreHold,
    private readonly lifetime: Lifetime,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
    @Inject(LOG) log: Log,
  ) {
    this.trouble = new Condition(log, {
      began: 'old entries cannot be pruned',
      ended: 'pruning works again',
    });
  }

  onApplicationBootstrap(): void {
    const { changeRetention, eventIdRetention, auditRetention } = this.settings;
    const everyMs = Math.max(
      Math.min(changeRetention, eventIdRetention, auditRetention, AT_LEAST_EVERY_MS),
      AT_MOST_EVERY_MS,
    );
    this.lifetime.repeat(everyMs, async () => this.trouble.set(await this.prune().catch(messageOf)));
  }

  private async prune(): Promise<undefined> {
    const { signal } = this.lifetime;
    const now = Date.now();
    const cutoffs = {
      changes: now - this.settings.changeRetention,
      eventIds: now - this.settings.eventIdRetention,
    };
    const auditCutoff = now - this.settings.auditRetention;
    // Recovery tells what was lost by the change log.
    while (!signal.aborted && !this.hold.problem && (await this.store.prune(cutoffs)))
      await pause(BREATHER_MS, signal);
    while (!signal.aborted && (await this.store.pruneAudit(auditCutoff))) await pause(BREATHER_MS, signal);
    while (!signal.aborted && (await this.store.ledger.prune())) await pause(BREATHER_MS, signal);
  }
}
