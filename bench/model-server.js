// An OpenAI-compatible server on loopback that answers "q7" with "a7". The model's name is its delay in milliseconds.
const { createServer } = require('node:http');

let answered = 0;
const server = createServer((request, response) => {
  if (request.method === 'GET') return response.end(String(answered));
  let body = '';
  request.on('data', (chunk) => (body += chunk));
  request.on('end', () => {
    const { model, messages } = JSON.parse(body);
    const message = { role: 'assistant', content: messages.at(-1).content.replace('q', 'a') };
    const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
    const answer = () => {
      answered++;
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ model, choices: [{ index: 0, message, finish_reason: 'stop' }], usage }));
    };
    if (Number(model) > 0) setTimeout(answer, Number(model));
    else answer();
  });
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/v1`));
