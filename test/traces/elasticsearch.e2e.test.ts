import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Agent, request } from 'undici';
import { elasticsearch } from '../../src/traces/elasticsearch';
import { readTrace } from '../../src/traces/read-trace';
import { tracesBySession } from '../../src/traces/sessions';
import { describeIf } from '../support/shared';
import { collect, genAi, says, spanId, T0, traceId } from './fixtures';

const context = { signal: new AbortController().signal };
const list = async (source, from = 0, to = 1000) =>
  (await collect(source.list({ from: new Date(T0 + from), to: new Date(T0 + to) }, context))).sort();

const document = (trace, n, at, more = {}) => ({
  '@timestamp': new Date(T0 + at).toISOString(),
  trace_id: traceId(trace),
  span_id: spanId(n),
  ...more,
});

const url = process.env.EVALS_TEST_OPENSEARCH_URL;

describeIf(url, 'EVALS_TEST_OPENSEARCH_URL is not set; .ci/opensearch starts a server')('with OpenSearch', () => {
  const run = randomUUID();
  const [index, eventsIndex] = [`traces-${run}`, `logs-${run}`];
  const source = (options) => elasticsearch({ url, index, ...options });
  const LONG = 'Why? '.repeat(1000);

  async function send(method, path, body) {
    const response = await request(url + path, { method, body, headers: { 'content-type': 'application/json' } });
    const reply = await response.body.json();
    if (response.statusCode !== 200 || reply.errors) throw new Error(JSON.stringify(reply).slice(0, 1000));
  }

  async function fill(name, documents) {
    const mappings = {
      dynamic_templates: [{ text: { match_mapping_type: 'string', mapping: { type: 'keyword', ignore_above: 1024 } } }],
      properties: { '@timestamp': { type: 'date_nanos' }, attributes: { properties: { gen_ai: { enabled: false } } } },
    };
    await send('PUT', `/${name}`, JSON.stringify({ settings: { number_of_shards: 2 }, mappings }));
    const lines = documents.map((each) => `{"create":{}}\n${JSON.stringify(each)}\n`);
    await send('POST', `/${name}/_bulk?refresh=true&filter_path=errors,items.*.error`, lines.join(''));
  }

  beforeAll(async () => {
    const resource = { attributes: { 'service.name': 'harbour "east"' } };
    const nested = {
      gen_ai: { operation: { name: 'execute_tool' }, tool: { name: 'tides', call: { arguments: { port: 'Bergen' } } } },
    };
    await fill(index, [
      document(1, 1, 0, { name: 'chat', duration: 250e6, resource, attributes: genAi('chat', LONG, 'Because.') }),
      document(1, 2, 0, { '@timestamp': `${T0 + 10}.500000`, parent_span_id: spanId(1), attributes: nested }),
      document(2, 1, 0, { '@timestamp': '2026-01-01T00:00:00.999999Z', attributes: genAi('chat') }),
      document(3, 1, 900, { resource }),
      document(3, 2, 1000),
      document(4, 1, -1),
      { '@timestamp': new Date(T0).toISOString(), message: 'not a span' },
      ...Array.from({ length: 10_050 }, (_, n) => document(100 + n, 1, 5000)),
      ...Array.from({ length: 600 }, (_, n) => document(100 + 4990, 2 + n, 5000)),
    ]);
    const event = (event_name, structured, at) => document(2, 1, at, { event_name, body: { structured } });
    await fill(eventsIndex, [
      event('gen_ai.user.message', { content: 'Second?' }, 2),
      event('gen_ai.user.message', { content: 'First?' }, 1),
      event('exception', { content: 'Not for us' }, 3),
      document(2, 1, 4, {
        attributes: {
          'event.name': 'gen_ai.client.inference.operation.details',
          'gen_ai.output.messages': [says('assistant', 'Yes.')],
        },
      }),
    ]);
  });
  afterAll(() => send('DELETE', `/${index},${eventsIndex}?ignore_unavailable=true`));

  test('a trace is in the window in which its last span starts', async () => {
    expect(await list(source(), 0, 1000)).toEqual([1, 2].map(traceId));
    expect(await list(source(), 1000, 2000)).toEqual([traceId(3)]);
    expect(await list(source(), 2000, 3000)).toEqual([]);
  });

  test('the query picks traces by any of their spans, in whichever window that span is', async () => {
    const filtered = source({ query: { term: { 'resource.attributes.service.name': 'harbour "east"' } } });
    expect(await list(filtered, 0, 1000)).toEqual([traceId(1)]);
    expect(await list(filtered, 1000, 2000)).toEqual([traceId(3)]);
    expect(await filtered.read(traceId(3), context)).toHaveLength(2);
  });

  test('more than 10,000 traces are listed, once each, and a trace of several pages is read whole', async () => {
    expect(await list(source(), 5000, 5001)).toEqual(Array.from({ length: 10_050 }, (_, n) => traceId(100 + n)));
    expect(await source().read(traceId(100 + 4990), context)).toHaveLength(601);
  });

  test('long values, nested attributes and both forms of time are read from _source', async () => {
    const spans = await source().read(traceId(1), context);
    expect(spans[1]).toMatchObject({ startMs: T0 + 10.5, parentSpanId: spanId(1) });
    expect(readTrace(spans)).toMatchObject({
      input: LONG,
      output: 'Because.',
      toolCalls: [{ name: 'tides', arguments: { port: 'Bergen' } }],
      latencyMs: 250,
      service: 'harbour "east"',
    });
  });

  test('GenAI events are joined from the logs, unless that is turned off', async () => {
    const spans = await source().read(traceId(2), context);
    expect(spans[0].startMs).toBeCloseTo(T0 + 999.999, 3);
    expect(spans[0].events).toHaveLength(3);
    expect(readTrace(spans)).toMatchObject({ input: 'Second?', output: 'Yes.' });
    expect(readTrace(await source({ eventsIndex: false }).read(traceId(2), context)).input).toBeNull();
  });

  test('sessions are found in any convention, also beside a field that is mapped as a number', async () => {
    const chats = `traces-chats-${run}`;
    const resource = { attributes: { 'service.name': 'chat' } };
    await fill(chats, [
      document(1, 1, 0, { attributes: { 'session.id': 's 1' }, resource }),
      document(1, 2, 7, { attributes: { 'langfuse.session.id': 'inner' } }),
      document(2, 1, 9, { resource: { attributes: { session: { id: 's 1' } } } }),
      document(3, 1, 0, { attributes: { 'langsmith.metadata.thread_id': 42 } }),
      document(4, 1, 0, { attributes: { 'mlflow.spanType': '"LLM"', 'mlflow.trace.session': '"flow"' } }),
      document(5, 1, 0),
      ...Array.from({ length: 5001 }, (_, n) => document(5, 2 + n, n)),
    ]);
    const sessions = async (options) => {
      const ids = ['s 1', 'inner', '42', 'flow', '*', ...Array.from({ length: 30 }, (_, n) => `none ${n}`)];
      const found = await tracesBySession(source({ index: chats, ...options }), ids, context.signal);
      return [...found].flatMap(([id, traces]) =>
        traces.map((each) => [id, Number(each.traceId), each.lastStartMs - T0]),
      );
    };
    expect(await sessions()).toEqual([
      ['s 1', 1, 7],
      ['s 1', 2, 9],
      ['42', 3, 0],
      ['flow', 4, 0],
    ]);
    expect(await sessions({ query: { term: { 'resource.attributes.service.name': 'chat' } } })).toEqual([
      ['s 1', 1, 7],
    ]);
    expect(await source({ index: chats }).findSessions([traceId(5), traceId(6)], context)).toEqual([
      { traceId: traceId(5), sessionId: null, lastStartMs: T0 + 5000 },
    ]);
    await send('DELETE', `/${chats}`);
  });

  test('an id is a value and never a query', async () => {
    for (const id of [traceId(99), '*', `" OR trace_id:*`]) expect(await source().read(id, context)).toEqual([]);
  });

  test('a quiet window is empty, also when one pattern of several or the events have no index', async () => {
    const options = { index: `${index}*,none-${run}-*`, eventsIndex: `none-${run}-*` };
    expect(await list(source(options), 86_400_000, 2 * 86_400_000)).toEqual([]);
    expect(await source(options).read(traceId(1), context)).toHaveLength(2);
  });

  test('a name or a pattern that matches no index fails, and so does a bad query', async () => {
    for (const mistyped of [`none-${run}`, `none-${run}-*`, `none-${run}-*,other-${run}-*`]) {
      await expect(list(source({ index: mistyped }))).rejects.toMatchObject({
        message: expect.stringContaining(mistyped),
        status: 404,
        code: 'index_not_found_exception',
        host: new URL(url).host,
      });
    }
    await expect(list(source({ query: { nonsense: {} } }))).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining('nonsense'),
    });
  });
});

describe('with a cluster in trouble', () => {
  let answer, received, host;
  const server = createServer(async (incoming, response) => {
    received = { path: incoming.url, authorization: incoming.headers.authorization, body: await readJson(incoming) };
    answer(response);
  });
  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    host = `127.0.0.1:${server.address().port}`;
  });
  afterAll(() => server.close().closeAllConnections());

  const reply = (status, body, headers) => (response) => response.writeHead(status, headers).end(JSON.stringify(body));
  const hits = { hits: [{ sort: [traceId(1)] }] };

  test.each([
    ['a timed-out reply', reply(200, { timed_out: true, hits }), { status: 504 }],
    ['a failed shard', reply(200, { _shards: { failed: 1 }, hits }), { status: 503 }],
    ['a skipped cluster', reply(200, { _clusters: { skipped: 1 }, hits }), { status: 503 }],
    ['a search of no index', reply(200, { _shards: { total: 0 }, hits: { hits: [] } }), { status: 404 }],
    ["a proxy's page", reply(200, '<html>'), { status: 502 }],
    ['unsorted hits', reply(200, { hits: { hits: [{}] } }), { status: 502 }],
    ['a rate limit', reply(429, {}, { 'retry-after': '7' }), { status: 429, headers: { 'retry-after': '7' } }],
    ['a lost connection', (response) => response.destroy(), { code: 'UND_ERR_SOCKET' }],
  ])('%s is a failure that names the host', async (_what, respond, details) => {
    answer = respond;
    const failure = { name: 'UpstreamError', host, ...details };
    await expect(list(elasticsearch({ url: `http://${host}` }))).rejects.toMatchObject(failure);
  });

  test('the key is sent, and kept out of the error', async () => {
    answer = reply(401, { error: { type: 'security_exception', reason: 'unknown key c2VjcmV0LWtleQ==' } });
    const source = elasticsearch({ url: `http://${host}/es/`, index: 'a/b?', apiKey: 'c2VjcmV0LWtleQ==' });
    await expect(list(source)).rejects.toThrow(/status 401: unknown key \[redacted\]$/);
    expect(received).toMatchObject({ path: '/es/a%2Fb%3F/_search', authorization: 'ApiKey c2VjcmV0LWtleQ==' });
  });

  test("the URL's user and password are sent as Basic credentials", async () => {
    answer = reply(200, { hits: { hits: [] } });
    await list(elasticsearch({ url: `http://reader:p%40ssword@${host}` }));
    expect(received.authorization).toBe(`Basic ${Buffer.from('reader:p@ssword').toString('base64')}`);
  });

  test('a dispatcher carries the requests', async () => {
    answer = reply(200, { hits: { hits: [] } });
    const dispatcher = new Agent().compose((dispatch) => (options, handler) => {
      return dispatch({ ...options, path: `/through${options.path}` }, handler);
    });
    await list(elasticsearch({ url: `http://${host}`, dispatcher }));
    expect(received.path).toBe('/through/traces-*/_search');
    await dispatcher.close();
  });

  test("a search ends with the signal's reason", async () => {
    const controller = new AbortController();
    answer = () => controller.abort(new Error('cancelled'));
    await expect(elasticsearch({ url: `http://${host}` }).read(traceId(1), controller)).rejects.toThrow(/^cancelled$/);
  });
});

test.each([
  [{ url: 'localhost:9200' }, 'url: must be an http:// or https:// URL'],
  [{ url: 'https://es.example', query: 'service.name:harbour' }, 'query: must be a Query DSL object'],
])('%j is refused on construction', (options, message) => {
  expect(() => elasticsearch(options)).toThrow(message);
});
