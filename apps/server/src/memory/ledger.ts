import {
  type Account,
  accountOf,
  type Decision,
  formatMilliseconds,
  type Intent,
  type MemoryStore,
  quote,
  SaysoError,
  validate,
} from '#core';
import type { Settled } from '../budgets/meter.js';
import { approvalSchema, type Approved } from '../budgets/schemas.js';

/** A use of one of the budget's own units, or of an approved one; or an approved unit that is still there. */
interface Entry {
  readonly account: string;
  readonly kind: 'own' | 'approved' | 'unused';
  readonly at: number;
  readonly key?: string;
  readonly reservedAs?: string | null;
}

type Spending = Intent & { readonly resource?: string };

const idOf = ({ principal, actor, verb }: Omit<Account, 'budget'>): string =>
  JSON.stringify([principal, actor, verb]);

/** Budgets, counted as the store counts them. */
export class MemoryLedger {
  private entries: Entry[] = [];

  constructor(
    private readonly store: MemoryStore,
    private readonly now: () => number,
  ) {}

  isUsedUp(intent: Intent): boolean {
    const account = accountOf(this.store.world, intent);
    return account !== undefined && this.remainingOf(account) === 0;
  }

  settle(checks: readonly Spending[], decisions: readonly Decision[], allOrNothing: boolean): Settled[] {
    const before = this.entries;
    const refused = new Set<string>();
    const accounts = checks.map((check, index) =>
      decisions[index]?.allowed ? accountOf(this.store.world, check) : undefined,
    );
    const onlyLooks = allOrNothing && decisions.some(({ allowed }) => !allowed);
    const granted = accounts.map((account, index) => {
      const { delegation, resource } = checks[index] as Spending;
      const key =
        onlyLooks || delegation?.spend == null ? undefined : JSON.stringify([delegation.spend, resource]);
      if (!account || this.draw(account, key, delegation)) return true;
      refused.add(idOf(account));
      return false;
    });
    if (allOrNothing && refused.size > 0) this.entries = before;
    return decisions.map((decision, index) => {
      const account = accounts[index];
      const stands = granted[index] && !(allOrNothing && account && refused.has(idOf(account)));
      if (!stands) return { allowed: false, reason: 'approval_required' };
      return account && checks[index]?.delegation?.spend == null
        ? { ...decision, uncounted: true }
        : decision;
    });
  }

  approve(input: unknown): Approved {
    const { count, ...names } = validate(approvalSchema, input, 'invalid_request');
    const budget = this.store.policy.budgets.get(names.verb);
    if (!budget) throw new SaysoError('invalid_request', `verb: ${quote(names.verb)} has no budget`);
    const at = this.now();
    this.entries = this.entries.concat(
      Array.from({ length: count }, () => ({ account: idOf(names), kind: 'unused', at })),
    );
    return {
      remaining: this.remainingOf({ ...names, budget }),
      expiresAt: formatMilliseconds(at + budget.windowMs),
    };
  }

  private draw(account: Account, key: string | undefined, delegation: Intent['delegation']): boolean {
    const id = idOf(account);
    if (key !== undefined && this.entries.some((entry) => entry.account === id && entry.key === key))
      return true;
    const { reserveAs: reservedAs, reservation } = delegation ?? {};
    const reserved = [...this.inWindow(account, 'own'), ...this.inWindow(account, 'approved')].find(
      (entry) => reservation != null && entry.reservedAs === reservation,
    );
    if (key !== undefined && reserved) {
      this.entries = this.entries.map((entry) =>
        entry === reserved ? { ...entry, at: this.now(), key, reservedAs } : entry,
      );
      return true;
    }
    if (this.remainingOf(account) === 0) return false;
    if (key === undefined) return true;
    const approval =
      this.inWindow(account, 'own').length < account.budget.max
        ? undefined
        : this.inWindow(account, 'unused')[0];
    this.entries = [
      ...this.entries.filter((entry) => entry !== approval),
      { account: id, kind: approval ? 'approved' : 'own', at: this.now(), key, reservedAs },
    ];
    return true;
  }

  private remainingOf(account: Account): number {
    return (
      Math.max(account.budget.max - this.inWindow(account, 'own').length, 0) +
      this.inWindow(account, 'unused').length
    );
  }

  private inWindow(account: Account, kind: Entry['kind']): Entry[] {
    const [id, since] = [idOf(account), this.now() - account.budget.windowMs];
    return this.entries.filter((entry) => entry.account === id && entry.kind === kind && entry.at > since);
  }
}
