import { setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from './deadline.js';
import { UnavailableError } from './errors.js';
import type { Transport } from './http/transport.js';
import { isObject } from './json.js';
import type { FollowOptions } from './requests.js';
import type { StreamItem, StreamPage } from './wire.js';

const PAGE = 1000;
const POLL_MS = 500;
const LONGEST_RETRY_MS = 5000;

function isStreamPage(value: unknown): value is StreamPage {
  const hasCursor = (each: unknown): boolean => isObject(each) && typeof each.cursor === 'string';
  if (!isObject(value) || !Array.isArray(value.items)) return false;
  return hasCursor(value) && typeof value.more === 'boolean' && value.items.every(hasCursor);
}

export async function* followAudit(
  transport: Transport,
  { cursor, signal, timeoutMs, onRetry }: FollowOptions,
): AsyncGenerator<StreamItem, void> {
  const pause = (milliseconds: number): Promise<void> =>
    untilAborted(
      sleep(milliseconds, undefined, { signal }).catch(() => undefined),
      signal,
    );
  for (let failures = 0; ;) {
    const query = cursor === undefined ? '' : `&cursor=${encodeURIComponent(cursor)}`;
    const path = `/v1/audit/stream?limit=${PAGE}${query}`;
    let page: StreamPage;
    try {
      page = await transport.json({ method: 'GET', path, signal, timeoutMs }, isStreamPage);
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      onRetry?.(error);
      await pause(Math.min(POLL_MS * 2 ** failures++, LONGEST_RETRY_MS));
      continue;
    }
    for (const item of page.items) {
      signal?.throwIfAborted();
      yield item;
    }
    [cursor, failures] = [page.cursor, 0];
    if (!page.more) await pause(POLL_MS);
  }
}
