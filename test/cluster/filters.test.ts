import { afterAll, describe } from '@jest/globals';
import { createDatabase } from '../servers/database.js';
import { useEmptyStores } from '../support/empty-stores.js';
import { postgresTable } from '../support/filter-on-postgres.js';
import { compareFiltersWithChecks } from '../support/filter-suite.js';

const createStore = useEmptyStores();
let own;
afterAll(() => own?.drop());

async function emptyPlace() {
  const { url, drop } = await createStore();
  return { location: { databaseUrl: url }, remove: drop };
}

describe('on PostgreSQL, Sayso', () => {
  compareFiltersWithChecks(
    emptyPlace,
    async () => postgresTable((own = await createDatabase()).url),
    24,
    500,
  );
});
