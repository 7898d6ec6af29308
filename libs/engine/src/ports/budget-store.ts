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

/** One call that a person is asked about. Times are in milliseconds. */
export interface CallRequest {
  readonly id: string;
  readonly account: string;
  /** Equal for the same call, and for no other. */
  readonly digest: string;
  readonly state: 'pending' | 'approved' | 'denied' | 'used';
  readonly principal: string;
  readonly actor: string;
  readonly run: string | null;
  readonly verb: string;
  readonly resource: string | null;
  /** As JSON. */
  readonly arguments: string;
  readonly cause: string;
  readonly requestedAt: number;
  /** The id of the key whose check was refused. */
  readonly requestedWith: string;
  readonly expiresAt: number;
  readonly settledAt: number | null;
  readonly settledWith: string | null;
  readonly settledBy: string | null;
}

export type OpenCall = Pick<CallRequest, 'id' | 'account' | 'digest' | 'state'>;

/** Accounts by their ids. */
export type Accounts = ReadonlyMap<string, Account>;

export type Locked = ReadonlyMap<string, Omit<Account, 'budget'>>;

export interface BudgetReader {
  statesOf(accounts: Accounts): Promise<Map<string, AccountState>>;
  /** Those of the ids that a spend has. */
  spentAmong(ids: readonly string[]): Promise<string[]>;
  /** The ids that start with `prefix`, of the spends in the last `windowMs`. */
  spendsUnder(prefix: string, windowMs: number): Promise<string[]>;
  /** Those of the accounts' requests that have neither been used nor lapsed, oldest first. */
  openCalls(accounts: readonly string[]): Promise<OpenCall[]>;
  /** With the time by the store's clock. */
  call(id: string): Promise<(CallRequest & { now: number }) | undefined>;
  /** These two are newest first. */
  pendingCalls(limit: number, principal: string | undefined): Promise<CallRequest[]>;
  refusals(limit: number, principal: string | undefined): Promise<(Omit<Account, 'budget'> & RefusedUse)[]>;
}

export interface BudgetWriter extends BudgetReader {
  add(spends: readonly Spend[]): Promise<void>;
  /** Gives a spend another id and time. */
  replace(from: string, id: string, at: number): Promise<void>;
  /** Also forgets the account's last refusal. */
  setApprovals(account: string, approvals: readonly Approval[]): Promise<void>;
  setRefusal(account: string, refusal: RefusedUse): Promise<void>;
  addCalls(requests: readonly CallRequest[]): Promise<void>;
  updateCall(id: string, change: Partial<CallRequest>): Promise<void>;
  deleteCalls(ids: readonly string[]): Promise<void>;
}

/** Keeps what budgets have counted, and the calls that people are asked about. It makes no revision. */
export interface BudgetStore {
  readonly reader: BudgetReader;
  /** A durable transaction, beside which no other has any of these accounts, on any node. */
  locking<Result>(accounts: Locked, work: (writer: BudgetWriter) => Promise<Result>): Promise<Result>;
  /** Deletes some of what is older than this. True if there may be more. */
  prune(ageMs: number): Promise<boolean>;
}
