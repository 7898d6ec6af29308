import type { Account } from '#core';
import type { BudgetReader } from '../ports/budget-store.js';
import { accountIdOf, type Balance, digestOf, readBalances } from './balance.js';

/** A check that is allowed if its account has a unit. Without `spend`, it takes none. */
export interface Draw extends Account {
  readonly spend?: string | null;
  readonly reserveAs?: string | null;
  readonly reservation?: string | null;
  readonly resource?: string;
  readonly run?: string | null;
}

/** How the draws of one batch bear on each other. */
export interface Drawing {
  /** One refusal leaves every unit unspent. */
  readonly allOrNothing?: boolean | null;
  /** The draws after the first with this answer are not made. */
  readonly ending?: boolean;
}

/** The answers to some draws, and what has to be written for them to hold. */
export interface Plan {
  readonly granted: boolean[];
  readonly spends: { readonly id: string; readonly balance: Balance; readonly approved: boolean }[];
  /** Reserved units, each with the id of the use that takes it over. */
  readonly handovers: { readonly from: string; readonly id: string; readonly balance: Balance }[];
  /** With the units that would have had to remain. */
  readonly refusals: Map<Balance, Draw & { readonly wanted: number }>;
}

/** An agent that keeps on asking then costs reads, and few writes. */
const REFUSAL_NOTED_EVERY_MS = 1000;

/** The id of a reserved unit starts with this. No other id is longer than one digest. */
const prefixOf = (account: Account, reservation: string | null | undefined): string =>
  reservation == null ? '' : `${digestOf(accountIdOf(account), reservation)}:`;

const spendIdOf = (draw: Draw): string | undefined =>
  draw.spend == null
    ? undefined
    : prefixOf(draw, draw.reserveAs) + digestOf(accountIdOf(draw), draw.spend, draw.resource);

/** Takes the draws in their order. It writes nothing. */
export async function planFor(
  reader: BudgetReader,
  draws: readonly Draw[],
  { allOrNothing, ending }: Drawing,
): Promise<Plan> {
  const ids = draws.map(spendIdOf);
  // In this order, a key that takes the last unit between the two reads is still found to be spent.
  const balances = await readBalances(reader, draws);
  const reserved = await reservedFor(reader, draws);
  const spending = ids.filter((id) => id !== undefined);
  const spent = new Set(spending.length > 0 ? await reader.spentAmong(spending) : []);

  const spends: Plan['spends'] = [];
  const wanted = new Map<Balance, number>();
  const refused = new Map<Balance, Draw>();
  const handovers: Plan['handovers'] = [];
  const answerTo = (draw: Draw, index: number): boolean => {
    const [id, balance] = [ids[index], balances[index] as Balance];
    if (id !== undefined && spent.has(id)) return true;
    const from = reserved.get(prefixOf(draw, draw.reservation))?.pop();
    if (id !== undefined && from !== undefined) {
      handovers.push({ from, id, balance });
      spent.add(id);
      return true;
    }
    wanted.set(balance, allOrNothing ? (wanted.get(balance) ?? 0) + 1 : 1);
    if (balance.remaining === 0) {
      refused.set(balance, draw);
      return false;
    }
    if (id !== undefined) {
      spends.push({ id, balance, approved: balance.take() });
      spent.add(id);
    }
    return true;
  };
  const answers: boolean[] = [];
  for (const [index, draw] of draws.entries()) {
    answers.push(answerTo(draw, index));
    if (answers[index] === ending) break;
  }

  const refusals: Plan['refusals'] = new Map();
  for (const [balance, draw] of refused) {
    const isNews = balance.now - (balance.refusedAt ?? 0) >= REFUSAL_NOTED_EVERY_MS;
    if (isNews) refusals.set(balance, { ...draw, wanted: wanted.get(balance) ?? 1 });
  }
  if (!allOrNothing || refused.size === 0) return { granted: answers, spends, handovers, refusals };
  return { granted: balances.map((balance) => !refused.has(balance)), spends: [], handovers: [], refusals };
}

/** The ids of the units under each reservation that a spending draw names. One that has left its window is gone. */
async function reservedFor(reader: BudgetReader, draws: readonly Draw[]): Promise<Map<string, string[]>> {
  const named = draws.filter(({ spend, reservation }) => spend != null && reservation != null);
  const reserved = new Map<string, string[]>();
  for (const [prefix, draw] of new Map(named.map((each) => [prefixOf(each, each.reservation), each])))
    reserved.set(prefix, await reader.spendsUnder(prefix, draw.budget.windowMs));
  return reserved;
}
