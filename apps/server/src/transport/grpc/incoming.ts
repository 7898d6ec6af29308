import { isUtf8 } from 'node:buffer';
import protobuf from 'protobufjs';
import { LIMITS, messageOf, SaysoError } from '#api';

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
  constructor(
    private readonly type: protobuf.Type,
    private readonly bytes: Buffer,
  ) {}

  /** Absent fields stay absent, so that the schemas of the HTTP API can judge the message. */
  decode(limit: number = LIMITS.smallBodyBytes): Message {
    if (this.bytes.length > limit) {
      throw new SaysoError('too_large', `the message is over the limit of ${limit} bytes`);
    }
    try {
      return this.type.toObject(this.type.decode(new StrictReader(this.bytes))) as Message;
    } catch (error) {
      throw new SaysoError('invalid_request', `the message is not a ${this.type.name}: ${messageOf(error)}`);
    }
  }
}
