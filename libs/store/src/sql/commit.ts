/** The statements that save a commit. */
import { sql } from 'kysely';
import { chunksOf } from '#api';
import type { Version } from '#core';
import type { Commit } from '#engine';
import { putDeadLetter } from './dead-letters.js';
import { bigint, type Dialect, givenKeys, ROWS_PER_STATEMENT, type Statement } from './dialects/dialect.js';
import { putFacts } from './facts.js';
import { appendHistory, keepReplaced } from './past/write.js';
import { markSources, putResources } from './resources.js';

/** Each is made only when it is asked for, so that a large commit is not encoded in one go. */
export function* statementsOf(dialect: Dialect, commit: Commit, before: Version): Generator<Statement> {
  const { at, facts, placings, identities, deadLetters, change } = commit;
  for (const some of chunksOf(identities, ROWS_PER_STATEMENT))
    yield sql`insert into seen_events (identity, seen_at) select given.key, ${bigint(at)} from ${givenKeys(dialect, some)}`;
  for (const { id, letter } of deadLetters)
    yield letter ? putDeadLetter(letter) : sql`delete from dead_letters where id = ${id}`;
  if (!change) return;

  const { revision, token, era, feed } = change.head;
  yield* keepReplaced(dialect, facts, revision);
  yield* putFacts(dialect, facts, revision);
  yield* putResources(dialect, placings, revision);
  yield* markSources(
    dialect,
    facts.map(({ fact }) => fact),
  );
  yield* appendHistory(dialect, change, at);
  const follows = revision === before.revision + 1 ? null : before.revision;
  yield sql`
    insert into changes (revision, token, previous, follows, committed_at, touched, events)
    values (${revision}, ${token}, ${before.token}, ${follows}, ${at}, ${JSON.stringify(change.touched)}, ${change.events})`;
  yield sql`insert into heads (revision, token, era, feed) values (${revision}, ${token}, ${era}, ${JSON.stringify(feed)})`;
}
