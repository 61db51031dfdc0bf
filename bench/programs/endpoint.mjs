// Answers each call after as many milliseconds as its path says, and any message with how many there have been since the last.
import { createServer } from 'node:http';

let calls = 0;
const server = createServer((request, response) => {
  const delay = Number(request.url.slice(1));
  calls++;
  request.resume().on('end', () => (delay > 0 ? setTimeout(() => response.end('ok'), delay) : response.end('ok')));
}).listen(0, '127.0.0.1', () => process.send(server.address().port));

process.on('message', () => {
  process.send(calls);
  calls = 0;
});
process.on('disconnect', () => process.exit());
