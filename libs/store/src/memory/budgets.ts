import type { Account } from '#core';
import type {
  Accounts,
  AccountState,
  Approval,
  BudgetReader,
  BudgetStore,
  BudgetWriter,
  CallRequest,
  Clock,
  Eraser,
  Locked,
  OpenCall,
  RefusedUse,
  Spend,
} from '#engine';
import { callWithout } from '../erasure.js';

interface Kept extends Omit<Account, 'budget'> {
  approvals: readonly Approval[];
  refusal?: RefusedUse;
}

/** One lock serves all accounts. */
export class MemoryBudgets implements BudgetStore, BudgetWriter {
  readonly reader = this;
  private readonly accounts = new Map<string, Kept>();
  private readonly spends = new Map<string, Spend>();
  private readonly calls = new Map<string, CallRequest>();
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor(private readonly clock: Clock) {}

  locking<Result>(accounts: Locked, work: (writer: BudgetWriter) => Promise<Result>): Promise<Result> {
    for (const [id, { principal, actor, verb }] of accounts)
      if (!this.accounts.has(id)) this.accounts.set(id, { principal, actor, verb, approvals: [] });
    const turn = this.lastTurn.then(() => work(this));
    this.lastTurn = turn.catch(() => undefined);
    return turn;
  }

  async prune(ageMs: number): Promise<boolean> {
    for (const { id, at } of this.spends.values()) if (at < this.clock.now() - ageMs) this.spends.delete(id);
    for (const { id, expiresAt } of this.calls.values())
      if (expiresAt < this.clock.now() - ageMs) this.calls.delete(id);
    return false;
  }

  erase(eraser: Eraser): void {
    for (const [id, account] of this.accounts) this.accounts.set(id, eraser.data({ ...account }));
    for (const [id, call] of this.calls) this.calls.set(id, callWithout(call, eraser));
  }

  async statesOf(accounts: Accounts): Promise<Map<string, AccountState>> {
    return new Map(
      Array.from(accounts, ([id, { budget }]) => {
        const { approvals = [], refusal } = this.accounts.get(id) ?? {};
        const used = this.within(budget.windowMs).filter(
          ({ account, approved }) => account === id && !approved,
        ).length;
        const copies = approvals.map((approval) => ({ ...approval }));
        return [
          id,
          { now: this.clock.now(), used, approvals: copies, refusedAt: refusal?.refusedAt ?? null },
        ];
      }),
    );
  }

  async spentAmong(ids: readonly string[]): Promise<string[]> {
    return ids.filter((id) => this.spends.has(id));
  }

  async spendsUnder(prefix: string, windowMs: number): Promise<string[]> {
    return this.within(windowMs).flatMap(({ id }) => (id.startsWith(prefix) ? id : []));
  }

  async openCalls(accounts: readonly string[]): Promise<OpenCall[]> {
    return this.unexpired.filter(({ account, state }) => accounts.includes(account) && state !== 'used');
  }

  async call(id: string): ReturnType<BudgetReader['call']> {
    const call = this.calls.get(id);
    return call && { ...call, now: this.clock.now() };
  }

  async pendingCalls(limit: number, only: string | undefined): Promise<CallRequest[]> {
    const pending = this.unexpired.filter(
      ({ state, principal }) => state === 'pending' && principal === (only ?? principal),
    );
    return pending.reverse().slice(0, limit);
  }

  async refusals(limit: number, only: string | undefined): ReturnType<BudgetReader['refusals']> {
    return [...this.accounts.values()]
      .filter(({ principal }) => principal === (only ?? principal))
      .flatMap(({ principal, actor, verb, refusal }) =>
        refusal ? { principal, actor, verb, ...refusal } : [],
      )
      .sort((left, right) => right.refusedAt - left.refusedAt)
      .slice(0, limit);
  }

  async add(spends: readonly Spend[]): Promise<void> {
    for (const spend of spends) this.spends.set(spend.id, spend);
  }

  async replace(from: string, id: string, at: number): Promise<void> {
    const spend = this.spends.get(from);
    this.spends.delete(from);
    if (spend) this.spends.set(id, { ...spend, id, at });
  }

  async setApprovals(account: string, approvals: readonly Approval[]): Promise<void> {
    Object.assign(this.accounts.get(account) as Kept, { approvals, refusal: undefined });
  }

  async setRefusal(account: string, refusal: RefusedUse): Promise<void> {
    Object.assign(this.accounts.get(account) as Kept, { refusal });
  }

  async addCalls(requests: readonly CallRequest[]): Promise<void> {
    for (const request of requests) this.calls.set(request.id, request);
  }

  async updateCall(id: string, change: Partial<CallRequest>): Promise<void> {
    this.calls.set(id, { ...(this.calls.get(id) as CallRequest), ...change });
  }

  async deleteCalls(ids: readonly string[]): Promise<void> {
    for (const id of ids) this.calls.delete(id);
  }

  private get unexpired(): CallRequest[] {
    return [...this.calls.values()].filter(({ expiresAt }) => expiresAt > this.clock.now());
  }

  private within(windowMs: number): Spend[] {
    return [...this.spends.values()].filter(({ at }) => at > this.clock.now() - windowMs);
  }
}
