import { note, print } from './output.js';
import type { RemoteFlags } from './remote-command.js';

export interface LogFlags extends RemoteFlags {
  limit: number;
  all?: true;
}

interface Log<Item, Page> {
  read: (paging: { limit: number; cursor: string | undefined }) => Promise<Page>;
  tableOf: (items: readonly Item[]) => string[];
  whenEmpty: (page: Page) => string;
}

const PAGE = 1000;

/** Prints the latest items of the audit log or of history, a page at a time. */
export async function printLog<Item, Page extends { items: readonly Item[]; cursor?: string }>(
  flags: LogFlags,
  { read, tableOf, whenEmpty }: Log<Item, Page>,
): Promise<void> {
  const wanted = flags.all ? Infinity : flags.limit;
  let listed = 0;
  let page: Page | undefined;
  do {
    page = await read({ limit: Math.min(wanted - listed, PAGE), cursor: page?.cursor });
    await print(flags.json ? page.items.map((item) => JSON.stringify(item)) : tableOf(page.items));
    listed += page.items.length;
  } while (page.cursor !== undefined && listed < wanted);
  if (listed === 0) note(whenEmpty(page));
  if (page.cursor !== undefined) note('there are more: raise --limit, or add --all');
}
