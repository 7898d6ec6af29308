import { LIMITS, SaysoError } from '#api';
import type { Account, Budget } from '#core';
import type { BudgetStore, BudgetWriter, CallRequest, Locked, RefusedUse } from '../ports/budget-store.js';
import { orUnavailable } from '../runtime/unavailable.js';
import { Balance, byId, readBalances } from './balance.js';
import { argumentsOf, digestOfCall, type Draw } from './draw.js';
import { type Answer, type Drawing, type Plan, planFor } from './plan.js';

/** An account that has too little left, with the last use that it refused. */
export type Refusal = Account & RefusedUse;

const READ_FAILED = 'the budget could not be read';
const KEPT_MS = (LIMITS.budgetDays + 1) * 86_400_000;

/**
 * Counts uses of budgets and of approvals. It makes no revision, and no check that needs neither comes here.
 *
 * Invariant: an account and its requests change only under its lock, by a balance that was read after the lock was taken.
 */
export class Ledger {
  constructor(private readonly store: BudgetStore) {}

  /** The units that each account has left. */
  async remaining(accounts: readonly Account[]): Promise<number[]> {
    if (accounts.length === 0) return [];
    const balances = await orUnavailable(READ_FAILED, readBalances(this.store.reader, accounts));
    return balances.map(({ remaining }) => remaining);
  }

  /** The answer to each draw that is made. `key` is the caller's id. */
  async draw(draws: readonly Draw[], drawing: Drawing, key: string): Promise<Answer[]> {
    const { answers, refusals, ...writes } = await orUnavailable(
      READ_FAILED,
      planFor(this.store.reader, draws, drawing),
    );
    if (refusals.size + Object.values(writes).flat().length === 0) return answers;
    return this.locking(byId(draws), 'the use of the budget', async (writer) => {
      const plan = await planFor(writer, draws, drawing);
      await carryOut(writer, plan, key);
      return plan.answers;
    });
  }

  /** As if each only looked. It names no request that would be new. */
  async peek(draws: readonly Draw[]): Promise<Answer[]> {
    const looks = draws.map((draw) => ({ ...draw, spend: null, look: true, silent: true }));
    return (await orUnavailable(READ_FAILED, planFor(this.store.reader, looks, {}))).answers;
  }

  call(id: string): Promise<(CallRequest & { now: number }) | undefined> {
    return orUnavailable(READ_FAILED, this.store.reader.call(id));
  }

  pendingCalls(principal: string | undefined): Promise<CallRequest[]> {
    return orUnavailable(READ_FAILED, this.store.reader.pendingCalls(LIMITS.defaultListPage, principal));
  }

  /** Settles a call, unless it is no longer pending. Gives it as it then stands. */
  settle(
    { id, account, principal, actor, verb }: CallRequest,
    decision: Pick<CallRequest, 'state' | 'settledWith' | 'settledBy'>,
  ): ReturnType<Ledger['call']> {
    // The account's row was made with the request, so only its id matters here.
    return this.locking(new Map([[account, { principal, actor, verb }]]), 'the decision', async (writer) => {
      const call = await writer.call(id);
      if (call?.state !== 'pending' || call.expiresAt <= call.now) return call;
      const change = { ...decision, settledAt: call.now, expiresAt: call.now + LIMITS.approvalSettledMs };
      await writer.updateCall(id, change);
      return { ...call, ...change };
    });
  }

  approve(account: Account, units: number): Promise<{ remaining: number; expiresAt: number }> {
    return this.locking(byId([account]), 'the approval', async (writer) => {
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
  async awaitingApproval(
    budgets: ReadonlyMap<string, Budget>,
    principal: string | undefined,
  ): Promise<Refusal[]> {
    const { reader } = this.store;
    const refusals = (await orUnavailable(READ_FAILED, reader.refusals(LIMITS.listPage, principal))).flatMap(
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
    accounts: Locked,
    what: string,
    work: (writer: BudgetWriter) => Promise<Result>,
  ): Promise<Result> {
    return orUnavailable(
      `the store did not confirm ${what}, which may or may not count`,
      this.store.locking(accounts, work),
    );
  }
}

async function carryOut(writer: BudgetWriter, plan: Plan, key: string): Promise<void> {
  const { spends, handovers, refusals, used, evicted, requests } = plan;
  for (const id of used) await writer.updateCall(id, { state: 'used' });
  if (evicted.length > 0) await writer.deleteCalls(evicted);
  if (requests.length > 0) await writer.addCalls(requests.map((request) => callOf(request, key)));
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

function callOf({ id, draw, balance }: Plan['requests'][number], requestedWith: string): CallRequest {
  const { principal, verb, budget, check } = draw;
  return {
    id,
    account: balance.id,
    digest: digestOfCall(draw),
    state: 'pending',
    principal,
    actor: check.delegation?.actor ?? draw.actor,
    run: draw.run ?? null,
    verb,
    resource: draw.resource ?? null,
    arguments: argumentsOf(draw),
    cause: draw.cause ?? `the budget of ${budget.max} per ${budget.per} is used up`,
    requestedAt: balance.now,
    requestedWith,
    expiresAt: balance.now + LIMITS.approvalPendingMs,
    settledAt: null,
    settledWith: null,
    settledBy: null,
  };
}
