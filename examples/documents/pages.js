import { pagesOf } from '@sayso/client';

/** The items of all pages of one of Sayso's lists. */
export async function allOf(list) {
  const all = [];
  for await (const { items } of pagesOf(list)) all.push(...items);
  return all;
}
