import Sqlite from 'better-sqlite3';
import type { HeldFact } from '../transfer/held.js';
import { BUCKETS, Buckets } from './buckets.js';
import { detailsOf, removalOf, type Statement, statementFrom, subjectOf, twinOf } from './statements.js';

export interface Step {
  /** A Statement, as JSON. */
  readonly text: string;
  readonly action: 'remove' | 'change' | 'add';
  /** In the listing. */
  readonly line: number | null;
}

export interface Totals {
  unchanged: number;
  /** Held, not listed, and newer than the listing. */
  newer: number;
  removals: number;
  /** The first line that says otherwise than an earlier one. */
  contradiction?: { readonly line: number; readonly earlier: number };
}

/** `more` is a listed statement's author, as JSON, or a held fact's time. */
type Row = [subject: string, details: string, place: string, more: string];

/** Neither an id nor JSON holds it. */
const SEPARATOR = '\x1f';

const statementOf = ([subject, details]: Row): Statement => statementFrom(subject, details);

/**
 * What a listing states, less what the service holds already. Either may be larger than memory, so both are kept in a
 * temporary database, which SQLite spills to disk and deletes, and are compared a bucket at a time.
 */
export class Difference {
  private readonly database = new Sqlite('').exec(`
    create table steps (is_listed integer, place integer, action text, text text);
    begin`);

  private readonly listed = new Buckets(this.database, 'listed');
  private readonly held = new Buckets(this.database, 'held');
  private readonly step = this.database.prepare('insert into steps values (?, ?, ?, ?)');

  list(statement: Statement, line: number): void {
    const { by, reason } = statement;
    add(this.listed, statement, line, (by ?? reason) === undefined ? '' : JSON.stringify({ by, reason }));
  }

  /** Takes note of the service's `place`-th fact. */
  hold(fact: HeldFact, place: number): void {
    add(this.held, fact, place, fact.time);
  }

  /** Once both sides are in. */
  compare(asOf: string): Totals {
    const totals: Totals = { unchanged: 0, newer: 0, removals: 0 };
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      const listed = this.listedIn(bucket, totals);
      const actions = new Map<Row, 'change' | null>();
      for (const line of this.held.linesIn(bucket)) {
        const held = line.split(SEPARATOR) as Row;
        const [subject, details, place, time] = held;
        const row = listed.get(subject);
        if (row) {
          actions.set(row, row[1] === details ? null : 'change');
          if (row[1] === details) totals.unchanged++;
        } else if (hasTwinIn(listed, statementOf(held))) {
          continue;
        } else if (Date.parse(time) > Date.parse(asOf)) {
          totals.newer++;
        } else {
          this.step.run(0, Number(place), 'remove', JSON.stringify(removalOf(statementOf(held))));
          totals.removals++;
        }
      }
      for (const row of listed.values()) {
        const action = actions.get(row);
        if (action === null) continue;
        const statement = Object.assign(statementOf(row), JSON.parse(row[3] || '{}') as object);
        this.step.run(1, Number(row[2]), action ?? 'add', JSON.stringify(statement));
      }
    }
    return totals;
  }

  /** Removals come first: old and new facts together could allow what neither the old nor the new do. */
  steps(): Iterable<Step> {
    const query =
      'select text, action, case when is_listed then place end as line from steps order by is_listed, place';
    return this.database.prepare<[], Step>(query).iterate();
  }

  /** By subject. */
  private listedIn(bucket: number, totals: Totals): Map<string, Row> {
    const rows = new Map<string, Row>();
    for (const text of this.listed.linesIn(bucket)) {
      const row = text.split(SEPARATOR) as Row;
      const earlier = rows.get(row[0]);
      if (!earlier) rows.set(row[0], row);
      else if (earlier[1] !== row[1] && Number(row[2]) < (totals.contradiction?.line ?? Infinity))
        totals.contradiction = { line: Number(row[2]), earlier: Number(earlier[2]) };
    }
    return rows;
  }
}

function add(buckets: Buckets, statement: Statement, place: number, more: string): void {
  const {
    principal = '',
    subgroup = '',
    group = '',
    resource = '',
    workspace = '',
  } = statement.data as Partial<Record<string, string>>;
  // A parent's twin has the same key.
  buckets.add(
    (principal || subgroup || group) + resource + workspace,
    [subjectOf(statement), detailsOf(statement), place, more].join(SEPARATOR),
  );
}

/** Whether the listing has this parent too, but stated in the other way. */
function hasTwinIn(listed: ReadonlyMap<string, Row>, held: Statement): boolean {
  const twin = twinOf(held);
  const row = twin && listed.get(subjectOf(twin));
  return row !== undefined && statementOf(row).data.parent === twin?.data.parent;
}
