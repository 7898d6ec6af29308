import { LIMITS, SaysoError } from '#api';
import type { Account, Budget } from '#core';
import type { BudgetStore, BudgetWriter, RefusedUse } from '../ports/budget-store.js';
import { orUnavailable } from '../runtime/unavailable.js';
import { Balance, byId, readBalances } from './balance.js';
import { type Draw, type Drawing, type Plan, planFor } from './plan.js';

/** An account that has too little left, with the last use that it refused. */
export type Refusal = Account & RefusedUse;

const READ_FAILED = 'the budget could not be read';
const KEPT_MS = (LIMITS.budgetDays + 1) * 86_400_000;

/**
 * Counts uses of budgets. It makes no revision, and no check of a verb without a budget comes here.
 *
 * Invariant: an account changes only under its lock, by a balance that was read after the lock was taken.
 */
export class Ledger {
  constructor(private readonly store: BudgetStore) {}

  /** The units that each account has left. */
  async remaining(accounts: readonly Account[]): Promise<number[]> {
    if (accounts.length === 0) return [];
    const balances = await orUnavailable(READ_FAILED, readBalances(this.store.reader, accounts));
    return balances.map(({ remaining }) => remaining);
  }

  /** Whether each draw that is made is granted. */
  async draw(draws: readonly Draw[], drawing: Drawing): Promise<boolean[]> {
    const look = await orUnavailable(READ_FAILED, planFor(this.store.reader, draws, drawing));
    if (look.spends.length + look.handovers.length + look.refusals.size === 0) return look.granted;
    return this.locking(draws, 'the use of the budget', async (writer) => {
      const plan = await planFor(writer, draws, drawing);
      await carryOut(writer, plan);
      return plan.granted;
    });
  }

  approve(account: Account, units: number): Promise<{ remaining: number; expiresAt: number }> {
    return this.locking([account], 'the approval', async (writer) => {
      const [balance] = (await readBalances(writer, [account])) as [Balance];
      if (balance.approved + units > LIMITS.budgetUnits) {
        throw new SaysoError('too_large', `count: at most ${LIMITS.budgetUnits} approved uses may be open`);
      }
      const expiresAt = balance.approve(units);
      await writer.setApprovals(balance.id, balance.approvals);
      return { remaining: balance.remaining, expiresAt };
    });
  }

  /** Of the accounts that refused last, those that did so within their window and still would. Newest first. */
  async awaitingApproval(budgets: ReadonlyMap<string, Budget>): Promise<Refusal[]> {
    const { reader } = this.store;
    const refusals = (await orUnavailable(READ_FAILED, reader.refusals(LIMITS.listPage))).flatMap(
      (refusal) => {
        const budget = budgets.get(refusal.verb);
        return budget ? { ...refusal, budget } : [];
      },
    );
    const balances = await orUnavailable(READ_FAILED, readBalances(reader, refusals));
    return refusals.filter(({ refusedAt, budget, wanted }, index) => {
      const { remaining, now } = balances[index] as Balance;
      return remaining < wanted && refusedAt > now - Math.max(budget.windowMs, LIMITS.refusalShownMs);
    });
  }

  /** Deletes some of what no window can reach any more. True if there may be more. */
  prune(): Promise<boolean> {
    return orUnavailable('the budgets could not be pruned', this.store.prune(KEPT_MS));
  }

  private locking<Result>(
    accounts: readonly Account[],
    what: string,
    work: (writer: BudgetWriter) => Promise<Result>,
  ): Promise<Result> {
    return orUnavailable(
      `the store did not confirm ${what}, which may or may not count`,
      this.store.locking(byId(accounts), work),
    );
  }
}

async function carryOut(writer: BudgetWriter, { spends, handovers, refusals }: Plan): Promise<void> {
  // The unit counts from its use, or reserved ones could be saved up and used together with the next window's.
  for (const { from, id, balance } of handovers) await writer.replace(from, id, balance.now);
  if (spends.length > 0)
    await writer.add(
      spends.map(({ id, balance, approved }) => ({ id, account: balance.id, approved, at: balance.now })),
    );
  // A new use also answers the last refusal.
  const drawnOn = spends.filter(({ approved, balance }) => approved || balance.refusedAt !== null);
  for (const { id, approvals } of new Set(drawnOn.map((spend) => spend.balance)))
    await writer.setApprovals(id, approvals);
  for (const [{ id, now }, { resource = null, run = null, wanted }] of refusals)
    await writer.setRefusal(id, { refusedAt: now, resource, run, wanted });
}
