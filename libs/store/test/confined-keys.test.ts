import { describe } from '@jest/globals';
import { describeConfinedKeys } from '../../../test/support/confined-suite.js';
import { EMBEDDED_PLACES } from './helpers.js';

describe.each(EMBEDDED_PLACES)('%s, Sayso', (_, emptyPlace) => describeConfinedKeys(emptyPlace));
