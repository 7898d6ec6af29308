// The least that a Node.js server can do for a check: read the body, and send a fixed answer.
import { createServer } from 'node:http';

const ANSWER = JSON.stringify({ allowed: true, reason: 'granted', revision: '1' });

const server = createServer((request, response) => {
  request.resume().on('end', () => {
    response
      .writeHead(200, { 'content-type': 'application/json', 'content-length': ANSWER.length })
      .end(ANSWER);
  });
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
