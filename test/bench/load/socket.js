import { once } from 'node:events';
import { connect } from 'node:net';

const SILENCE_LIMIT_MS = 30_000;

/**
 * A bare connection. `consume` is given the unread bytes and says how many it took, or 0 to wait for more.
 * If it throws, or the connection ends, `fail` hears why.
 */
export async function openSocket(url, { consume, fail }) {
  const { hostname, port } = new URL(url);
  const socket = connect({ host: hostname, port, noDelay: true, timeout: SILENCE_LIMIT_MS });
  let unread = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    unread = unread.length > 0 ? Buffer.concat([unread, chunk]) : chunk;
    try {
      for (let taken; unread.length > 0 && (taken = consume(unread));) unread = unread.subarray(taken);
    } catch (error) {
      socket.destroy(error);
    }
  });
  socket.on('timeout', () => socket.destroy(new Error(`${url} fell silent.`)));
  socket.on('error', fail).on('close', () => fail(new Error(`The connection to ${url} closed.`)));
  await once(socket, 'connect');
  return socket;
}
