import { sql } from 'kysely';
import { statements } from './migration.js';

/** What ends a subtree's grants looks only at the newest grants, to be stamped after them. */
export const endSubtrees = statements(() => [
  sql`create index grants_by_stamp on facts (stamp) where kind = 'grant' and value is not null`,
]);
