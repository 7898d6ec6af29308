import type Sqlite from 'better-sqlite3';

export const BUCKETS = 256;
const BLOCK_BYTES = 32 * 1024;
const LINE_FEED = 10;

interface Block {
  bytes: Buffer;
  length: number;
}

/** Lines of text, sorted into buckets on disk, so that one bucket at a time fits in memory. */
export class Buckets {
  private readonly open: Block[] = Array.from({ length: BUCKETS }, () => ({
    bytes: Buffer.alloc(0),
    length: 0,
  }));
  private readonly put: Sqlite.Statement<[number, Buffer]>;
  private readonly get: Sqlite.Statement<[number], Buffer>;

  constructor(database: Sqlite.Database, name: string) {
    database.exec(
      `create table ${name} (bucket integer, lines blob); create index ${name}_by_bucket on ${name} (bucket)`,
    );
    this.put = database.prepare(`insert into ${name} values (?, ?)`);
    this.get = database
      .prepare<[number], Buffer>(`select lines from ${name} where bucket = ? order by rowid`)
      .pluck();
  }

  /** Lines with the same key go to the same bucket. */
  add(key: string, line: string): void {
    let hash = 0;
    for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
    const bucket = (hash >>> 16) % BUCKETS;
    const block = this.open[bucket] as Block;
    const room = 3 * line.length + 1;
    if (block.length + room > block.bytes.length) {
      if (block.length > 0) this.put.run(bucket, block.bytes.subarray(0, block.length));
      if (room > block.bytes.length) block.bytes = Buffer.allocUnsafe(Math.max(room, BLOCK_BYTES));
      block.length = 0;
    }
    block.length += block.bytes.write(line, block.length);
    block.bytes[block.length++] = LINE_FEED;
  }

  /** In the order in which they were added. */
  linesIn(bucket: number): string[] {
    const { bytes, length } = this.open[bucket] as Block;
    return Buffer.concat([...this.get.all(bucket), bytes.subarray(0, length)])
      .toString()
      .split('\n')
      .slice(0, -1);
  }
}
