// The least that a Node.js server can do for a check: parse nothing, and write a fixed reply for each read.
import { createServer } from 'node:net';

const ANSWER = JSON.stringify({ allowed: true, reason: 'granted', revision: '1' });
const REPLY = Buffer.from(
  `HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: ${ANSWER.length}\r\n\r\n${ANSWER}`,
);

const server = createServer({ noDelay: true }, (socket) => {
  socket.on('data', () => socket.write(REPLY)).on('error', () => socket.destroy());
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
