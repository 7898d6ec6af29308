import { describe, expect, it } from '@jest/globals';
import { saysoIdOf, scimOf } from '../support/scim.js';
import { describeScimRecords } from '../support/scim-suite.js';
import { useTwoNodes } from '../support/two-nodes.js';

const nodes = useTwoNodes({ SAYSO_SCIM_GROUP: 'externalId' });

describe('SCIM on two nodes', () => {
  describeScimRecords(() => [nodes[0], nodes[1]]);

  it('names a group by the attribute that is configured, if the group has it', async () => {
    const scim = scimOf(nodes[0]);
    expect(saysoIdOf(await scim.group({ displayName: 'finance', externalId: 'g1' }))).toBe('g1');
    expect(saysoIdOf(await scim.group({ displayName: 'legal' }))).toBe('legal');
  });
});
