// Plays the receiver of a webhook: it prints each alert that is posted to it, until Ctrl-C.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const port = Number(process.argv[2] ?? 4400);

createServer(async (request, response) => {
  console.log(await text(request));
  response.end();
}).listen(port, '127.0.0.1', () => console.log(`Waiting for alerts at http://127.0.0.1:${port}`));
