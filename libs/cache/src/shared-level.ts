import { createCipheriv, createDecipheriv, hash, randomBytes } from 'node:crypto';
import { type BareFact, isSlotKey, KINDS_READ, type Loaded, type RecordKey, type Version } from '#core';
import type { ChangeWindow } from './change-window.js';
import { type Entry, entryOf, isPinned } from './memory.js';
import type { RedisLink } from './redis-link.js';

const ENTRY = /^(\d+) (.*)$/s;
const KINDS = KINDS_READ.join();
const [CIPHER, IV_BYTES, TAG_BYTES] = ['aes-256-gcm', 12, 16] as const;

export const redisKeyOf = (key: RecordKey): string => `sayso:2:${hash('sha256', key, 'base64url')}`;

/**
 * An entry is encrypted under the token of the commit that its record was read at, which never leaves the store and
 * the nodes. So Redis holds no id, and an entry that was altered, or comes from an abandoned history, does not open.
 * Nor does one from a version of Sayso that reads other kinds of fact, and so may have left out a revocation.
 */
function secretOf(key: RecordKey, { token }: Version, kinds: string): Buffer {
  return hash('sha256', `${token}\n${kinds}\n${key}`, 'buffer');
}

export function seal(key: RecordKey, facts: readonly BareFact[], version: Version, kinds = KINDS): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, secretOf(key, version, kinds), iv);
  const sealed = Buffer.concat([
    iv,
    cipher.update(JSON.stringify(facts)),
    cipher.final(),
    cipher.getAuthTag(),
  ]);
  return `${version.revision} ${sealed.toString('base64')}`;
}

function unseal(key: RecordKey, text: string, version: Version): BareFact[] | undefined {
  const sealed = Buffer.from(text, 'base64');
  try {
    const iv = sealed.subarray(0, IV_BYTES);
    const cipher = createDecipheriv(CIPHER, secretOf(key, version, KINDS), iv, { authTagLength: TAG_BYTES });
    cipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    const json = Buffer.concat([cipher.update(sealed.subarray(IV_BYTES, -TAG_BYTES)), cipher.final()]);
    return JSON.parse(json.toString()) as BareFact[];
  } catch {
    return undefined;
  }
}

/** A slot is as quickly read from the store, and an erasure could not find it here. */
const isShared = (key: RecordKey): boolean => !isPinned(key) && !isSlotKey(key);

/** Records that nodes leave for each other in Redis. Nothing is ever invalidated there, or believed. */
export class SharedLevel {
  constructor(private readonly redis: Pick<RedisLink, 'get' | 'set' | 'delete'>) {}

  /** The entries that the change log shows to be untouched since they were read. */
  async get(keys: readonly RecordKey[], currentWindow: () => ChangeWindow): Promise<Map<RecordKey, Entry>> {
    const wanted = keys.filter(isShared);
    const found = wanted.length > 0 ? await this.redis.get(wanted.map(redisKeyOf)) : [];
    const window = currentWindow();
    const entries = new Map<RecordKey, Entry>();
    for (const [index, key] of wanted.entries()) {
      const [, revision, sealed = ''] = ENTRY.exec(found[index] ?? '') ?? [];
      const version = window.versionAt(Number(revision));
      const facts = version && unseal(key, sealed, version);
      const entry = facts && entryOf(key, facts, window.head);
      if (entry && window.isUnchanged(key, version, entry.record)) entries.set(key, entry);
    }
    return entries;
  }

  put(loaded: Loaded): void {
    const entries = [...loaded.records]
      .filter(([key]) => isShared(key))
      .map(([key, facts]) => [redisKeyOf(key), seal(key, facts, loaded)] as const);
    if (entries.length > 0) this.redis.set(entries);
  }

  delete(keys: readonly RecordKey[]): void {
    this.redis.delete(keys.map(redisKeyOf));
  }
}
