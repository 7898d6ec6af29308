import { sql } from 'kysely';
import type { Account } from '#core';
import type { Engine } from '../engines/engine.js';
import type { Database } from '../tables.js';
import { accountIdOf, type Balance, digestOf, readBalances } from './balance.js';

/** A check that is allowed if its account has a unit. Without `spend`, it takes none. */
export interface Draw extends Account {
  readonly spend?: string | null;
  readonly resource?: string;
  readonly run?: string | null;
}

/** The answers to some draws, and what has to be written for them to hold. */
export interface Plan {
  readonly granted: boolean[];
  readonly spends: { readonly id: string; readonly balance: Balance; readonly approved: boolean }[];
  /** With the units that would have had to remain. */
  readonly refusals: Map<Balance, Draw & { readonly wanted: number }>;
}

/** An agent that keeps on asking then costs reads, and few writes. */
const REFUSAL_NOTED_EVERY_MS = 1000;

const spendIdOf = (draw: Draw): string | undefined =>
  draw.spend == null ? undefined : digestOf(accountIdOf(draw), draw.spend, draw.resource);

/** Takes the draws in their order. It writes nothing. */
export async function planFor(
  engine: Engine,
  database: Database,
  draws: readonly Draw[],
  allOrNothing: boolean,
): Promise<Plan> {
  const ids = draws.map(spendIdOf);
  // In this order, a key that takes the last unit between the two reads is still found to be spent.
  const balances = await readBalances(engine, database, draws);
  const spent = await spentAmong(
    engine,
    database,
    ids.filter((id) => id !== undefined),
  );

  const spends: Plan['spends'] = [];
  const wanted = new Map<Balance, number>();
  const refused = new Map<Balance, Draw>();
  const answers = draws.map((draw, index) => {
    const [id, balance] = [ids[index], balances[index] as Balance];
    if (id !== undefined && spent.has(id)) return true;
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
  });

  const refusals: Plan['refusals'] = new Map();
  for (const [balance, draw] of refused) {
    const isNews = balance.now - (balance.refusedAt ?? 0) >= REFUSAL_NOTED_EVERY_MS;
    if (isNews) refusals.set(balance, { ...draw, wanted: wanted.get(balance) ?? 1 });
  }
  if (!allOrNothing || refused.size === 0) return { granted: answers, spends, refusals };
  return { granted: balances.map((balance) => !refused.has(balance)), spends: [], refusals };
}

async function spentAmong(engine: Engine, database: Database, ids: readonly string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const given = engine.given(
    { id: 'text' },
    ids.map((id) => [id]),
  );
  const { rows } = await sql<{ id: string }>`
    select found.id from ${given} ${engine.lookUp('budget_spends', sql`found.id = given.id`)}
  `.execute(database);
  return new Set(rows.map(({ id }) => id));
}
