import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Transform } from 'node:stream';
import { LOOPBACK } from './ports.js';

/**
 * @typedef {object} TcpProxy
 * @property {number} port
 * @property {() => void} freeze Holds back data and closes, both ways, on old and new connections alike.
 * @property {() => void} thaw Delivers what was held back.
 * @property {() => void} cut Drops the open connections; new ones are still accepted.
 * @property {(port: number) => void} redirect Sends new connections elsewhere, and keeps the open ones.
 * @property {() => Promise<void>} close
 */

/**
 * Forwards a loopback port to another, as a link that a test can break.
 * @param {number} targetPort
 * @returns {Promise<TcpProxy>}
 */
export async function startTcpProxy(targetPort) {
  const sockets = new Set();
  const heldBack = [];
  let frozen = false;

  const whenThawed = (action) => (frozen ? heldBack.push(action) : action());

  function forward(from, to) {
    const gate = new Transform({
      transform: (chunk, _encoding, done) => whenThawed(() => done(null, chunk)),
      flush: (done) => whenThawed(done),
    });
    sockets.add(from);
    from.on('close', () => sockets.delete(from));
    from.on('error', () => whenThawed(() => to.destroy()));
    from.pipe(gate).pipe(to);
  }

  function cut() {
    for (const socket of sockets) socket.destroy();
  }

  // Half-open sockets, or the proxy itself would answer a close while the link is frozen.
  const socketOptions = { allowHalfOpen: true, noDelay: true };
  const server = createServer(socketOptions, (client) => {
    const target = connect({ ...socketOptions, host: LOOPBACK, port: targetPort });
    forward(client, target);
    forward(target, client);
  });
  await once(server.listen(0, LOOPBACK), 'listening');

  return {
    port: server.address().port,
    freeze() {
      frozen = true;
    },
    thaw() {
      frozen = false;
      for (const action of heldBack.splice(0)) action();
    },
    cut,
    redirect: (port) => void (targetPort = port),
    close() {
      cut();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}
