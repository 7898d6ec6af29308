import { isUtf8 } from 'node:buffer';
import protobuf from 'protobufjs';
import { type JsonObject, LIMITS, messageOf, SaysoError } from '#api';
import { giveWay } from '#engine';

const PIECE_BYTES = 32 * 1024;
/** One event or check, which is decoded in one go. */
const ITEM_BYTES = 1024 * 1024;
const MAX_FIELDS = 2 * LIMITS.eventsPerRequest;

/** The stock reader replaces bad bytes, which would turn different ids into the same one. */
class StrictReader extends protobuf.BufferReader {
  override string(): string {
    const bytes = this.bytes() as Buffer;
    if (!isUtf8(bytes)) throw new Error('a string is not valid UTF-8');
    return bytes.toString();
  }
}

/**
 * A request message, still as bytes. Its handler decodes it, after the guard, so that nothing is parsed for
 * a caller without a key, and a bad message gets Sayso's own error where grpc-js would answer INTERNAL.
 */
export class Incoming<Message = object> {
  private decoded: JsonObject | SaysoError | undefined;

  constructor(
    private readonly type: protobuf.Type,
    private readonly bytes: Buffer,
  ) {}

  get size(): number {
    return this.bytes.length;
  }

  /** Absent fields stay absent, so that the schemas of the HTTP API can judge the message. */
  decode(limit: number = LIMITS.smallBodyBytes): Message {
    if (this.size > limit)
      throw new SaysoError('too_large', `the message is over the limit of ${limit} bytes`);
    try {
      if (this.decoded instanceof SaysoError) throw this.decoded;
      return (this.decoded ?? this.objectOf(this.bytes)) as Message;
    } catch (error) {
      throw this.refusalOf(error);
    }
  }

  /** Of a large message, does the work of `decode` a few fields at a time, so that checks are answered meanwhile. */
  async decodeAhead(party: string): Promise<void> {
    if (this.size <= PIECE_BYTES) return;
    const message: JsonObject = {};
    try {
      for (const piece of this.pieces()) {
        await giveWay(party);
        for (const [name, value] of Object.entries(this.objectOf(piece))) {
          const earlier = message[name];
          if (Array.isArray(earlier)) earlier.push(...(value as unknown[]));
          else message[name] = value;
        }
      }
      this.decoded = message;
    } catch (error) {
      this.decoded = this.refusalOf(error);
    }
  }

  /** A message is its fields, one after another, so any run of them is a message too. */
  private *pieces(): Generator<Buffer> {
    const reader = protobuf.Reader.create(this.bytes);
    for (let start = 0, fields = 1; reader.pos < reader.len; fields++) {
      const [from, tag] = [reader.pos, reader.uint32()];
      reader.skipType(tag & 7);
      const field = this.type.fieldsById[tag >>> 3];
      if (fields > MAX_FIELDS) throw new SaysoError('too_large', `the message has over ${MAX_FIELDS} items`);
      if (field && field.type !== 'string' && reader.pos - from > ITEM_BYTES)
        throw new SaysoError('too_large', `${field.name}: one is over the limit of ${ITEM_BYTES} bytes`);
      if (reader.pos - start >= PIECE_BYTES || reader.pos === reader.len)
        yield this.bytes.subarray(start, (start = reader.pos));
    }
  }

  private objectOf(bytes: Buffer): JsonObject {
    return this.type.toObject(this.type.decode(new StrictReader(bytes)));
  }

  private refusalOf(error: unknown): SaysoError {
    if (error instanceof SaysoError) return error;
    return new SaysoError('invalid_request', `the message is not a ${this.type.name}: ${messageOf(error)}`);
  }
}
