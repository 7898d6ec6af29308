import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { messageOf } from '#api';
import type { Change, Fact, Subject, SubjectFact } from './facts.js';

const SCHEMA = `
  create table if not exists notes (name text primary key, value any not null) strict;
  create table if not exists facts (
    subject text, fact text, sure integer not null, primary key (subject, fact)
  ) strict, without rowid;
  create index if not exists facts_by_fact on facts (fact);`;

interface Notes {
  source: string;
  realm: string;
  /** Admin events from this time on may not have been acted on. */
  cursor: number;
  /** The time of the latest events. */
  clock: number;
}

/**
 * What the target has been told, in a SQLite file.
 *
 * Invariant: a fact is sure only while the target's last word on it was to acknowledge it, and absent only if the
 * target does not have it. Any other is in doubt, and gets sent whichever way it turns out.
 */
export class State {
  private readonly database: Sqlite.Database;

  constructor(private readonly file: string) {
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      this.database = new Sqlite(file, { timeout: 0 });
      for (const pragma of ['locking_mode = exclusive', 'journal_mode = wal', 'synchronous = full']) {
        this.database.pragma(pragma);
      }
      this.database.exec(SCHEMA);
    } catch (cause) {
      const isBusy = cause instanceof Sqlite.SqliteError && cause.code === 'SQLITE_BUSY';
      const why = isBusy ? 'another connector has it open' : messageOf(cause);
      throw new Error(`cannot use the state file ${file}: ${why}`, { cause });
    }
  }

  note<Name extends keyof Notes>(name: Name): Notes[Name] | undefined {
    return this.column<Notes[Name]>('select value from notes where name = ?', name)[0];
  }

  setNote<Name extends keyof Notes>(name: Name, value: Notes[Name]): void {
    this.database.prepare('replace into notes values (?, ?)').run(name, value);
  }

  /** Against another realm's record, everyone would seem deleted. */
  bindTo(name: 'source' | 'realm', value: string): void {
    const bound = this.note(name);
    if (bound === undefined) this.setNote(name, value);
    else if (bound !== value) {
      throw new Error(`the state file ${this.file} is for the ${name} ${bound}, not ${value}`);
    }
  }

  /** What the target must be told, so that it has just these facts of the subject. */
  changesTo(subject: Subject, facts: readonly Fact[]): Change[] {
    const recorded = this.database
      .prepare<[Subject], { fact: Fact; sure: number }>('select fact, sure from facts where subject = ?')
      .all(subject);
    const wanted = new Set(facts);
    const settled = new Set(recorded.filter(({ sure }) => sure).map(({ fact }) => fact));
    return [
      ...recorded
        .filter(({ fact }) => !wanted.has(fact))
        .map(({ fact }) => ({ subject, fact, holds: false })),
      ...[...wanted].filter((fact) => !settled.has(fact)).map((fact) => ({ subject, fact, holds: true })),
    ];
  }

  doubt(stated: readonly SubjectFact[]): void {
    const put = this.database.prepare('replace into facts values (?, ?, 0)');
    this.database.transaction(() => {
      for (const { subject, fact } of stated) put.run(subject, fact);
    })();
  }

  settle(changes: readonly Change[]): void {
    const put = this.database.prepare('replace into facts values (?, ?, 1)');
    const remove = this.database.prepare('delete from facts where subject = ? and fact = ?');
    this.database.transaction(() => {
      for (const { subject, fact, holds } of changes) (holds ? put : remove).run(subject, fact);
    })();
  }

  /** All but those whose deletion is settled. */
  subjects(): Subject[] {
    return this.column("select distinct subject from facts where fact = 'exists' or not sure");
  }

  membersOf(group: Subject): Subject[] {
    return this.column('select subject from facts where fact = ?', `in:${group}`);
  }

  membershipsAndSuspensions(): SubjectFact[] {
    return this.database
      .prepare<[], SubjectFact>(
        "select subject, fact from facts where fact glob 'in:*' or fact = 'suspended'",
      )
      .all();
  }

  close(): void {
    this.database.close();
  }

  private column<Value>(query: string, ...parameters: string[]): Value[] {
    return this.database
      .prepare<string[], Value>(query)
      .pluck()
      .all(...parameters);
  }
}
