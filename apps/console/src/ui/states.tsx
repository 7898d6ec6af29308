import type { ComponentChildren, VNode } from 'preact';
import { hasCode, Problem } from '../api/http.js';
import type { Listing, Load } from './load.js';

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

export function Failure({ error, retry }: { error: unknown; retry?: () => void }): VNode {
  const detail = error instanceof Error ? error.message : String(error);
  if (hasCode(error, 'forbidden'))
    return (
      <p class="note" role="status">
        Not with this key: {detail}.
      </p>
    );
  return (
    <p class="note bad" role="alert">
      <span>
        {error instanceof Problem && <code>{error.code}</code>} {detail}
      </span>
      {retry && <button onClick={retry}>Try again</button>}
    </p>
  );
}

/** Shows a value once it is there, and until then why it is not. */
export function Loaded<Value>({
  load: { value, error, reload },
  children,
}: {
  load: Load<Value>;
  children: (value: Value) => ComponentChildren;
}): VNode {
  const failed = error !== undefined;
  return (
    <>
      {failed && <Failure error={error} retry={reload} />}
      {!failed && value === undefined && (
        <p class="empty loading" role="status">
          Loading…
        </p>
      )}
      {value !== undefined && <div class={failed ? 'stale' : undefined}>{children(value)}</div>}
    </>
  );
}

interface ListedProps<Item> {
  listing: Listing<{ items: Item[] }>;
  empty: ComponentChildren;
  children: (items: Item[]) => ComponentChildren;
}

/** A page may be empty and yet not the last, and then it would be wrong to say that there is nothing. */
export function Listed<Item>({ listing, empty, children }: ListedProps<Item>): VNode {
  return (
    <Loaded load={listing}>
      {(pages) => {
        const items = pages.flatMap((page) => page.items);
        return (
          <>
            {items.length > 0 ? children(items) : <Empty>{listing.more ? 'None so far.' : empty}</Empty>}
            {listing.more && (
              <button class="more" onClick={listing.more}>
                Show more
              </button>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
