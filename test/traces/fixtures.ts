import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from '@jest/globals';
import { openDatabase } from '../../src/store/database';
import { Store } from '../../src/store/store';

export const T0 = Date.UTC(2026, 0, 1);
export const traceId = (n) => n.toString(16).padStart(32, '0');
export const spanId = (n) => n.toString(16).padStart(16, '0');

/** Span number `n`, with its times in milliseconds after `T0`. */
export function span(n, attributes = {}, { trace = 1, parent, from = n, to = from + 1, ...rest } = {}) {
  return {
    traceId: traceId(trace),
    spanId: spanId(n),
    ...(parent && { parentSpanId: spanId(parent) }),
    name: `span ${n}`,
    startMs: T0 + from,
    endMs: T0 + to,
    attributes,
    resource: { 'service.name': 'harbour' },
    ...rest,
  };
}

export const says = (role, content) => ({ role, parts: [{ type: 'text', content }] });

/** GenAI attributes. Text stands for one message. */
export function genAi(operation, input, output, more = {}) {
  const messages = (role, value) => JSON.stringify(typeof value === 'string' ? [says(role, value)] : value);
  return {
    'gen_ai.operation.name': operation,
    ...(input && { 'gen_ai.input.messages': messages('user', input) }),
    ...(output && { 'gen_ai.output.messages': messages('assistant', output) }),
    ...more,
  };
}

export const tokens = (input, output) => ({ 'gen_ai.usage.input_tokens': input, 'gen_ai.usage.output_tokens': output });

export function anyValue(value) {
  if (value === null) return {};
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === 'object') return { kvlistValue: { values: keyValues(value) } };
  if (typeof value === 'number') return Number.isSafeInteger(value) ? { intValue: `${value}` } : { doubleValue: value };
  return typeof value === 'string' ? { stringValue: value } : { boolValue: value };
}

const keyValues = (object = {}) => Object.entries(object).map(([key, value]) => ({ key, value: anyValue(value) }));

export const otlpRequest = (spans) => ({
  resourceSpans: spans.map(({ startMs, endMs, attributes, resource, ...rest }) => ({
    resource: { attributes: keyValues(resource) },
    scopeSpans: [
      {
        spans: [
          {
            ...rest,
            startTimeUnixNano: `${startMs}000000`,
            endTimeUnixNano: `${endMs}000000`,
            attributes: keyValues(attributes),
          },
        ],
      },
    ],
  })),
});

export const otlpLogs = (logRecords) => ({ resourceLogs: [{ scopeLogs: [{ logRecords }] }] });

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** A folder and span stores that last as long as the test file. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'traces-'));
  const databases = [];
  afterAll(async () => {
    for (const db of databases) await db.destroy();
    rmSync(folder, { recursive: true });
  });
  let stores = 0;
  async function openSpans() {
    const db = await openDatabase(join(folder, `${stores++}.db`));
    databases.push(db);
    return { db, spans: new Store(db, 'default').spans };
  }
  return { folder, openSpans };
}
