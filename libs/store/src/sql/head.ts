import { sql } from 'kysely';

/** Ends a select of the head's columns. */
export const FROM_HEAD = sql`from heads order by revision desc limit 1`;

/** A table of one row, with the `revision` and `token` of the last commit. */
export const headVersion = sql`(select revision, token ${FROM_HEAD}) as version`;
