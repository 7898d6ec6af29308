import type { Provenance } from './answers.js';
import type { CheckDetails, Delegation, Freshness } from './requests.js';

export interface ListDetails extends Omit<CheckDetails, 'parent'>, Freshness {
  /** If it does not stand, the call rejects with a `RefusedError` whose code is the reason. */
  delegation?: Delegation;
  /** Up to 1,000. By default 100. */
  limit?: number;
  /** From the page before, of the same question. */
  cursor?: string;
}

export interface ResourceQuery extends ListDetails {
  principal: string;
  verb: string;
  type?: string;
  /** Only this resource and those below it. */
  under?: string;
}

export interface PrincipalQuery extends ListDetails, CheckDetails {
  verb: string;
  resource: string;
}

export interface VerbQuery extends ListDetails, CheckDetails {
  principal: string;
  resource: string;
}

export interface Page extends Provenance {
  /** In the order of their UTF-8 bytes. */
  items: string[];
  /** Absent on the last page. Until then, even an empty page is not the end. */
  cursor?: string;
}

export interface PrincipalPage extends Page {
  /** A principal whom no fact names is allowed too. */
  everyone?: true;
}

/**
 * Follows the cursors to the end.
 *
 * @example
 * for await (const { items } of pagesOf((cursor) => sayso.listResources({ principal, verb, cursor }))) show(items);
 */
export async function* pagesOf<Listed extends { cursor?: string }>(
  list: (cursor: string | undefined) => Promise<Listed>,
): AsyncGenerator<Listed, void> {
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    yield page;
    ({ cursor } = page);
  } while (cursor !== undefined);
}
