import { createHmac } from 'node:crypto';
import { type BareFact, KINDS_READ, type Loaded, type RecordKey, type Version } from '#core';
import type { ChangeWindow } from './change-window.js';
import { type Entry, entryOf, isPinned } from './memory.js';
import type { RedisLink } from './redis-link.js';

const ENTRY = /^(\d+) (\S+) (.*)$/s;

const KINDS = KINDS_READ.join();

const redisKey = (key: RecordKey): string => `sayso:1:${key}`;

/**
 * The key of the seal is the token of the commit that the record was read at, which never leaves the
 * store and the nodes. So an entry that was altered, or comes from an abandoned history, does not verify.
 * Nor does one from a version of Sayso that reads other kinds of fact, and so may have left out a revocation.
 */
function seal(key: RecordKey, facts: string, { token }: Version): string {
  return createHmac('sha256', token).update(`${KINDS}\n${key}\n`).update(facts).digest('base64url');
}

/** Records that nodes leave for each other in Redis. Nothing is ever invalidated there, or believed. */
export class SharedLevel {
  constructor(private readonly redis: Pick<RedisLink, 'get' | 'set'>) {}

  /** The entries that the change log shows to be untouched since they were read. */
  async get(keys: readonly RecordKey[], currentWindow: () => ChangeWindow): Promise<Map<RecordKey, Entry>> {
    const wanted = keys.filter((key) => !isPinned(key));
    const found = wanted.length > 0 ? await this.redis.get(wanted.map(redisKey)) : [];
    const window = currentWindow();
    const entries = new Map<RecordKey, Entry>();
    for (const [index, key] of wanted.entries()) {
      const [, revision, claimedSeal, facts = ''] = ENTRY.exec(found[index] ?? '') ?? [];
      const version = window.versionAt(Number(revision));
      if (version && window.isUnchanged(key, version) && claimedSeal === seal(key, facts, version)) {
        entries.set(key, entryOf(key, JSON.parse(facts) as BareFact[], window.head));
      }
    }
    return entries;
  }

  put(loaded: Loaded): void {
    const entries = [...loaded.records]
      .filter(([key]) => !isPinned(key))
      .map(([key, record]) => {
        const facts = JSON.stringify(record);
        return [redisKey(key), `${loaded.revision} ${seal(key, facts, loaded)} ${facts}`] as const;
      });
    if (entries.length > 0) this.redis.set(entries);
  }
}
