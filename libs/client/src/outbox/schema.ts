import { RefusedError } from '../errors.js';

export const DEFAULT_TABLE = 'sayso_outbox';

/** Short enough for PostgreSQL to keep the suffixes whole. */
const TABLE_NAME = /^([a-z_][a-z\d_]{0,62}\.)?[a-z_][a-z\d_]{0,49}$/;

export function quoted(table: string, suffix = ''): string {
  if (TABLE_NAME.test(table)) return `"${table.replace('.', '"."')}${suffix}"`;
  throw new RefusedError(
    'invalid_option',
    'table: must be up to 50 lower-case letters, digits and underscores, with or without a schema',
  );
}

/** The SQL that creates the outbox, for a migration of your own. */
export function outboxSchema(table = DEFAULT_TABLE): string {
  const [rows, clock, stamp] = [quoted(table), quoted(table, '_clock'), quoted(table, '_stamp')];
  return `create table ${rows} (
  id text primary key,
  events text, -- A JSON array, until it has been sent.
  count integer not null,
  stamp bigint, -- The first event's time, in microseconds.
  problem text,
  sent_at timestamptz,
  is_in_feed boolean
);
create index on ${rows} (stamp) where sent_at is null;
create index on ${rows} (sent_at) where sent_at is not null;
create sequence ${clock};

-- Neither now() nor a serial id follows the order of commits, since both are fixed before the commit.
create function ${stamp}() returns trigger language plpgsql set search_path from current as $$
declare
  tick bigint;
begin
  -- Held until the commit, so no other transaction takes a later time and commits sooner.
  perform pg_advisory_xact_lock(tg_relid::bigint);
  tick := greatest(nextval('${clock}'), extract(epoch from clock_timestamp()) * 1000000);
  perform setval('${clock}', tick + new.count);
  update ${rows} set stamp = tick where id = new.id;
  return null;
end $$;

create constraint trigger stamp after insert on ${rows}
  deferrable initially deferred for each row execute function ${stamp}();
alter table ${rows} enable always trigger stamp;
`;
}
