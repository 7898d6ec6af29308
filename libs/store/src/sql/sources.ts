import { type RawBuilder, sql } from 'kysely';
import { SYNCED_KINDS, type Slot } from '#core';
import type { Stretch } from '#engine';
import type { Database } from './dialects/tables.js';

/** No index has the source, since every write would pay for it. So a page is a stretch of the primary key. */
const FACTS_PER_STRETCH = 4000;

export async function stretchOf(
  database: Database,
  source: string,
  after: Slot | undefined,
): Promise<Stretch> {
  const slot = ({ owner, target }: Slot): RawBuilder<unknown> => sql`(${owner}, ${target})`;
  const rest = database
    .selectFrom('facts')
    .$if(after !== undefined, (query) => query.where(sql`(owner, target)`, '>', slot(after as Slot)))
    .orderBy('owner')
    .orderBy('target');
  const last = await rest.select(['owner', 'target']).limit(1).offset(FACTS_PER_STRETCH).executeTakeFirst();
  const addresses = await rest
    .select(['owner', 'target', 'kind', 'qualifier'])
    .$if(last !== undefined, (query) => query.where(sql`(owner, target)`, '<=', slot(last as Slot)))
    .where('source', '=', source)
    .where('kind', 'in', SYNCED_KINDS)
    .where('value', 'is not', null)
    .execute();
  return { addresses, last };
}
