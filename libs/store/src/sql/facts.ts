import { type RawBuilder, sql } from 'kysely';
import { type Author, chunksOf, type Stamp } from '#api';
import {
  type Fact,
  hasPast,
  isSpent,
  NO_NOTES,
  type Notes,
  type RecordKey,
  type Relation,
  type Slot,
} from '#core';
import { giveWay, type Written } from '#engine';
import {
  bigint,
  type Dialect,
  givenKeys,
  portionsOf,
  ROWS_PER_STATEMENT,
  type Statement,
} from './dialects/dialect.js';
import type { Database } from './dialects/tables.js';
import { BARE_FACT, OWN_FACTS_OF_WANTED, withAncestors } from './records.js';

export const SIGNED_FACT = sql`${BARE_FACT}, found.era, found.source, found.event_id as "eventId", found.author`;
const WHOLE_FACT = sql`${SIGNED_FACT}, found.raised_in as "raisedIn", found.notes`;

/** With any label or none. No name holds a control character, and a line feed is the one after a tab. */
export const IS_GRANT_OF_ROLE = sql`found.kind = 'grant'
  and found.qualifier >= given.key and found.qualifier < given.key || ${sql.lit('\n')}`;

export const ADDRESS = { owner: 'text', target: 'text', kind: 'text', qualifier: 'text' } as const;

export const IN_SLOT = sql`found.owner = given.owner and found.target = given.target`;

// The literals let each dialect see that its partial index applies.
export const RELATED: Record<Relation, RawBuilder<unknown>> = {
  owner: sql`found.owner = given.key`,
  target: sql`found.target = given.key and found.target <> ''`,
  parent: sql`found.value = given.key and found.kind = 'parent'`,
  role: IS_GRANT_OF_ROLE,
};

export function isBetween(after: Slot | undefined, last: Slot | undefined): RawBuilder<unknown> {
  return sql`(owner, target) > (${after?.owner ?? ''}, ${after?.target ?? ''})
    ${last ? sql`and (owner, target) <= (${last.owner}, ${last.target})` : sql``}`;
}

export function givenSlots(dialect: Dialect, slots: readonly Slot[]): RawBuilder<unknown> {
  return dialect.given(
    { owner: 'text', target: 'text' },
    slots.map(({ owner, target }) => [owner, target]),
  );
}

export function textOf(fields: Notes | Author = {}): string | null {
  const text = JSON.stringify(fields);
  return text === '{}' ? null : text;
}

export function authorIn(text: string | null): Author | undefined {
  return text === null ? undefined : (JSON.parse(text) as Author);
}

const COLUMNS = {
  owner: 'text',
  target: 'text',
  kind: 'text',
  qualifier: 'text',
  value: 'text',
  stamp: 'bigint',
  era: 'bigint',
  raised_in: 'text',
  source: 'text',
  event_id: 'text',
  notes: 'text',
  author: 'text',
  entry: 'bigint',
} as const;

// Without a `where`, SQLite takes `on conflict` for a join condition.
const OR_REPLACE = sql`where true
  on conflict (owner, target, kind, qualifier) do update set
    value = excluded.value, stamp = excluded.stamp, era = excluded.era, raised_in = excluded.raised_in,
    source = excluded.source, event_id = excluded.event_id, notes = excluded.notes,
    author = excluded.author, entry = excluded.entry, revision = excluded.revision`;

export function* putFacts(
  dialect: Dialect,
  written: readonly Written[],
  revision: number,
): Generator<Statement> {
  for (const some of chunksOf(
    written.filter(({ fact }) => isSpent(fact)),
    ROWS_PER_STATEMENT,
  )) {
    const addresses = some.map(({ fact }) => [fact.owner, fact.target, fact.kind, fact.qualifier]);
    yield dialect.deleteGiven('facts', ADDRESS, addresses);
  }
  const kept = written.filter(({ fact }) => !isSpent(fact));
  const isNew = ({ fact, mayReplace }: Written): boolean => !mayReplace && hasPast(fact);
  // To allow for a conflict costs a lookup and a log record for each row.
  yield* insertFacts(dialect, kept.filter(isNew), revision, sql``);
  yield* insertFacts(
    dialect,
    kept.filter((each) => !isNew(each)),
    revision,
    OR_REPLACE,
  );
}

function* insertFacts(
  dialect: Dialect,
  written: readonly Written[],
  revision: number,
  onConflict: Statement,
): Generator<Statement> {
  for (const some of portionsOf(written, ({ fact }) => fact.value?.length ?? 0)) {
    const rows = some.map(({ fact: f, entry }) => [
      f.owner,
      f.target,
      f.kind,
      f.qualifier,
      f.value,
      f.stamp,
      f.era,
      f.raisedIn,
      f.source,
      f.eventId,
      textOf(f.notes),
      textOf(f.author),
      entry,
    ]);
    yield sql`
      insert into facts (${sql.raw(Object.keys(COLUMNS).join(', '))}, revision)
      select given.*, ${bigint(revision)} from ${dialect.given(COLUMNS, rows)} ${onConflict}`;
  }
}

type FactRow = Omit<Fact, 'notes' | 'author'> & Record<'notes' | 'author', string | null>;

/** On SQLite, checks wait for each statement. */
const KEYS_PER_LOAD = 4000;

/** The subquery hides the number from the planner, which then keeps one plan for all calls. */
const atMost = (limit: number | undefined): RawBuilder<unknown> =>
  limit === undefined ? sql`` : sql`limit (select ${bigint(limit)})`;

/** The reads of whole facts. */
export class FactTable {
  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
  ) {}

  inSlots(slots: readonly Slot[]): Promise<Fact[]> {
    return this.inPortions(
      slots,
      (some) => sql`
      select ${WHOLE_FACT} from ${givenSlots(this.dialect, some)} ${this.factsWith(IN_SLOT)}`,
    );
  }

  related(relation: Relation, keys: readonly string[], since: Stamp, limit?: number): Promise<Fact[]> {
    return this.inPortions(
      keys,
      (some) => sql`
      select ${WHOLE_FACT} from ${givenKeys(this.dialect, some)}
      ${this.factsWith(sql`${RELATED[relation]} and found.stamp >= ${since}`)} ${atMost(limit)}`,
    );
  }

  lineage(resources: readonly RecordKey[], limit?: number): Promise<Fact[]> {
    return this.wholeFacts(sql`
      ${withAncestors(this.dialect, resources, ['parent', 'formerParent'])}
      select ${WHOLE_FACT} from wanted ${this.factsWith(OWN_FACTS_OF_WANTED)} ${atMost(limit)}`);
  }

  /** Those after one slot, and up to another. */
  between(after: Slot | undefined, last: Slot | undefined): Promise<Fact[]> {
    return this.wholeFacts(
      sql`select ${WHOLE_FACT} from facts as found where ${isBetween(after, last)} order by owner, target`,
    );
  }

  private async inPortions<Key>(
    keys: readonly Key[],
    select: (some: Key[]) => RawBuilder<FactRow>,
  ): Promise<Fact[]> {
    const portions: Fact[][] = [];
    for (const some of chunksOf(keys, KEYS_PER_LOAD)) {
      if (portions.length > 0) await giveWay();
      portions.push(await this.wholeFacts(select(some)));
    }
    return portions.length === 1 ? (portions[0] as Fact[]) : portions.flat();
  }

  private factsWith(key: RawBuilder<unknown>): RawBuilder<unknown> {
    return this.dialect.lookUp('facts', key);
  }

  private async wholeFacts(query: RawBuilder<FactRow>): Promise<Fact[]> {
    const { rows } = await query.execute(this.database);
    // The facts of one request share their author.
    let [text, author]: [string | null, Author | undefined] = [null, undefined];
    return rows.map((row) => {
      if (row.author !== text) [text, author] = [row.author, authorIn(row.author)];
      const notes = row.notes === null ? NO_NOTES : (JSON.parse(row.notes) as Notes);
      return Object.assign(row as object, { notes, author }) as Fact;
    });
  }
}
