import { sql } from 'kysely';

/** A table of one row, with the `revision` and `token` of the last commit. */
export const headVersion = sql`(select revision, token from head where id = 1) as version`;
