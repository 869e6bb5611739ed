import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { importTraceFile } from '../../src/traces/import-file';
import { readTrace } from '../../src/traces/read-trace';
import { anyValue, genAi, otlpLogs, otlpRequest, scratch, span, spanId, T0, traceId } from './fixtures';

const { folder, openSpans } = scratch();
const path = join(folder, 'export.json');
const json = JSON.stringify;
const pretty = (value) => JSON.stringify(value, null, 2);

const root = span(1, { 'http.status_code': 200, cached: false });
const call = span(2, genAi('chat', 'Is "}" a brace? \\', 'Ja, på norsk også 🌊'), { parent: 1 });
const [first, second, both] = [[root], [call], [root, call]].map(otlpRequest);

async function read(content) {
  writeFileSync(path, content);
  const saved = [];
  await importTraceFile(path, {
    save: async ({ spans }) => ({ spans: saved.push(...spans), logs: 0 }),
  });
  return saved;
}

const base64 = (hex) => Buffer.from(hex, 'hex').toString('base64');
const tempo = json(both)
  .replace('resourceSpans', 'batches')
  .replaceAll('scopeSpans', 'instrumentationLibrarySpans')
  .replace(/(?<=Id":")\w+/g, base64)
  .replace(/(?<=Nano":)"(\d+)"/g, '$1');

const tags = (attributes) => Object.entries(attributes).map(([key, value]) => ({ key, value }));
const jaegerTrace = {
  traceID: '1',
  processes: { p1: { serviceName: 'harbour', tags: [] } },
  spans: [root, call].map((each) => ({
    traceID: '1',
    spanID: each.spanId,
    operationName: each.name,
    references: [
      { refType: 'FOLLOWS_FROM', traceID: '1', spanID: '9' },
      ...(each.parentSpanId ? [{ refType: 'CHILD_OF', traceID: '1', spanID: each.parentSpanId }] : []),
    ],
    startTime: each.startMs * 1000,
    duration: 1000,
    tags: tags(each.attributes),
    logs: null,
    processID: 'p1',
  })),
};

test.each([
  ['OTLP JSON', json(both)],
  ['indented, with a byte-order mark and CRLF', `\uFEFF${pretty(both).replaceAll('\n', '\r\n')}`],
  ['JSON Lines with blank, empty and metrics lines', `${json(first)}\n\n{}\n{"resourceMetrics":[]}\n${json(second)}\n`],
  ['an array of requests', pretty([first, second])],
  ['joined files', pretty(first) + pretty(second)],
  ['a Tempo export', tempo],
  ["Tempo's second API", json({ trace: both })],
  ["Jaeger's third API", json({ result: both })],
  ['a Jaeger download', json({ data: [jaegerTrace], errors: null })],
  ['one Jaeger trace', json(jaegerTrace)],
])('%s gives the same spans', async (_form, content) => {
  expect(await read(content)).toEqual([root, call]);
});

test("Jaeger's logs are span events", async () => {
  const logs = [{ timestamp: T0 * 1000, fields: tags({ event: 'gen_ai.user.message', content: 'Hei' }) }];
  const spans = await read(json({ ...jaegerTrace, spans: [{ ...jaegerTrace.spans[0], logs }] }));
  expect(readTrace(spans).input).toBe('Hei');
});

test('any attributes come back as they were written', async () => {
  const attributes = fc.dictionary(fc.string({ unit: 'binary' }), fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }));
  await fc.assert(
    fc.asyncProperty(attributes, async (written) => {
      const [{ attributes: got }] = await read(json(otlpRequest([span(1, written)])));
      expect(json(got)).toBe(json(written));
    }),
    { seed: 4, numRuns: 40 },
  );
});

test('text longer than one read of the file stays whole', async () => {
  const long = span(1, { text: 'å\\"}'.repeat(60_000) });
  expect(await read(`${json(otlpRequest([long]))}\n${json(second)}`)).toEqual([long, call]);
});

test('numbers that JSON would change stay text', async () => {
  const written = json(otlpRequest([span(1, { big: 7, odd: 0.5 })]));
  const [{ attributes }] = await read(written.replace('"7"', '"9007199254740993"').replace('0.5', '"NaN"'));
  expect(attributes).toEqual({ big: '9007199254740993', odd: 'NaN' });
});

test('the summary counts what is new, and a second import adds nothing', async () => {
  const { spans } = await openSpans();
  const event = {
    traceId: traceId(2),
    spanId: spanId(5),
    eventName: 'gen_ai.user.message',
    body: anyValue({ content: 'Hei' }),
  };
  const logs = otlpLogs([event, { body: anyValue('Server started') }]);
  writeFileSync(
    path,
    [logs, both, first, otlpRequest([span(5, {}, { trace: 2 })])].map((line) => json(line)).join('\n'),
  );
  expect(await importTraceFile(path, spans)).toEqual({
    spans: 3,
    logs: 1,
    duplicates: 1,
    traceIds: ['2', '1'].map((id) => id.padStart(32, '0')),
    traces: 2,
    firstStart: '2026-01-01T00:00:00.001Z',
    lastStart: '2026-01-01T00:00:00.005Z',
  });
  expect(await importTraceFile(path, spans)).toMatchObject({ spans: 0, logs: 0, duplicates: 5, traces: 2 });
  expect(readTrace(await spans.read(traceId(2))).input).toBe('Hei');
});

describe('a file is refused with the cause and the place', () => {
  const place = 'resourceSpans[0].scopeSpans[0].spans[0]';
  const deep = JSON.parse(`${'['.repeat(60)}${']'.repeat(60)}`);
  test.each(
    [
      ['', ' holds no spans'],
      ['{"resourceSpans":[]}', ' holds no spans'],
      ['id,name\n1,chat', ' line 1: this is not a JSON object or array'],
      [`${json(first)}\n{"question":"Hei"}`, ' line 2: this is not OTLP JSON'],
      [`${json(first)}\n${json(second).slice(0, -3)}`, ' line 2: the JSON that starts here is never closed'],
      [`${json(first).slice(0, 8)}\n${json(second)}`, ' line 1: this is not valid JSON: a string is not closed'],
      ['{\n"resourceSpans": [],\n}', ' line 3: this is not valid JSON'],
      ['\n{"resourceSpans":NaN}', " line 2: the JSON that starts here has an unexpected 'N'"],
      ['{"resourceSpans":{}}', ' line 1: resourceSpans must be an array'],
      [
        json([first, otlpRequest([{ ...call, traceId: 'nope!' }])]),
        ` line 1, item 2: ${place}.traceId must be 16 bytes`,
      ],
      [json(first).replace(/"startTimeUnixNano":"\d+",/, ''), ` line 1: ${place}.startTimeUnixNano is missing`],
      [json(otlpRequest([span(1, { deep })])), ` line 1: ${place}.attributes[0].value is nested deeper than 48 levels`],
      [json({ data: [{ spans: [{ traceID: '1' }] }] }), ' line 1: data[0].spans[0].spanID must be 8 bytes'],
      [json({ trace: both, status: 'PARTIAL' }), ' line 1: Tempo exported only a part of this trace'],
      [gzipSync(json(both)), ': it is not UTF-8 text'],
    ].map(([content, message]) => [message, content]),
  )('%s', async (message, content) => {
    await expect(read(content)).rejects.toMatchObject({
      type: 'InvalidInput',
      message: expect.stringContaining(path + message),
    });
  });

  test('when it is missing or a folder', async () => {
    const { spans } = await openSpans();
    await expect(importTraceFile(join(folder, 'none'), spans)).rejects.toThrow('there is no such file');
    await expect(importTraceFile(folder, spans)).rejects.toThrow('it is a folder');
  });
});
