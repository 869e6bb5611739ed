import { EvalsError, invalidInput } from '../../errors/errors';
import type { Json, JsonObject } from '../../text/json';
import { type LogRecord, SCORE_EVENT, type TraceBatch } from '../batch';
import { MAX_VALUE_DEPTH, nameOf, nonEmpty } from '../conventions/values';
import { readSpanId } from '../ids';
import type { Span, SpanEvent } from '../source';
import { badField, child, children, idsOf, millisOf, placed, scopeAttribute, startOf, type Placed } from './fields';

const SCALARS = ['stringValue', 'intValue', 'doubleValue', 'boolValue', 'bytesValue'];

export interface OtlpBatch extends TraceBatch {
  /** How many spans and log records could not be read. */
  rejected: number;
  /** Why the first of them could not, with its place in the request. */
  problem?: string;
}

/**
 * Reads an export request in OTLP's JSON form, also with the older names that Tempo and Jaeger write. One bad record
 * does not cost the others, but a request of the wrong shape throws `InvalidInput`.
 */
export function readOtlp(value: unknown): OtlpBatch {
  const request = placed(value, '');
  const batch: OtlpBatch = { spans: [], logs: [], rejected: 0 };
  function collect<T>(into: T[], records: Placed[], read: (record: Placed) => T | undefined): void {
    for (const record of records) {
      try {
        const item = read(record);
        if (item !== undefined) into.push(item);
      } catch (error) {
        if (!EvalsError.is(error)) throw error;
        batch.rejected++;
        batch.problem ??= error.message;
      }
    }
  }

  for (const group of children(request, 'resourceSpans', 'batches')) {
    const resource = attributesOf(child(group, 'resource'));
    for (const scope of children(group, 'scopeSpans', 'instrumentationLibrarySpans')) {
      const author = scopeAttribute(scope.fields.scope ?? scope.fields.instrumentationLibrary);
      collect(batch.spans, children(scope, 'spans'), (span) => readSpan(span, resource, author));
    }
  }
  for (const group of children(request, 'resourceLogs')) {
    for (const scope of children(group, 'scopeLogs')) collect(batch.logs, children(scope, 'logRecords'), readLog);
  }
  return batch;
}

function readSpan(span: Placed, resource: JsonObject, author: JsonObject): Span {
  const ids = idsOf(span, 'traceId', 'spanId');
  const startMs = startOf(span, 'startTimeUnixNano', 'nanoseconds');
  return {
    ...ids,
    parentSpanId: readSpanId(span.fields.parentSpanId),
    name: nameOf(span.fields.name) ?? '',
    startMs,
    endMs: millisOf(span, 'endTimeUnixNano', 'nanoseconds') ?? startMs,
    attributes: Object.assign(attributesOf(span), author),
    resource,
    events: nonEmpty(children(span, 'events').map(readEvent)),
  };
}

function readEvent(event: Placed): SpanEvent {
  return {
    name: nameOf(event.fields.name) ?? '',
    timeMs: millisOf(event, 'timeUnixNano', 'nanoseconds'),
    attributes: attributesOf(event),
  };
}

/** Scores and an application's other logs come the same way, and are of no use here. */
function readLog(log: Placed): LogRecord | undefined {
  const attributes = attributesOf(log);
  const name = nameOf(log.fields.eventName) ?? nameOf(attributes['event.name']);
  if (!name?.startsWith('gen_ai.') || name === SCORE_EVENT) return undefined;
  return {
    ...idsOf(log, 'traceId', 'spanId'),
    name,
    timeMs: millisOf(log, 'timeUnixNano', 'nanoseconds') ?? millisOf(log, 'observedTimeUnixNano', 'nanoseconds'),
    attributes,
    body: readValue(child(log, 'body'), 0),
  };
}

const attributesOf = (owner: Placed): JsonObject => readPairs(children(owner, 'attributes'), 0);

function readPairs(pairs: Placed[], depth: number): JsonObject {
  return Object.fromEntries(
    pairs.map((pair) => [nameOf(pair.fields.key) ?? '', readValue(child(pair, 'value'), depth)]),
  );
}

function readValue(value: Placed, depth: number): Json {
  if (depth > MAX_VALUE_DEPTH) {
    throw invalidInput(
      `${value.path.replace(/\.(array|kvlist)Value.*/, '')} is nested deeper than ${MAX_VALUE_DEPTH} levels`,
    );
  }
  const { fields } = value;
  if (fields.arrayValue)
    return children(child(value, 'arrayValue'), 'values').map((item) => readValue(item, depth + 1));
  if (fields.kvlistValue) return readPairs(children(child(value, 'kvlistValue'), 'values'), depth + 1);

  const key = SCALARS.find((name) => (fields[name] ?? null) !== null);
  if (key === undefined) return null;
  const scalar = fields[key] as Json;
  if (typeof scalar === 'object') throw badField(value, key, 'must not be an object or an array');
  // Integers past 2^53, NaN and the infinities stay text, since JSON would change them.
  if (key === 'intValue') return Number.isSafeInteger(Number(scalar)) ? Number(scalar) : String(scalar);
  if (key === 'doubleValue') return Number.isFinite(Number(scalar)) ? Number(scalar) : String(scalar);
  return scalar;
}
