import { useEffect, useState } from 'preact/hooks';
import { hasCode } from '../api/http.js';

export interface Load<Value> {
  /** The last answer. It stays while the next one loads, and if that fails. */
  value?: Value;
  error?: unknown;
  reload: () => void;
}

export interface Listing<Page> extends Load<Page[]> {
  /** Absent once the last page is in. */
  more?: () => void;
}

/** Loads when the component appears. Each visit to a page makes its components anew. */
export function useLoad<Value>(load: (signal: AbortSignal) => Promise<Value>, everyMs?: number): Load<Value> {
  const [state, setState] = useState<Omit<Load<Value>, 'reload'>>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((last) => last + 1);

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    function settle(outcome: typeof state): void {
      if (stop.signal.aborted) return;
      setState(({ value }) => ({ value, ...outcome }));
      // A key never gains a scope.
      if (everyMs !== undefined && !hasCode(outcome.error, 'forbidden')) timer = setTimeout(reload, everyMs);
    }
    load(stop.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error }),
    );
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [round]);

  return { ...state, reload };
}

/** Reads every shown page again for one more, so that those on the screen always follow from each other. */
export function usePages<Page extends { cursor?: string }>(
  read: (cursor: string | undefined) => Promise<Page>,
  everyMs?: number,
): Listing<Page> {
  const [wanted, setWanted] = useState(1);
  const load = useLoad(async () => {
    const pages: Page[] = [];
    let cursor: string | undefined;
    do {
      const page = await read(cursor);
      pages.push(page);
      ({ cursor } = page);
    } while (cursor !== undefined && pages.length < wanted);
    return pages;
  }, everyMs);

  function more(): void {
    setWanted((load.value?.length ?? 0) + 1);
    load.reload();
  }
  return { ...load, more: load.value?.at(-1)?.cursor === undefined ? undefined : more };
}
