import { describe } from '@jest/globals';
import { Sayso } from '#client';
import { testGrantLists } from '../support/grant-lists-suite.js';
import { useTwoNodes } from '../support/two-nodes.js';

const nodes = useTwoNodes();

describe('on PostgreSQL', () => {
  testGrantLists(() => new Sayso({ url: nodes[0].url, key: nodes[0].adminKey }));
});
