import type { Account } from '#core';

/** An account as it is stored, at one moment of the store's clock, which all nodes share. */
export interface AccountState {
  readonly now: number;
  /** The budget's own units that were spent within its window. */
  readonly used: number;
  readonly approvals: readonly Approval[];
  readonly refusedAt: number | null;
}

/** Units beyond the budget. Each is good for one use, so that using them leaves no debt when they expire. */
export interface Approval {
  readonly expiresAt: number;
  units: number;
}

/** The last use that an account refused. */
export interface RefusedUse {
  readonly resource: string | null;
  readonly run: string | null;
  readonly refusedAt: number;
  /** The units that the use needed at once. */
  readonly wanted: number;
}

export interface Spend {
  readonly id: string;
  readonly account: string;
  readonly approved: boolean;
  readonly at: number;
}

/** Accounts by their ids. */
export type Accounts = ReadonlyMap<string, Account>;

export interface BudgetReader {
  statesOf(accounts: Accounts): Promise<Map<string, AccountState>>;
  /** Those of the ids that a spend has. */
  spentAmong(ids: readonly string[]): Promise<string[]>;
  /** The ids that start with `prefix`, of the spends in the last `windowMs`. */
  spendsUnder(prefix: string, windowMs: number): Promise<string[]>;
  /** Newest first. */
  refusals(limit: number): Promise<(Omit<Account, 'budget'> & RefusedUse)[]>;
}

export interface BudgetWriter extends BudgetReader {
  add(spends: readonly Spend[]): Promise<void>;
  /** Gives a spend another id and time. */
  replace(from: string, id: string, at: number): Promise<void>;
  /** Also forgets the account's last refusal. */
  setApprovals(account: string, approvals: readonly Approval[]): Promise<void>;
  setRefusal(account: string, refusal: RefusedUse): Promise<void>;
}

/** Keeps what budgets have counted. It makes no revision. */
export interface BudgetStore {
  readonly reader: BudgetReader;
  /** A durable transaction, beside which no other has any of these accounts, on any node. */
  locking<Result>(accounts: Accounts, work: (writer: BudgetWriter) => Promise<Result>): Promise<Result>;
  /** Deletes some of what is older than this. True if there may be more. */
  prune(ageMs: number): Promise<boolean>;
}
