import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Makes the server destroy the connection without an answer. */
export const RESET = Symbol('reset');

/** The body of a chat completion. `choice` adds to or replaces the fields of its one choice. */
export function completion(content, choice = {}) {
  return {
    id: 'chatcmpl-1',
    object: 'chat.completion',
    created: 0,
    choices: [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop', ...choice }],
    usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
  };
}

/** A handler's answer that asks for tools, each given as `[name, arguments]`. */
export function toolReply(...calls) {
  const tool_calls = calls.map(([name, args], position) => ({
    id: `call-${name}-${position}`,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  }));
  const message = { role: 'assistant', content: null, tool_calls };
  return { status: 200, body: completion(null, { message, finish_reason: 'tool_calls' }) };
}

function lastUserText({ messages = [] }) {
  const content = messages.findLast(({ role }) => role === 'user')?.content ?? '';
  return typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('');
}

/**
 * An OpenAI-compatible server on loopback. `handler({ prompt, body, headers, path, attempt })` gives the reply's
 * text, `{ status, headers?, body? }` or `RESET`. `attempt` counts the requests with this prompt, from 1.
 */
export async function startModelServer(handler) {
  const calls = [];
  const attempts = new Map();

  async function answer(request) {
    const body = JSON.parse(await text(request));
    const prompt = lastUserText(body);
    attempts.set(prompt, (attempts.get(prompt) ?? 0) + 1);
    const call = { prompt, body, headers: request.headers, path: request.url, attempt: attempts.get(prompt) };
    calls.push(call);
    const reply = await handler(call);
    return typeof reply === 'string' ? { status: 200, body: { ...completion(reply), model: body.model } } : reply;
  }

  const server = createServer(async (request, response) => {
    // 418 is not retried, so a broken handler fails its test at once.
    const reply = await answer(request).catch((error) => ({ status: 418, body: { error: { message: `${error}` } } }));
    if (reply === RESET) return request.socket.resetAndDestroy();
    const { status, headers, body = { error: { message: `The server answered ${status}.` } } } = reply;
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    calls,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
