import Sqlite from 'better-sqlite3';
import { type Statement, subjectOf, textOf, twinOf } from './statements.js';

export interface Step {
  /** A Statement, as JSON. */
  readonly text: string;
  readonly action: 'remove' | 'change' | 'add';
  /** In the listing. */
  readonly line: number | null;
}

const says = ({ text }: Step, statement: Statement): boolean =>
  textOf(JSON.parse(text) as Statement) === textOf(statement);

/**
 * What a listing states, less what the service holds already. A listing may be larger than memory, so this is
 * kept in a temporary database, which SQLite spills to disk and deletes.
 */
export class Difference {
  private readonly database = new Sqlite('').exec(`
    create table listed (subject text unique, text text, line integer, action text default 'add');
    create table removed (text text);
    begin`);

  private readonly statements = {
    list: this.database.prepare('insert or ignore into listed (subject, text, line) values (?, ?, ?)'),
    find: this.database.prepare<[string], Step & { id: number }>(
      'select rowid as id, text, line from listed where subject = ?',
    ),
    settle: this.database.prepare('update listed set action = ? where rowid = ?'),
    remove: this.database.prepare('insert into removed values (?)'),
  };

  /** Returns the earlier line that says otherwise, if there is one. */
  list(statement: Statement, line: number): number | undefined {
    const [subject, text] = [subjectOf(statement), JSON.stringify(statement)];
    if (this.statements.list.run(subject, text, line).changes > 0) return undefined;
    const earlier = this.statements.find.get(subject);
    return !earlier || says(earlier, statement) ? undefined : (earlier.line ?? undefined);
  }

  /** Takes note of a fact that the service holds, and says how the listing has it. */
  compare(held: Statement): 'same' | 'different' | 'absent' {
    const listed = this.statements.find.get(subjectOf(held));
    if (!listed) return 'absent';
    const isSame = says(listed, held);
    this.statements.settle.run(isSame ? null : 'change', listed.id);
    return isSame ? 'same' : 'different';
  }

  /** Whether the listing has this parent too, but stated in the other way. */
  hasTwinOf(held: Statement): boolean {
    const twin = twinOf(held);
    const listed = twin && this.statements.find.get(subjectOf(twin));
    return listed !== undefined && (JSON.parse(listed.text) as Statement).data.parent === twin?.data.parent;
  }

  remove(removal: Statement): void {
    this.statements.remove.run(JSON.stringify(removal));
  }

  /** Removals come first: old and new facts together could allow what neither the old nor the new do. */
  steps(): Iterable<Step> {
    const query = `
      select text, 'remove' as action, null as line from removed union all
      select text, action, line from listed where action is not null`;
    return this.database.prepare<[], Step>(query).iterate();
  }
}
