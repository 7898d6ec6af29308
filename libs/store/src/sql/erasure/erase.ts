/** Where each table may hold a person's id. */
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { resourceKey, type Slot } from '#core';
import { AUDIT_OVERDUE_MS, type Entry, erasedFrom, type Eraser, type Erasers, timeOfAuditId } from '#engine';
import { callWithout, touchedWithout, versionWithout } from '../../erasure.js';
import { entryOf } from '../audit/search.js';
import type { Dialect } from '../dialects/dialect.js';
import { authorIn, textOf } from '../facts.js';
import { pruneHeads } from '../retention.js';
import { rewriteRows, rowsNaming } from './walk.js';

const ADDRESS = ['owner', 'target', 'kind', 'qualifier'] as const;
const OF_A_FACT = ['qualifier', 'value', 'event_id', 'author'] as const;
/** For tables whose rows are large. */
const SHORT_STRETCH = 100;
/** By then every node in good health has seen the erasure, and has written the entries of the checks before it. */
const SETTLED_MS = 2 * AUDIT_OVERDUE_MS;

/** As `erasedFrom`, for what has a time and no revision. */
function erasedByTime<Value>(
  value: Value,
  time: number,
  erasers: Erasers,
  rewrite: (value: Value, eraser: Eraser) => Value,
): Value {
  return erasers.reduce(
    (each, eraser) => (time <= eraser.erasure.time + SETTLED_MS ? rewrite(each, eraser) : each),
    value,
  );
}

export function slotsNaming(dialect: Dialect, erasers: Erasers): AsyncIterable<Slot[]> {
  return rowsNaming(dialect, { table: 'facts', key: ADDRESS, texts: OF_A_FACT }, erasers);
}

export async function* erase(dialect: Dialect, erasers: Erasers): AsyncGenerator<undefined> {
  const settling = sleep(SETTLED_MS);
  const happenings = (json: string, revision: number): string =>
    JSON.stringify(
      erasedFrom(JSON.parse(json) as Entry[], revision, erasers, (all, eraser) =>
        all.map((each) => eraser.happening(each)),
      ),
    );

  yield* eraseDirectories(dialect, erasers);
  yield* eraseBranches(dialect, erasers);
  const former = {
    table: 'former_facts',
    key: ['owner', 'until', 'target', 'kind', 'qualifier'],
    texts: ['owner', 'target', ...OF_A_FACT],
  } as const;
  yield* rewriteRows(dialect, former, erasers, ({ event_id: eventId, author, ...row }) => {
    const {
      eventId: id,
      author: signed,
      ...rest
    } = versionWithout({ ...row, eventId, author: authorIn(author) }, erasers);
    return { ...rest, event_id: id, author: textOf(signed) };
  });
  yield* rewriteRows(
    dialect,
    { table: 'mentions', key: ['key', 'revision'], texts: ['key'] },
    erasers,
    (row) => ({
      ...row,
      key: erasedFrom(row.key, row.revision, erasers, (key, eraser) => eraser.key(key)),
    }),
  );
  const parts = {
    table: 'history',
    key: ['revision', 'entry'],
    texts: ['entries'],
    stretch: SHORT_STRETCH,
  } as const;
  yield* rewriteRows(dialect, parts, erasers, (row) => ({
    ...row,
    entries: happenings(row.entries, row.revision),
  }));
  yield* rewriteRows(
    dialect,
    { table: 'seen_events', key: ['identity'], texts: ['identity'] },
    erasers,
    (row) => ({
      ...row,
      identity: erasers.reduce((identity, eraser) => eraser.identity(identity), row.identity),
    }),
  );

  // A former head may have a hold on the person.
  while (await dialect.writingBeside((database) => pruneHeads(dialect, database))) yield;

  await settling;
  const changes = {
    table: 'changes',
    key: ['revision'],
    texts: ['touched', 'events'],
    stretch: SHORT_STRETCH,
  } as const;
  yield* rewriteRows(dialect, changes, erasers, (row) => ({
    ...row,
    touched: JSON.stringify(touchedWithout(JSON.parse(row.touched) as string[], row.revision, erasers)),
    events: happenings(row.events, row.revision),
  }));
  yield* rewriteRows(
    dialect,
    { table: 'budget_accounts', key: ['id'], texts: ['principal', 'actor'] },
    erasers,
    (row) => erasedByTime(row, row.touched_at, erasers, (each, eraser) => eraser.data({ ...each })),
  );
  const calls = {
    table: 'call_requests',
    key: ['id'],
    texts: ['principal', 'actor', 'arguments', 'settledBy'],
  } as const;
  yield* rewriteRows(dialect, calls, erasers, (row) =>
    erasedByTime(row, row.requestedAt, erasers, callWithout),
  );
}

export async function* eraseAudit(dialect: Dialect, erasers: Erasers): AsyncGenerator<undefined> {
  const nameIn = (entry: string, id: string): string =>
    erasedByTime(id, timeOfAuditId(entry), erasers, (each, eraser) => eraser.name(each));
  const entries = {
    table: 'audit',
    key: ['id'],
    texts: ['principal', 'actor', 'prior_actors', 'resource', 'basis'],
  } as const;
  yield* rewriteRows(dialect, entries, erasers, (row) => {
    const { principal, actor, priorActors, resource, basis } = erasedFrom(
      entryOf(row),
      row.revision,
      erasers,
      (entry, eraser) => eraser.auditEntry(entry),
    );
    return { ...row, principal, actor, prior_actors: JSON.stringify(priorActors), resource, basis };
  });
  yield* rewriteRows(
    dialect,
    { table: 'audit_actors', key: ['id', 'actor'], texts: ['actor'] },
    erasers,
    ({ id, actor }) => ({
      id,
      actor: nameIn(id, actor),
    }),
  );
  const uses = { table: 'agent_uses', key: ['principal', 'actor'], texts: ['principal', 'actor'] } as const;
  yield* rewriteRows(dialect, uses, erasers, ({ principal, actor, entry }) => ({
    principal: nameIn(entry, principal),
    actor: nameIn(entry, actor),
    entry,
  }));
}

/** A SCIM record is all about its person, so it goes whole. Those change only under the write lock. */
async function* eraseDirectories(dialect: Dialect, erasers: Erasers): AsyncGenerator<undefined> {
  for await (const rows of rowsNaming(
    dialect,
    { table: 'scim_records', key: ['id'], texts: ['sayso_id'] },
    erasers,
  )) {
    const ids = rows.flatMap(({ id, kind, sayso_id: person, created_at: created }) =>
      kind === 'User' && erasers.some(({ erasure }) => erasure.id === person && created <= erasure.time)
        ? id
        : [],
    );
    if (ids.length > 0) {
      await dialect.writing(async (database) => {
        await database.deleteFrom('scim_members').where('member_id', 'in', ids).execute();
        for (const table of ['scim_terms', 'scim_records'] as const)
          await database.deleteFrom(table).where('id', 'in', ids).execute();
      });
    }
    yield;
  }
  yield* rewriteRows(
    dialect,
    { table: 'scim_leavers', key: ['directory', 'sayso_id'], texts: ['sayso_id'] },
    erasers,
    (row) => (erasers.some(({ erasure }) => erasure.id === row.sayso_id) ? undefined : row),
  );
}

/** A link gives what it points to a row among the resources. */
async function* eraseBranches(dialect: Dialect, erasers: Erasers): AsyncGenerator<undefined> {
  for (const { erasure } of erasers.filter((eraser) => eraser.erasure.inLinks)) {
    const key = resourceKey(erasure.id);
    await dialect.writing(async (database) => {
      await sql`
        insert into resources (key, parent, inherits, has_children)
        select ${resourceKey(erasure.pseudonym)}, parent, inherits, has_children from resources where key = ${key}
        on conflict do nothing`.execute(database);
      await sql`
        delete from resources where key = ${key}
          and not exists (select 1 from facts where owner = ${key})
          and not exists (select 1 from facts where target = ${key} and target <> '')
          and not exists (select 1 from facts where value = ${key} and kind = 'parent')`.execute(database);
    });
    yield;
  }
}
