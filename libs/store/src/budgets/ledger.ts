import { sql } from 'kysely';
import { type Account, type Budget, LIMITS, SaysoError } from '#core';
import type { Engine } from '../engines/engine.js';
import type { Database } from '../tables.js';
import { orUnavailable } from '../unavailable.js';
import { accountIdOf, type Balance, readBalances } from './balance.js';
import { type Draw, type Drawing, type Plan, planFor } from './plan.js';

/** An account that has too little left, with the last use that it refused. */
export interface Refusal extends Account {
  readonly resource: string | null;
  readonly run: string | null;
  readonly refusedAt: number;
  /** The units that the use needed at once. */
  readonly wanted: number;
}

const READ_FAILED = 'the budget could not be read';
const KEPT_MS = (LIMITS.budgetDays + 1) * 86_400_000;
const PRUNED_AT_A_TIME = 2000;

/**
 * Counts uses of budgets. It makes no revision, and no check of a verb without a budget comes here.
 *
 * Invariant: an account's rows change only under its lock, by a balance that was read after the lock was taken.
 */
export class Ledger {
  constructor(private readonly engine: Engine) {}

  /** The units that each account has left. */
  async remaining(accounts: readonly Account[]): Promise<number[]> {
    if (accounts.length === 0) return [];
    const reading = readBalances(this.engine, this.engine.reader, accounts);
    return (await orUnavailable(READ_FAILED, reading)).map(({ remaining }) => remaining);
  }

  /** Whether each draw that is made is granted. */
  async draw(draws: readonly Draw[], drawing: Drawing): Promise<boolean[]> {
    const { engine } = this;
    const look = await orUnavailable(READ_FAILED, planFor(engine, engine.reader, draws, drawing));
    if (look.spends.length + look.handovers.length + look.refusals.size === 0) return look.granted;
    return this.locking(draws, 'the use of the budget', async (database) => {
      const plan = await planFor(engine, database, draws, drawing);
      await this.carryOut(database, plan);
      return plan.granted;
    });
  }

  approve(account: Account, units: number): Promise<{ remaining: number; expiresAt: number }> {
    return this.locking([account], 'the approval', async (database) => {
      const [balance] = (await readBalances(this.engine, database, [account])) as [Balance];
      if (balance.approved + units > LIMITS.budgetUnits) {
        throw new SaysoError('too_large', `count: at most ${LIMITS.budgetUnits} approved uses may be open`);
      }
      const expiresAt = balance.approve(units);
      await saveApprovals(database, balance);
      return { remaining: balance.remaining, expiresAt };
    });
  }

  /** Of the accounts that refused last, those that did so within their window and still would. Newest first. */
  async awaitingApproval(budgets: ReadonlyMap<string, Budget>): Promise<Refusal[]> {
    const { engine } = this;
    const reading = async (): Promise<Refusal[]> => {
      const rows = await engine.reader
        .selectFrom('budget_accounts')
        .select(['principal', 'actor', 'verb', 'resource', 'run', 'wanted', 'refused_at as refusedAt'])
        .where('refused_at', 'is not', null)
        .orderBy('refused_at', 'desc')
        .limit(LIMITS.listPage)
        .$narrowType<{ refusedAt: number; wanted: number }>()
        .execute();
      const refusals = rows.flatMap((row) => {
        const budget = budgets.get(row.verb);
        return budget ? { ...row, budget } : [];
      });
      const balances = await readBalances(engine, engine.reader, refusals);
      return refusals.filter(({ refusedAt, budget, wanted }, index) => {
        const { remaining, now } = balances[index] as Balance;
        return remaining < wanted && refusedAt > now - Math.max(budget.windowMs, LIMITS.refusalShownMs);
      });
    };
    return orUnavailable(READ_FAILED, reading());
  }

  /** Deletes some of what no window can reach any more. True if there may be more. */
  prune(): Promise<boolean> {
    const { engine } = this;
    const pruning = engine.metering(async (database) => {
      let most = 0;
      for (const [table, time] of [
        ['budget_spends', 'spent_at'],
        ['budget_accounts', 'touched_at'],
      ] as const) {
        const isOld = sql`${sql.id(time)} < ${engine.now()} - ${KEPT_MS}`;
        // Said twice, so that an account that is touched meanwhile stays.
        const { numAffectedRows } = await sql`
          delete from ${sql.table(table)}
          where ${isOld} and id in (select id from ${sql.table(table)} where ${isOld} limit ${PRUNED_AT_A_TIME})
        `.execute(database);
        most = Math.max(most, Number(numAffectedRows));
      }
      return most === PRUNED_AT_A_TIME;
    });
    return orUnavailable('the budgets could not be pruned', pruning);
  }

  private locking<Result>(
    accounts: readonly Account[],
    what: string,
    work: (database: Database) => Promise<Result>,
  ): Promise<Result> {
    const { engine } = this;
    const byId = new Map(accounts.map((account) => [accountIdOf(account), account]));
    const given = engine.given(
      { id: 'text', principal: 'text', actor: 'text', verb: 'text' },
      Array.from(byId, ([id, { principal, actor, verb }]) => [id, principal, actor, verb]),
    );
    const transaction = engine.metering(async (database) => {
      // Writing a row locks it. In order of id, two batches cannot wait for each other.
      await sql`
        insert into budget_accounts (id, principal, actor, verb, approvals, touched_at)
        select id, principal, actor, verb, '[]', ${engine.now()} from ${given} where true order by id
        on conflict (id) do update set touched_at = excluded.touched_at
      `.execute(database);
      return work(database);
    });
    return orUnavailable(`the store did not confirm ${what}, which may or may not count`, transaction);
  }

  private async carryOut(database: Database, { spends, handovers, refusals }: Plan): Promise<void> {
    // The unit counts from its use, or reserved ones could be saved up and used together with the next window's.
    for (const { from, id, balance } of handovers)
      await sql`update budget_spends set id = ${id}, spent_at = ${balance.now} where id = ${from}`.execute(
        database,
      );
    if (spends.length > 0) {
      const given = this.engine.given(
        { id: 'text', account: 'text', approved: 'bigint', spent_at: 'bigint' },
        spends.map(({ id, balance, approved }) => [id, balance.id, Number(approved), balance.now]),
      );
      await sql`insert into budget_spends (id, account, approved, spent_at) select * from ${given}`.execute(
        database,
      );
    }
    const drawnOn = spends.filter(({ approved, balance }) => approved || balance.refusedAt !== null);
    for (const balance of new Set(drawnOn.map((spend) => spend.balance)))
      await saveApprovals(database, balance);
    for (const [{ id, now }, { resource = null, run = null, wanted }] of refusals) {
      await database
        .updateTable('budget_accounts')
        .set({ refused_at: now, resource, run, wanted })
        .where('id', '=', id)
        .execute();
    }
  }
}

/** A new approval or a new use also answers the last refusal. */
async function saveApprovals(database: Database, { id, approvals }: Balance): Promise<void> {
  await database
    .updateTable('budget_accounts')
    .set({ approvals: JSON.stringify(approvals), refused_at: null })
    .where('id', '=', id)
    .execute();
}
