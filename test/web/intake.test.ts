import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { Writer } from 'protobufjs';
import { request } from 'undici';
import { readTrace } from '../../src/traces/read-trace';
import { intake } from '../../src/web/intake';
import { startRetention } from '../../src/web/span-retention';
import { listen } from '../../src/web/server';
import { waitFor } from '../support/wait';
import { genAi, otlpLogs, otlpRequest, scratch, span, spanId, T0, tokens, traceId } from '../traces/fixtures';

const MIB = 1024 * 1024;
const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const GZIP = { 'content-encoding': 'gzip' };
const headers = { authorization: 'Bearer intake-token' };
const json = JSON.stringify;

const { openSpans } = scratch();
let db, spans, server, storeErrors;
beforeEach(async () => {
  ({ db, spans } = await openSpans());
  storeErrors = [];
  server = await listen(intake(spans, { onError: (error) => storeErrors.push(error) }), {
    port: 0,
    intake: true,
    intakeToken: 'intake-token',
    token: 'dashboard-token',
  });
});
afterEach(() => server.close());

async function post(body, more = {}, path = '/v1/traces') {
  const response = await request(server.url + path, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json; charset=utf-8', ...more },
    body,
  });
  const [type, text] = [response.headers['content-type'], await response.body.text()];
  return { status: response.statusCode, type, body: type.includes('json') ? JSON.parse(text) : text };
}

test.each([
  ['JSON', 'none', 'http'],
  ['JSON', 'gzip', 'http'],
  ['protobuf', 'none', 'proto'],
  ['protobuf', 'gzip', 'proto'],
])(
  "OpenTelemetry's %s exporters deliver spans and GenAI logs, with compression %s",
  async (_name, compression, format) => {
    const attributes = {
      root: { zero: 0, negative: -5, ratio: 0.25, no: false, empty: '', list: ['a', 'b'] },
      call: genAi('chat', 'Når?', 'Nå 🌊', tokens(12, 3)),
    };
    const settings = json({ url: server.url, headers, format, compression, startMs: T0, attributes });
    const { stdout } = await promisify(execFile)(process.execPath, [join(__dirname, 'instrumented-app.cjs'), settings]);
    const { root, logged } = JSON.parse(stdout);

    const stored = await spans.read(root.traceId);
    expect(stored).toMatchObject([
      { spanId: root.spanId, name: 'POST /chat', startMs: T0, attributes: attributes.root },
      { parentSpanId: root.spanId, events: [{ name: 'first token', timeMs: T0 + 9, attributes: { index: 1 } }] },
    ]);
    expect(readTrace(stored)).toMatchObject({
      input: 'Når?',
      output: 'Nå 🌊',
      usage: { inputTokens: 12, outputTokens: 3 },
      latencyMs: 250,
      service: 'harbour',
    });

    const withEvents = await spans.read(logged.traceId);
    expect(withEvents[0].events).toHaveLength(2);
    expect(readTrace(withEvents)).toMatchObject({ input: 'Hvor?', output: 'Her' });
  },
);

test('a batch that is sent again is stored once', async () => {
  const body = json(otlpRequest([span(1), span(2)]));
  for (const reply of [await post(body), await post(body)]) expect([reply.status, reply.body]).toEqual([200, {}]);
  expect(await spans.read(traceId(1))).toEqual([span(1), span(2)]);
});

test('an empty request succeeds, and is answered in kind', async () => {
  expect(await post('{}')).toEqual({ status: 200, type: 'application/json', body: {} });
  expect(await post('', PROTOBUF)).toEqual({ status: 200, type: 'application/x-protobuf', body: '' });
});

test('a bad record is reported and costs no other', async () => {
  const { status, body } = await post(json(otlpRequest([span(1), { ...span(2), spanId: '' }])));
  expect([status, body.partialSuccess.rejectedSpans]).toEqual([200, '1']);
  expect(body.partialSuccess.errorMessage).toContain('resourceSpans[1].scopeSpans[0].spans[0].spanId');
  expect(await spans.read(traceId(1))).toEqual([span(1)]);

  const event = { eventName: 'gen_ai.choice' };
  const logs = otlpLogs([event, { ...event, traceId: traceId(1), spanId: spanId(1) }]);
  expect((await post(json(logs), {}, '/v1/logs')).body.partialSuccess.rejectedLogRecords).toBe('1');
});

test.each([
  [400, 'not valid JSON', '{"resourceSpans":', {}],
  [400, 'must be an object', '[]', {}],
  [400, 'resourceSpans must be an array', '{"resourceSpans":1}', {}],
  [400, 'traceId must be 16 bytes', json(otlpRequest([span(1, {}, { trace: 0 })])), {}],
  [400, 'not valid gzip', '{}', GZIP],
  [415, 'Content-Encoding must be gzip', '{}', { 'content-encoding': 'br' }],
  [415, 'Content-Type must be', '{}', { 'content-type': 'text/plain' }],
])('%i: %s', async (status, message, body, more) => {
  expect(await post(body, more)).toMatchObject({ status, body: { message: expect.stringContaining(message) } });
});

test('bad protobuf gets 400 with a protobuf Status', async () => {
  const message = 'The body is not valid OTLP protobuf';
  expect(await post(Buffer.from([0x0a, 0x7f, 0x01]), PROTOBUF)).toEqual({
    status: 400,
    type: 'application/x-protobuf',
    body: `\x08\x03\x12${String.fromCharCode(message.length)}${message}`,
  });
});

test('a body may have 64 MiB after decompression, and no more', async () => {
  const blanks = gzipSync(Buffer.alloc(MIB, ' '));
  const padded = (start) => Buffer.concat([gzipSync(start.padEnd(MIB)), ...Array(63).fill(blanks)]);
  expect(await post(padded('{}'), GZIP)).toMatchObject({ status: 200 });
  expect(await post(Buffer.concat([padded('{}'), gzipSync(' ')]), GZIP)).toMatchObject({ status: 413 });
});

test('a plain body past the limit gets 413, with or without a length', async () => {
  const body = Buffer.alloc(64 * MIB + 1, ' ');
  expect(await post(Readable.from([body]))).toMatchObject({ status: 413 });
  expect(await post(body)).toMatchObject({ status: 413 });
});

describe('the parts of a request', () => {
  const list = (count, item = '{}') => `[${Array(count).fill(item).join()}]`;
  const inSpans = (items) => `{"resourceSpans":[{"scopeSpans":[{"spans":${items}}]}]}`;
  const field = (number, bytes) =>
    Writer.create()
      .uint32(number * 8 + 2)
      .bytes(bytes)
      .finish();
  const empties = (number, count) => Buffer.alloc(2 * count, Buffer.from([number * 8 + 2, 0]));
  const inScope = (records) => field(1, field(2, records));
  const [TRACES, LOGS] = ['/v1/traces', '/v1/logs'];

  test.each([
    ['JSON spans', '50,000 spans', () => inSpans(list(50_001)), {}, TRACES],
    ['JSON logs', '50,000 spans or log', () => json(otlpLogs(Array(50_001).fill({}))), {}, LOGS],
    ['JSON events', '1,000,000 attributes', () => inSpans(list(1000, `{"events":${list(1000)}}`)), {}, TRACES],
    ['unknown JSON lists', '100,000 attributes', () => `{"other":${list(100_001, '[]')}}`, {}, TRACES],
    ['unknown JSON fields', '1,000,000 fields', () => `{${'"a":0,'.repeat(1e6)}"b":0}`, {}, TRACES],
    ['protobuf spans', '50,000 spans', () => inScope(empties(2, 50_001)), PROTOBUF, TRACES],
    ['protobuf logs', '50,000 spans or log', () => inScope(empties(2, 50_001)), PROTOBUF, LOGS],
    ['protobuf attributes', 'in one record', () => inScope(field(2, empties(9, 100_001))), PROTOBUF, TRACES],
  ])('too many %s get 413', async (_what, message, make, more, path) => {
    const { status, body } = await post(gzipSync(make()), { ...more, ...GZIP }, path);
    expect([status, body.message ?? body]).toEqual([413, expect.stringContaining(message)]);
  });

  test('may be as many as the limit, and text is not counted', async () => {
    const logs = otlpLogs([...Array(49_999).fill({}), { body: { stringValue: `\\"spans":${list(50_001)}\\` } }]);
    expect(await post(json(logs), {}, LOGS)).toMatchObject({ status: 200 });
    expect(await post(inScope(empties(2, 50_000)), PROTOBUF, LOGS)).toMatchObject({ status: 200 });
  });

  test('count with the resource that each span is stored with', async () => {
    const request = otlpRequest([span(1, {}, { resource: { large: '\0'.repeat(100_000) } })]);
    const [scope] = request.resourceSpans[0].scopeSpans;
    scope.spans = Array(500).fill(scope.spans[0]);
    expect(await post(json(request))).toMatchObject({
      status: 413,
      body: { message: expect.stringContaining('256 MiB') },
    });
  });

  test('a span that is too large to store costs no other', async () => {
    const { body } = await post(json(otlpRequest([span(1), span(2, { large: '\0'.repeat(6 * MIB) })])));
    expect(body.partialSuccess).toEqual({ rejectedSpans: '1', errorMessage: expect.stringContaining('32 MiB') });
    expect(await spans.read(traceId(1))).toEqual([span(1)]);
  });
});

test.each([
  ['bytes', 2, 64 * MIB],
  ['bodies', 128, 2],
])('too many %s in progress get 503 with Retry-After, until their senders go', async (_what, count, length) => {
  const options = { method: 'POST', headers: { ...headers, 'content-type': 'application/json' } };
  const send = async () => {
    const reply = await request(`${server.url}/v1/traces`, { ...options, body: '{}' });
    await reply.body.dump();
    return reply;
  };
  const stalled = Array.from({ length: count }, () => {
    const upload = httpRequest(`${server.url}/v1/traces`, {
      ...options,
      headers: { ...options.headers, 'content-length': length, expect: '100-continue' },
    });
    return upload.on('error', () => undefined);
  });
  await Promise.all(stalled.map((upload) => once(upload, 'continue')));
  expect(await send()).toMatchObject({ statusCode: 503, headers: { 'retry-after': '2' } });

  for (const upload of stalled) upload.destroy();
  await waitFor(async () => (await send()).statusCode === 200);
});

test('a store that is down gives 503, so that the exporter tries again', async () => {
  await db.destroy();
  expect(await post(json(otlpRequest([span(1)])))).toMatchObject({ status: 503, body: { code: 14 } });
  expect(storeErrors).toHaveLength(1);
});

describe('retention', () => {
  const DAY = 86_400_000;
  afterEach(() => jest.useRealTimers());

  test('keeps 30 days by default, sweeps every hour and can be stopped', async () => {
    jest.useFakeTimers({ now: T0, doNotFake: ['nextTick', 'setImmediate'] });
    const ages = [30 * DAY + 1, 30 * DAY - 1, 29 * DAY];
    for (const [n, age] of ages.entries()) await spans.save({ spans: [span(n + 1)] }, new Date(T0 - age));
    const kept = async () => (await spans.read(traceId(1))).length;

    const retention = startRetention((before) => spans.prune(before));
    await jest.advanceTimersByTimeAsync(0);
    expect(await kept()).toBe(2);
    await jest.advanceTimersByTimeAsync(DAY / 24);
    expect(await kept()).toBe(1);
    await retention.stop();
    await jest.advanceTimersByTimeAsync(2 * DAY);
    expect(await kept()).toBe(1);
  });

  test('reports a sweep that failed', async () => {
    await db.destroy();
    await startRetention((before) => spans.prune(before), { onError: (error) => storeErrors.push(error) }).stop();
    expect(storeErrors).toHaveLength(1);
  });

  test.each(['30', 'soon'])('%j is refused', (retention) => {
    expect(() => startRetention((before) => spans.prune(before), { retention })).toThrow(/retention: must be/);
  });
});
