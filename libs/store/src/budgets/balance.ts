import { hash } from 'node:crypto';
import { sql } from 'kysely';
import type { Account } from '#core';
import type { Engine } from '../engines/engine.js';
import type { Database } from '../tables.js';

/** Units beyond the budget. Each is good for one use, so that using them leaves no debt when they expire. */
interface Approval {
  readonly expiresAt: number;
  units: number;
}

interface BalanceRow {
  id: string;
  now: number;
  used: number;
  approvals: string | null;
  refused_at: number | null;
}

export const digestOf = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts), 'base64url');

export const accountIdOf = ({ principal, actor, verb }: Account): string => digestOf(principal, actor, verb);

/** What one account has left, at one moment of the store's clock. */
export class Balance {
  readonly id: string;
  readonly now: number;
  readonly refusedAt: number | null;
  /** In the order given. */
  readonly approvals: Approval[];
  private own: number;

  constructor(
    private readonly account: Account,
    row: BalanceRow,
  ) {
    ({ id: this.id, now: this.now, refused_at: this.refusedAt } = row);
    this.own = Math.max(account.budget.max - row.used, 0);
    this.approvals = (JSON.parse(row.approvals ?? '[]') as Approval[]).filter(
      ({ expiresAt, units }) => expiresAt > this.now && units > 0,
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

/** One for each account, in their order. An account that is named twice gets the same object. */
export async function readBalances(
  engine: Engine,
  database: Database,
  accounts: readonly Account[],
): Promise<Balance[]> {
  const ids = accounts.map(accountIdOf);
  const byId = new Map(ids.map((id, index) => [id, accounts[index] as Account]));
  const given = engine.given(
    { id: 'text', window_ms: 'bigint' },
    Array.from(byId, ([id, { budget }]) => [id, budget.windowMs]),
  );
  const now = engine.now();
  const { rows } = await sql<BalanceRow>`
    select given.id, ${now} as now,
      (select count(*) from budget_spends
       where account = given.id and approved = 0 and spent_at > ${now} - given.window_ms) as used,
      (select approvals from budget_accounts where id = given.id) as approvals,
      (select refused_at from budget_accounts where id = given.id) as refused_at
    from ${given}
  `.execute(database);
  const balances = new Map(rows.map((row) => [row.id, new Balance(byId.get(row.id) as Account, row)]));
  return ids.map((id) => balances.get(id) as Balance);
}
