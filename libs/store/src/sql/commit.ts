/** The statements that save a commit. Each is made when it is asked for, so that a large commit is not encoded in one go. */
import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { chunksOf } from '#api';
import type { Version } from '#core';
import type { Commit, Head, Revision } from '#engine';
import { putDeadLetter } from './dead-letters.js';
import { bigint, type Dialect, givenKeys, ROWS_PER_STATEMENT, type Statement } from './dialects/dialect.js';
import { putFacts } from './facts.js';
import { appendHistory, keepReplaced, timeOfCommit } from './past/write.js';
import { markSources, putResources } from './resources.js';

export function* statementsOf(dialect: Dialect, commit: Commit, before: Version): Generator<Statement> {
  const { at, change } = commit;
  yield* rowsOf(dialect, commit);
  if (!change) return;
  yield logging(
    change,
    at,
    before.token,
    change.head.revision === before.revision + 1 ? null : before.revision,
  );
  yield appending(change.head);
}

/** Those that need no lock. They do not say what the commit follows. */
export function* earlyStatementsOf(dialect: Dialect, commit: Commit): Generator<Statement> {
  if (commit.change) yield logging(commit.change, commit.at, '', null);
  yield* rowsOf(dialect, commit);
}

/** The rest. Watchers are promised every revision, so those that no other commit has taken become empty ones. */
export function* lateStatementsOf(
  dialect: Dialect,
  { at, change }: Commit,
  before: Version,
): Generator<Statement> {
  if (!change) return;
  const { revision } = change.head;
  let previous = before.token;
  const unused = Array.from({ length: revision - before.revision - 1 }, (_, index) => [
    before.revision + 1 + index,
    previous,
    (previous = randomUUID()),
  ]);
  yield sql`
    insert into changes (revision, previous, token, committed_at, touched, events)
    select given.*, ${bigint(at)}, '[]', '[]' from ${dialect.given({ revision: 'bigint', previous: 'text', token: 'text' }, unused)}`;
  yield sql`update changes set previous = ${previous}, committed_at = ${at} where revision = ${revision}`;
  yield sql`update history set committed_at = ${timeOfCommit(at)} where revision = ${revision}`;
  yield appending(change.head);
}

function* rowsOf(dialect: Dialect, commit: Commit): Generator<Statement> {
  const { at, facts, placings, identities, deadLetters, change } = commit;
  for (const some of chunksOf(identities, ROWS_PER_STATEMENT))
    yield sql`insert into seen_events (identity, seen_at) select given.key, ${bigint(at)} from ${givenKeys(dialect, some)}`;
  for (const { id, letter } of deadLetters)
    yield letter ? putDeadLetter(letter) : sql`delete from dead_letters where id = ${id}`;
  if (!change) return;

  const { revision } = change.head;
  yield* keepReplaced(dialect, facts, revision);
  yield* putFacts(dialect, facts, revision);
  yield* putResources(dialect, placings, revision);
  yield* markSources(
    dialect,
    facts.map(({ fact }) => fact),
  );
  yield* appendHistory(dialect, change, at);
}

function logging(
  { head, touched, events }: Revision,
  at: number,
  previous: string,
  follows: number | null,
): Statement {
  return sql`
    insert into changes (revision, token, previous, follows, committed_at, touched, events)
    values (${head.revision}, ${head.token}, ${previous}, ${follows}, ${at}, ${JSON.stringify(touched)}, ${events})`;
}

function appending({ revision, token, era, feed }: Head): Statement {
  return sql`insert into heads (revision, token, era, feed) values (${revision}, ${token}, ${era}, ${JSON.stringify(feed)})`;
}
