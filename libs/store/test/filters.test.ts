import { describe } from '@jest/globals';
import { sqliteTable } from '../../../test/support/filter-on-sqlite.js';
import { compareFiltersWithChecks } from '../../../test/support/filter-suite.js';
import { EMBEDDED_PLACES } from './helpers.js';

describe.each(EMBEDDED_PLACES)('%s, Sayso', (name, emptyPlace) => {
  compareFiltersWithChecks(emptyPlace, sqliteTable, 30, name === 'in memory' ? 100 : 0);
});
