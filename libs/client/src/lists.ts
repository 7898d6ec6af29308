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
