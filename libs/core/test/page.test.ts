import { expect, it } from '@jest/globals';
import { LIMITS } from '#api';
import { pageOf } from '../src/lists/page.js';

const batches = Array.from({ length: 30 }, (_, batch) =>
  Array.from({ length: LIMITS.listCandidates / 20 }, (_, index) => `resource:${batch}.${index}`),
);

const pageWith = (listed: string[], isOverdue = false) => {
  const view = {
    read: async (compute) => compute(() => ({ compiler: { stepsTaken: 0 } })),
    isOverdue: () => isOverdue,
  };
  return pageOf(view, batches, 100, (_, id) => listed.includes(id));
};

it('a page goes on past very many refused candidates until it has an item', async () => {
  expect(await pageWith(['25.0', '27.0'])).toEqual({ items: ['25.0'], after: '25.999' });
  expect(await pageWith(['29.0'])).toEqual({ items: ['29.0'] });
});

it('an overdue page ends, but not before it has got on', async () => {
  expect(await pageWith([], true)).toEqual({ items: [], after: '0.999' });
});
