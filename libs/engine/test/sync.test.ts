import { expect, it } from '@jest/globals';
import { createEngine } from '#embedded';
import { SYSTEM_CLOCK } from '#engine';

it.each(['b', null])(
  "a sync that lists another source's resource under %s leaves it, and harms no other write",
  async (parent) => {
    const { writer, sync, access } = createEngine(SYSTEM_CLOCK);
    const upsert = (parent) => ({
      type: 'resource.upserted',
      data: { resource: 'doc', type: 'document', parent },
    });
    await writer.send(access.adminKey, upsert('a'));
    const asOf = new Date(Date.now() + 1000).toISOString();
    const receipts = await Promise.all([
      sync.apply(access.adminKey, { source: 'crm', asOf, events: [upsert(parent)] }),
      writer.send(access.adminKey, { type: 'principal.suspended', data: { principal: 'ann' } }),
    ]);
    expect(receipts).toMatchObject([
      { results: [{ outcome: 'foreign' }] },
      { results: [{ outcome: 'applied' }] },
    ]);
  },
);
