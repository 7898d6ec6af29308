import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { connect as secure } from 'node:tls';

/** How many connections a node's main process keeps before its workers get any. */
const KEPT_BY_MAIN = 128;

export async function connectTo({ url }) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

/** Fills the main process with idle connections, so that the next ones go to a worker. Gives a way to close them. */
export async function crowdMain(node) {
  const sockets = [];
  while (sockets.length < KEPT_BY_MAIN) sockets.push((await connectTo(node)).unref());
  // The last few may have gone to a worker, which gets no other until it has said so. A scrape hears from it after that.
  const last = sockets.at(-1).ref();
  const stream = node.url.startsWith('https:') ? secure({ socket: last, rejectUnauthorized: false }) : last;
  stream.on('error', () => {}).write('GET /metrics HTTP/1.1\r\nhost: sayso\r\n\r\n');
  await once(stream, 'data');
  last.unref();
  return () => sockets.forEach((socket) => socket.destroy());
}

export const workersOf = ({ pid }) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
