import { randomBytes } from 'node:crypto';
import { LIMITS } from '#api';
import type { BudgetReader, OpenCall } from '../ports/budget-store.js';
import { accountIdOf, type Balance, digestOf, readBalances } from './balance.js';
import { digestOfCall, type Draw, outlineOf } from './draw.js';

/** How the draws of one batch bear on each other. */
export interface Drawing {
  /** One refusal leaves every unit and approval unspent. */
  readonly allOrNothing?: boolean | null;
  /** The draws after the first with this answer are not made. */
  readonly ending?: boolean;
}

export interface Answer {
  readonly granted: boolean;
  readonly approval?: { readonly id: string; readonly denied?: true };
}

/** The answers to some draws, and what has to be written for them to hold. */
export interface Plan {
  readonly answers: Answer[];
  readonly spends: { readonly id: string; readonly balance: Balance; readonly approved: boolean }[];
  /** Reserved units, each with the id of the use that takes it over. */
  readonly handovers: { readonly from: string; readonly id: string; readonly balance: Balance }[];
  /** With the units that would have had to remain. */
  readonly refusals: Map<Balance, Draw & { readonly wanted: number }>;
  /** The ids of the requests whose calls go ahead, and of those that make room. */
  readonly used: string[];
  readonly evicted: string[];
  readonly requests: { readonly id: string; readonly draw: Draw; readonly balance: Balance }[];
}

/**
 * A draw is paid for by a unit of its account, or by the approval of its call. `id` is that of its spend,
 * and it may take over a reserved one whose id starts with `claims`.
 */
interface Payment {
  readonly id: string | undefined;
  readonly claims: string | undefined;
  readonly windowMs: number;
}

/** An agent that keeps on asking then costs reads, and few writes. */
const REFUSAL_NOTED_EVERY_MS = 1000;

/** `scope` is how far a reserved spend may be handed on, and `use` tells it from others under one `spend` key. */
function paymentOf(
  { spend, reserveAs, reservation }: Draw,
  scope: string,
  use: unknown,
  windowMs: number,
): Payment {
  const prefixOf = (name: string | null | undefined): string | undefined =>
    name == null || spend == null ? undefined : `${digestOf(scope, name)}:`;
  const id = spend == null ? undefined : (prefixOf(reserveAs) ?? '') + digestOf(scope, spend, use);
  return { id, claims: prefixOf(reservation), windowMs };
}

/** The approved one comes first. Unlike a unit, it is handed on only for the same run and resource. */
function paymentsOf(draw: Draw): [Payment, Payment?] {
  const approved = paymentOf(draw, outlineOf(draw), digestOfCall(draw), LIMITS.approvalSettledMs);
  if (draw.cause !== undefined) return [approved];
  return [approved, paymentOf(draw, accountIdOf(draw), draw.resource, draw.budget.windowMs)];
}

/** Takes the draws in their order. It writes nothing. */
export async function planFor(
  reader: BudgetReader,
  draws: readonly Draw[],
  { allOrNothing, ending }: Drawing,
): Promise<Plan> {
  const payments = draws.map(paymentsOf);
  const all = payments.flat().filter((payment) => payment !== undefined);
  // In this order, a key that takes the last unit or an approval between the reads is still found to be spent.
  const balances = await readBalances(reader, draws);
  const calls = draws.length > 0 ? await reader.openCalls([...new Set(balances.map(({ id }) => id))]) : [];
  const reserved = new Map<string | undefined, string[]>();
  for (const { claims, windowMs } of all)
    if (claims !== undefined && !reserved.has(claims))
      reserved.set(claims, await reader.spendsUnder(claims, windowMs));
  const spending = all.flatMap(({ id }) => id ?? []);
  const spent = new Set(spending.length > 0 ? await reader.spentAmong(spending) : []);

  const plan: Plan = {
    answers: [],
    spends: [],
    handovers: [],
    refusals: new Map(),
    used: [],
    evicted: [],
    requests: [],
  };
  const wanted = new Map<Balance, number>();
  const refused = new Map<Balance, Draw>();

  const isPaid = (payment: Payment | undefined, balance: Balance): boolean => {
    const id = payment?.id;
    if (id === undefined) return false;
    const from = spent.has(id) ? undefined : reserved.get(payment?.claims)?.pop();
    if (from !== undefined) plan.handovers.push({ from, id, balance });
    return (from === undefined ? spent : spent.add(id)).has(id);
  };
  const pay = ({ id }: Payment, balance: Balance, take: () => boolean): void => {
    if (id === undefined) return;
    plan.spends.push({ id, balance, approved: take() });
    spent.add(id);
  };

  const close = (call: OpenCall): void => {
    calls.splice(calls.indexOf(call), 1);
    plan.used.push(call.id);
  };

  const answerTo = (draw: Draw, balance: Balance, [byApproval, byUnit]: [Payment, Payment?]): Answer => {
    if (isPaid(byApproval, balance) || isPaid(byUnit, balance)) return { granted: true };
    if (byUnit) wanted.set(balance, allOrNothing ? (wanted.get(balance) ?? 0) + 1 : 1);
    // What the person has said of this very call comes before any unit, or a yes would be left over and a no ignored.
    const digest = calls.length > 0 && digestOfCall(draw);
    const call = calls.find((each) => each.digest === digest);
    if (call?.state === 'approved') {
      if (!draw.look) {
        close(call);
        pay(byApproval, balance, () => true);
      }
      return { granted: true, approval: { id: call.id } };
    }
    if (byUnit && balance.remaining === 0) refused.set(balance, draw);
    else if (byUnit && call?.state !== 'denied') {
      if (call && byUnit.id !== undefined) close(call);
      pay(byUnit, balance, () => balance.take());
      return { granted: true };
    }
    const id = call?.id ?? (draw.silent ? undefined : request(plan, calls, draw, balance));
    return {
      granted: false,
      approval: id === undefined ? undefined : { id, ...(call?.state === 'denied' && { denied: true }) },
    };
  };
  for (const [index, draw] of draws.entries()) {
    const answer = answerTo(draw, balances[index] as Balance, payments[index] as [Payment]);
    plan.answers.push(answer);
    if (answer.granted === ending) break;
  }

  for (const [balance, draw] of refused) {
    const isNews = balance.now - (balance.refusedAt ?? 0) >= REFUSAL_NOTED_EVERY_MS;
    if (isNews && !draw.silent) plan.refusals.set(balance, { ...draw, wanted: wanted.get(balance) ?? 1 });
  }
  if (!allOrNothing || plan.answers.every(({ granted }) => granted)) return plan;
  const answers = plan.answers.map((answer, index) =>
    answer.granted && refused.has(balances[index] as Balance) ? { granted: false } : answer,
  );
  return { ...plan, answers, spends: [], handovers: [], used: [] };
}

/** Gives no id to a batch that would push out its own requests. */
function request(
  { requests, evicted }: Plan,
  calls: OpenCall[],
  draw: Draw,
  balance: Balance,
): string | undefined {
  const pending = calls.filter(({ account, state }) => account === balance.id && state === 'pending');
  const oldest = pending.length < LIMITS.pendingApprovals ? undefined : pending[0];
  if (requests.some(({ id }) => id === oldest?.id)) return undefined;
  if (oldest) evicted.push(...calls.splice(calls.indexOf(oldest), 1).map(({ id }) => id));
  const id = `apr_${randomBytes(16).toString('base64url')}`;
  calls.push({ id, account: balance.id, digest: digestOfCall(draw), state: 'pending' });
  requests.push({ id, draw, balance });
  return id;
}
