import { hash } from 'node:crypto';
import type { Account } from '#core';
import type { Accounts, AccountState, Approval, BudgetReader } from '../ports/budget-store.js';

export const digestOf = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts), 'base64url');

export const accountIdOf = ({ principal, actor, verb }: Account): string => digestOf(principal, actor, verb);

/** What one account has left, at one moment of the store's clock. */
export class Balance {
  readonly now: number;
  readonly refusedAt: number | null;
  /** In the order given. */
  readonly approvals: Approval[];
  private own: number;

  constructor(
    readonly id: string,
    private readonly account: Account,
    state: AccountState,
  ) {
    ({ now: this.now, refusedAt: this.refusedAt } = state);
    this.own = Math.max(account.budget.max - state.used, 0);
    this.approvals = state.approvals.flatMap((approval) =>
      approval.expiresAt > this.now && approval.units > 0 ? { ...approval } : [],
    );
  }

  get approved(): number {
    return this.approvals.reduce((sum, { units }) => sum + units, 0);
  }

  get remaining(): number {
    return this.own + this.approved;
  }

  /** Needs a unit to remain. Gives whether it was an approved one. */
  take(): boolean {
    const approval = this.own === 0 ? this.approvals.find(({ units }) => units > 0) : undefined;
    if (approval) approval.units--;
    else this.own--;
    return approval !== undefined;
  }

  /** Gives the time at which the units expire. */
  approve(units: number): number {
    const expiresAt = this.now + this.account.budget.windowMs;
    this.approvals.push({ expiresAt, units });
    return expiresAt;
  }
}

export const byId = (accounts: readonly Account[]): Accounts =>
  new Map(accounts.map((account) => [accountIdOf(account), account]));

/** One for each account, in their order. An account that is named twice gets the same object. */
export async function readBalances(reader: BudgetReader, accounts: readonly Account[]): Promise<Balance[]> {
  const distinct = byId(accounts);
  const balances = new Map<string, Balance>();
  for (const [id, state] of await reader.statesOf(distinct))
    balances.set(id, new Balance(id, distinct.get(id) as Account, state));
  return accounts.map((account) => balances.get(accountIdOf(account)) as Balance);
}
