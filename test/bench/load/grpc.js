// Unary gRPC as ready-made HTTP/2 frames. A full client would take much of the processor from the server.
import protobuf from 'protobufjs';
import { openSocket } from './socket.js';

const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
const [DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE] = [0, 1, 3, 4, 6, 7, 8];
const [END_STREAM, ACK, END_HEADERS] = [1, 1, 4];
const [FRAME_HEAD, MESSAGE_HEAD] = [9, 5];
const FIRST_DYNAMIC_INDEX = 62;
const GIBIBYTE = Buffer.from([0x40, 0, 0, 0]);

function frame(type, flags, stream, payload = Buffer.alloc(0)) {
  const bytes = Buffer.allocUnsafe(FRAME_HEAD + payload.length);
  bytes.writeUInt32BE(payload.length * 256 + type);
  bytes[4] = flags;
  bytes.writeUInt32BE(stream, 5);
  payload.copy(bytes, FRAME_HEAD);
  return bytes;
}

/** HPACK: the first request puts its fields in the server's table, and the rest refer to them. */
function headerBlocks(url, headers) {
  const { host, pathname } = new URL(url);
  const fields = Object.entries({
    ...{ ':method': 'POST', ':scheme': 'http', ':path': pathname, ':authority': host },
    ...{ 'content-type': 'application/grpc', te: 'trailers', ...headers },
  });
  const short = (text) => [text.length, ...Buffer.from(text)];
  return {
    first: Buffer.from(fields.flatMap(([name, value]) => [0x40, ...short(name), ...short(value)])),
    later: Buffer.from(fields.map((_, index) => 0x80 | (FIRST_DYNAMIC_INDEX + fields.length - 1 - index))),
  };
}

/**
 * One connection, which takes many calls at once. They are too few and small to fill the server's window.
 * @returns {Promise<import('./index.js').Connection>}
 */
export async function connectGrpc({ url, headers, encode }) {
  const blocks = headerBlocks(url, headers);
  const calls = new Map();
  const outgoing = [];
  let nextStream = 1;

  const flush = () => socket.write(Buffer.concat(outgoing.splice(0)), (error) => error && fail(error));
  const write = (...frames) => {
    if (outgoing.length === 0) process.nextTick(flush);
    outgoing.push(...frames);
  };
  const fail = (error) => calls.forEach(({ reject }) => reject(error));

  function consume(bytes) {
    const end = bytes.length < FRAME_HEAD ? Infinity : FRAME_HEAD + bytes.readUIntBE(0, 3);
    if (bytes.length < end) return 0;
    const [type, flags, stream] = [bytes[3], bytes[4], bytes.readUInt32BE(5)];
    const call = calls.get(stream);
    if (type === DATA) {
      call.message = bytes.subarray(FRAME_HEAD + MESSAGE_HEAD, end);
    } else if (type === HEADERS && flags & END_STREAM) {
      // A unary call that fails has no message, so its trailers need no decoding.
      if (!call.message) throw new Error(`${url} failed a call.`);
      calls.delete(stream);
      call.resolve(call.message);
    } else if ((type === SETTINGS || type === PING) && !(flags & ACK)) {
      write(frame(type, ACK, 0, type === PING ? bytes.subarray(FRAME_HEAD, end) : undefined));
    } else if (type === GOAWAY || (type === RST_STREAM && call)) {
      throw new Error(`${url} broke off a call.`);
    }
    return end;
  }

  const socket = await openSocket(url, { consume, fail });
  write(PREFACE, frame(SETTINGS, 0, 0), frame(WINDOW_UPDATE, 0, 0, GIBIBYTE));

  return {
    prepare(check) {
      const message = encode(check);
      const head = Buffer.alloc(MESSAGE_HEAD);
      head.writeUInt32BE(message.length, 1);
      return Buffer.concat([head, message]);
    },
    send: (prepared) =>
      new Promise((resolve, reject) => {
        const stream = nextStream;
        nextStream += 2;
        calls.set(stream, { resolve, reject, message: undefined });
        const block = stream === 1 ? blocks.first : blocks.later;
        write(frame(HEADERS, END_HEADERS, stream, block), frame(DATA, END_STREAM, stream, prepared));
      }),
    close: () => socket.destroy(),
  };
}

/** A message from its fields by number. A value is a number, a string or another such object. */
export function encodeMessage(fields) {
  const writer = protobuf.Writer.create();
  for (const [number, value] of Object.entries(fields)) {
    if (typeof value === 'number') writer.uint32(number << 3).uint32(value);
    else
      writer
        .uint32((number << 3) | 2)
        .bytes(typeof value === 'string' ? Buffer.from(value) : encodeMessage(value));
  }
  return writer.finish();
}

/** The value of a boolean or enum field. */
export function numberField(message, number) {
  for (const reader = protobuf.Reader.create(message); reader.pos < reader.len;) {
    const tag = reader.uint32();
    if (tag === number << 3) return reader.uint32();
    reader.skipType(tag & 7);
  }
  return 0;
}
