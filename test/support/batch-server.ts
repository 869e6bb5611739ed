import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { completion, RESET } from './model-server';

const json = (text) => JSON.parse(text.toString());
const toLines = (items) => items.map((item) => `${JSON.stringify(item)}\n`).join('');
const refusal = (status, message, code) => ({
  status,
  body: { error: { message, code, type: 'invalid_request_error' } },
});

function lastUserText({ messages, input }) {
  const content = (messages ?? input).findLast(({ role }) => role === 'user')?.content ?? '';
  return typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('');
}

/**
 * What both stand-ins share. Each has:
 *
 * - `batches`: every batch that was created, as `{ id, requests: [{ id, prompt, body }], status }`.
 * - `billed`: the prompt of every request that was answered, in a batch or not. `live` has those that were not.
 * - `hold`: while true, no batch ends by itself. Otherwise one ends when it is first asked about.
 * - `end(batch, { status, finished })`: ends it, with only its first `finished` requests done.
 * - `before(step)` and `after(step)`: hooks around each request, where `step` is `upload`, `create`, `list`, `status`,
 *   `results`, `cancel`, `delete` or `live`. Either may wait, or give `RESET` or `{ status, body }` as the answer.
 */
async function startStandIn(handler, options, routesOf) {
  const attempts = new Map();
  const self = { batches: [], billed: [], live: [], steps: [], hold: false, ...options };
  function answer(body) {
    const prompt = lastUserText(body);
    attempts.set(prompt, (attempts.get(prompt) ?? 0) + 1);
    const reply = handler({ prompt, body, attempt: attempts.get(prompt) });
    if (typeof reply === 'string' || reply.status === 200) self.billed.push(prompt);
    return reply;
  }
  const routes = routesOf(self, answer);

  async function respond(request) {
    const { pathname, searchParams: query } = new URL(request.url, self.url);
    const content = await buffer(request);
    for (const [step, pattern, route] of routes) {
      const match = `${request.method} ${pathname}`.match(pattern);
      if (!match) continue;
      self.steps.push(step);
      const early = await self.before?.(step);
      if (early) return early;
      const reply = await route({ id: match[1], content, query, headers: request.headers });
      return (await self.after?.(step)) || reply;
    }
    return refusal(404, `There is no ${pathname}.`);
  }
  const server = createServer(async (request, response) => {
    const reply = await respond(request).catch((error) => refusal(418, `${error.stack}`));
    if (reply === RESET) return request.socket.resetAndDestroy();
    const { status = 200, body = { error: { message: `The server answered ${status}.` } } } = reply;
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(self, {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    /** The prompts of all batches, in order. */
    submitted: () => self.batches.flatMap(({ requests }) => requests.map(({ prompt }) => prompt)),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  });
}

/** Newest first, and two at a time, so that whoever looks for a batch has to page. */
function pageOf(batches, after, present) {
  const all = batches.toReversed();
  const start = all.findIndex(({ id }) => id === after) + 1;
  const data = all.slice(start, start + 2).map(present);
  return { body: { object: 'list', data, has_more: start + 2 < all.length, last_id: data.at(-1)?.id } };
}

/**
 * OpenAI's Files, Batches and Chat Completions APIs on loopback. `handler({ prompt, body, attempt })` gives a reply's
 * text or `{ status, body? }`, at once. Beside what {@link startStandIn} lists, it has `files`, `queueLimit` (the most
 * requests that may be queued) and `reject(batch)`, which may give the `{ code, message, line }` that fails a batch.
 */
export function startOpenAiBatches(handler, options = {}) {
  return startStandIn(handler, { files: new Map(), queueLimit: Infinity, ...options }, (self, answer) => {
    const { batches, files } = self;
    let fileCount = 0;
    const addFile = (text) => (files.set(`file-${++fileCount}`, text), `file-${fileCount}`);
    const isOpen = ({ status }) => ['validating', 'in_progress', 'cancelling'].includes(status);
    function responseTo(body) {
      const reply = answer(body);
      if (typeof reply === 'string') return { status_code: 200, body: { ...completion(reply), model: body.model } };
      return { status_code: reply.status, body: reply.body ?? { error: { message: `It answered ${reply.status}.` } } };
    }

    self.end = (batch, { status = 'completed', finished = batch.requests.length } = {}) => {
      const lines = batch.requests.map(({ id, body }, at) => ({
        id: `batch_req_${at}`,
        custom_id: id,
        response: at < finished ? responseTo(body) : null,
        error: at < finished ? null : { code: `batch_${status}`, message: 'This request was not executed.' },
      }));
      const good = lines.filter(({ response }) => response?.status_code === 200).reverse();
      const bad = lines.filter(({ response }) => response?.status_code !== 200);
      const [output_file_id, error_file_id] = [good, bad].map((some) => (some.length ? addFile(toLines(some)) : null));
      Object.assign(batch, { status, output_file_id, error_file_id, completed: good.length, failed: bad.length });
    };
    function validate(batch) {
      const { requests } = batch;
      const queued = batches.filter(({ status }) => status === 'in_progress').flatMap((other) => other.requests);
      const error = [
        requests.length > 50_000 && { code: 'too_many_tasks', message: 'A batch takes 50,000 requests.' },
        new Set(requests.map(({ id }) => id)).size < requests.length && { code: 'duplicate_custom_id' },
        new Set(requests.map(({ body }) => body.model)).size > 1 && { code: 'mismatched_model' },
        queued.length + requests.length > self.queueLimit && {
          code: 'token_limit_exceeded',
          message: 'Enqueued token limit reached.',
        },
        self.reject?.(batch),
      ].find(Boolean);
      Object.assign(batch, error ? { status: 'failed', errors: { data: [error] } } : { status: 'in_progress' });
    }
    const present = ({ requests, completed = 0, failed = 0, ...batch }) => ({
      ...batch,
      object: 'batch',
      request_counts: { total: batch.status === 'validating' ? 0 : requests.length, completed, failed },
    });
    const withBatch = (use) => (request) => {
      const batch = batches.find(({ id }) => id === request.id);
      return batch ? (use(batch) ?? { body: present(batch) }) : refusal(404, 'No such batch.');
    };

    async function upload({ content, headers }) {
      const form = await new Response(content, { headers: { 'content-type': headers['content-type'] } }).formData();
      const file = form.get('file');
      if (form.get('purpose') !== 'batch' || !file.name.endsWith('.jsonl')) return refusal(400, 'It is no batch file.');
      if (file.size > 200e6) return refusal(413, 'The file is too large.');
      return { body: { id: addFile(await file.text()), object: 'file', bytes: file.size } };
    }
    function create({ content }) {
      const { input_file_id, endpoint, completion_window, metadata } = json(content);
      if (!files.has(input_file_id)) return refusal(400, `File ${input_file_id} does not exist.`);
      const lines = files.get(input_file_id).trim().split('\n').map(json);
      if (completion_window !== '24h' || lines.some(({ method, url }) => method !== 'POST' || url !== endpoint))
        return refusal(400, 'The window or an endpoint is wrong.');
      const requests = lines.map(({ custom_id, body }) => ({ id: custom_id, prompt: lastUserText(body), body }));
      const created_at = Math.floor(Date.now() / 1000);
      batches.push({
        id: `batch_${batches.length + 1}`,
        status: 'validating',
        created_at,
        input_file_id,
        metadata,
        requests,
      });
      return { body: present(batches.at(-1)) };
    }
    function advance(batch) {
      if (batch.status === 'validating') validate(batch);
      else if (batch.status === 'cancelling') self.end(batch, { status: 'cancelled', finished: batch.done ?? 0 });
      if (batch.status === 'in_progress' && !self.hold) self.end(batch);
    }
    function live({ content }) {
      self.live.push(lastUserText(json(content)));
      const { status_code, body } = responseTo(json(content));
      return { status: status_code, body };
    }
    const noFile = refusal(404, 'No such file.');
    return [
      ['upload', /^POST \/v1\/files$/, upload],
      ['create', /^POST \/v1\/batches$/, create],
      ['list', /^GET \/v1\/batches$/, ({ query }) => pageOf(batches, query.get('after'), present)],
      ['status', /^GET \/v1\/batches\/(\w+)$/, withBatch(advance)],
      [
        'cancel',
        /^POST \/v1\/batches\/(\w+)\/cancel$/,
        withBatch((batch) => (isOpen(batch) ? void (batch.status = 'cancelling') : refusal(409, 'It has ended.'))),
      ],
      ['results', /^GET \/v1\/files\/(.+)\/content$/, ({ id }) => (files.has(id) ? { body: files.get(id) } : noFile)],
      [
        'delete',
        /^DELETE \/v1\/files\/(.+)$/,
        ({ id }) => (files.delete(id) ? { body: { id, deleted: true } } : noFile),
      ],
      ['live', /^POST \/v1\/chat\/completions$/, live],
    ];
  });
}

/**
 * Anthropic's Message Batches API on loopback. `handler({ prompt, body, attempt })` gives a reply's text,
 * `{ status: 200, content }` or `{ type }` for an error. `add(requests)` creates another user's batch.
 */
export function startAnthropicBatches(handler, options = {}) {
  return startStandIn(handler, options, (self, answer) => {
    const { batches } = self;
    function resultOf(body) {
      const reply = answer(body);
      if (reply.type) return { type: 'errored', error: { type: 'error', error: { type: reply.type, message: 'No.' } } };
      const content = reply.content ?? [{ type: 'text', text: reply }];
      const stop_reason = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
      const usage = { input_tokens: 10, output_tokens: 5, service_tier: 'batch' };
      const message = {
        id: 'msg_1',
        type: 'message',
        role: 'assistant',
        model: body.model,
        content,
        stop_reason,
        usage,
      };
      return { type: 'succeeded', message };
    }
    self.end = (batch, { status = 'expired', finished = batch.requests.length } = {}) => {
      batch.status = 'ended';
      batch.lines = batch.requests
        .map(({ id, body }, at) => ({ custom_id: id, result: at < finished ? resultOf(body) : { type: status } }))
        .reverse();
    };
    self.add = (given) => {
      const requests = given.map(({ custom_id, params }) => ({
        id: custom_id,
        prompt: lastUserText(params),
        body: params,
      }));
      batches.push({ id: `msgbatch_${batches.length + 1}`, status: 'in_progress', createdAt: Date.now(), requests });
      return batches.at(-1);
    };
    function present({ id, status, requests, lines = [], createdAt }) {
      const count = (type) => [type, lines.filter(({ result }) => result.type === type).length];
      const counts = Object.fromEntries(['succeeded', 'errored', 'canceled', 'expired'].map(count));
      return {
        id,
        type: 'message_batch',
        processing_status: status,
        request_counts: { processing: requests.length - lines.length, ...counts },
        created_at: new Date(createdAt).toISOString(),
        expires_at: new Date(createdAt + 86_400_000).toISOString(),
        results_url: status === 'ended' ? `${self.url}/messages/batches/${id}/results` : null,
      };
    }
    function advanced(batch) {
      if (batch.status === 'canceling') self.end(batch, { status: 'canceled', finished: batch.done ?? 0 });
      else if (batch.status === 'in_progress' && !self.hold) self.end(batch);
      return present(batch);
    }
    const find = (wanted) => batches.find(({ id }) => id === wanted);
    const at = (method, rest) => new RegExp(`^${method} /v1/messages/batches${rest}$`);
    return [
      ['create', at('POST', ''), ({ content }) => ({ body: present(self.add(json(content).requests)) })],
      ['list', at('GET', ''), ({ query }) => pageOf(batches, query.get('after_id'), advanced)],
      ['status', at('GET', '/(\\w+)'), ({ id }) => ({ body: advanced(find(id)) })],
      ['results', at('GET', '/(\\w+)/results'), ({ id }) => ({ body: toLines(find(id).lines) })],
      [
        'cancel',
        at('POST', '/(\\w+)/cancel'),
        ({ id }) => ({ body: present(Object.assign(find(id), { status: 'canceling' })) }),
      ],
    ];
  });
}
