import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import type { Version } from '#core';
import type { Bookmark } from '#engine';

const LENGTH = 64;

/**
 * The last commit to a SQLite file, kept beside it, so that a node that starts on an older copy knows.
 * It is written after the commit and never synced: it may be behind the file, but not ahead.
 */
export class FileBookmark implements Bookmark {
  readonly found: Version | undefined;
  private descriptor: number | undefined;

  /** A store that is new has nothing to do with what the bookmark held. */
  constructor(file: string, isNewStore: boolean) {
    const { O_CREAT, O_RDWR, O_TRUNC } = constants;
    this.descriptor = openSync(file, O_CREAT | O_RDWR | (isNewStore ? O_TRUNC : 0), 0o600);
    const [, revision, token] = /^(\d+) (\S+) *$/.exec(readFileSync(this.descriptor, 'utf8')) ?? [];
    this.found = token === undefined ? undefined : { revision: Number(revision), token };
  }

  moveTo({ revision, token }: Version): void {
    try {
      if (this.descriptor !== undefined) writeSync(this.descriptor, `${revision} ${token}`.padEnd(LENGTH), 0);
    } catch {
      // The commit is durable, and must not be reported as failed for this.
    }
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}
