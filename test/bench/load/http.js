import assert from 'node:assert/strict';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { openSocket } from './socket.js';

/**
 * An HTTP/1.1 client as light as the one for gRPC. It takes one request at a time.
 * @returns {Promise<import('./index.js').Connection>}
 */
export async function connectHttp({ url, headers, headersOf, encode }) {
  let waiting;
  const socket = await openSocket(url, {
    consume(bytes) {
      const headEnd = bytes.indexOf('\r\n\r\n');
      if (headEnd < 0) return 0;
      const head = bytes.toString('latin1', 0, headEnd);
      const length = /content-length: (\d+)/i.exec(head)?.[1];
      if (!length) throw new Error(`${url} gave no Content-Length: ${bytes}`);
      const end = headEnd + 4 + Number(length);
      if (bytes.length < end) return 0;
      if (!head.startsWith('HTTP/1.1 200')) throw new Error(`${url} answered ${bytes}`);
      waiting.resolve(bytes.subarray(headEnd + 4, end));
      return end;
    },
    fail: (error) => waiting?.reject(error),
  });
  const { host, pathname } = new URL(url);

  return {
    prepare(check) {
      const body = encode(check);
      const fields = { host, ...headers, ...headersOf?.(check), 'content-length': Buffer.byteLength(body) };
      const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}`);
      return Buffer.from([`POST ${pathname} HTTP/1.1`, ...lines, '', body].join('\r\n'));
    },
    send: (prepared) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject };
        socket.write(prepared, (error) => error && reject(error));
      }),
    close: () => socket.destroy(),
  };
}

export const jsonHeaders = (key) => ({
  'content-type': 'application/json',
  ...(key && { authorization: `Bearer ${key}` }),
});

// An idle connection is dropped early, since its server may be paused and close it on waking.
const agent = new Agent({ keepAlive: true, timeout: 200 });

/** For loading and writing: gives `call('POST /path', body)`, which costs less than `fetch`. */
export function jsonCaller(origin, key) {
  return async (line, body) => {
    const [method, path] = line.split(' ');
    const response = await new Promise((resolve, reject) => {
      const options = { method, agent, headers: jsonHeaders(key), signal: AbortSignal.timeout(300_000) };
      request(origin + path, options, resolve)
        .on('error', reject)
        .end(typeof body === 'string' ? body : JSON.stringify(body));
    });
    const answer = await text(response);
    assert(response.statusCode < 300, `${line} answered ${response.statusCode}: ${answer}`);
    return answer && JSON.parse(answer);
  };
}
