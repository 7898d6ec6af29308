import { sql } from 'kysely';
import { type Address, type Fact, type Slot, SYNCED_KINDS } from '#core';
import type { Stretch } from '#engine';
import type { Database } from './dialects/tables.js';
import { type FactTable, isBetween } from './facts.js';

/** No index has the source, since every write would pay for it. So a page is a stretch of the primary key. */
const FACTS_PER_STRETCH = 1000;
/** Where more than this many are the source's, to read all takes less time than to look up what bears on each. */
const MANY = FACTS_PER_STRETCH / 8;

export async function stretchOf(
  database: Database,
  table: FactTable,
  source: string,
  after: Slot | undefined,
): Promise<Stretch> {
  const {
    rows: [last],
  } = await sql<Slot>`
    select owner, target from facts where ${isBetween(after, undefined)}
    order by owner, target limit 1 offset ${sql.lit(FACTS_PER_STRETCH)}`.execute(database);
  const { rows: addresses } = await sql<Address>`
    select owner, target, kind, qualifier from facts
    where ${isBetween(after, last)} and source = ${source} and kind in (${sql.join(SYNCED_KINDS)}) and value is not null
    order by owner, target limit ${sql.lit(MANY)}`.execute(database);
  if (addresses.length < MANY) return { addresses, last };

  const facts = await table.between(after, last);
  const isHeld = (fact: Fact): boolean =>
    fact.source === source && SYNCED_KINDS.includes(fact.kind) && fact.value !== null;
  // The owners at its two ends may have more facts beyond them.
  const inner = facts.filter(({ owner }) => owner !== after?.owner && owner !== last?.owner);
  const owners = [...new Set(inner.map(({ owner }) => owner))];
  return { addresses: facts.filter(isHeld), last, owned: { owners, facts: inner } };
}
