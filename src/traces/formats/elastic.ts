import { isRecord, type Json, type JsonObject } from '../../text/json';
import type { LogRecord } from '../batch';
import { MAX_VALUE_DEPTH, nameOf, objectOf } from '../conventions/values';
import type { Span } from '../source';
import { badField, millisOf, placed, scopeAttribute, type Placed } from './fields';

/** Attributes whose value can be an object of the user's, and not more parts of a dotted name. */
const STRUCTURED =
  /^(gen_ai\.(tool\.call\.(arguments|result)|(input|output)\.messages)|(input|output)\.value|ai\.toolCall\.\w+|message)$/;

/** Reads a span as OpenTelemetry's Elasticsearch exporter indexes it. */
export function readSpanDocument(source: unknown): Span {
  const document = placed(source, '_source');
  const startMs = timeOf(document);
  return {
    ...idsOf(document),
    parentSpanId: nameOf(document.fields.parent_span_id),
    name: nameOf(document.fields.name) ?? '',
    startMs,
    endMs: startMs + (millisOf(document, 'duration', 'nanoseconds') ?? 0),
    attributes: { ...dottedUnder(document, 'attributes.'), ...scopeAttribute(document.fields.scope) },
    resource: dottedUnder(document, 'resource.attributes.'),
  };
}

export function readEventDocument(source: unknown): LogRecord {
  const document = placed(source, '_source');
  const attributes = dottedUnder(document, 'attributes.');
  const { structured, text } = objectOf(document.fields.body);
  return {
    ...idsOf(document),
    name: nameOf(document.fields.event_name) ?? nameOf(attributes['event.name']) ?? '',
    timeMs: timeOf(document),
    attributes,
    body: structured ?? text,
  };
}

/** Ids stay as they are indexed, since that is how they are searched for. */
function idsOf(document: Placed): { traceId: string; spanId: string } {
  const [traceId, spanId] = [nameOf(document.fields.trace_id), nameOf(document.fields.span_id)];
  if (traceId === undefined) throw badField(document, 'trace_id', 'is missing');
  if (spanId === undefined) throw badField(document, 'span_id', 'is missing');
  return { traceId, spanId };
}

function timeOf(document: Placed): number {
  const value = document.fields['@timestamp'];
  const text = typeof value === 'number' ? String(value) : (nameOf(value) ?? '');
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  // The cluster takes a time with no zone as UTC, and Date drops what is finer than milliseconds.
  const millis = Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text);
  if (Number.isNaN(millis)) throw badField(document, '@timestamp', 'must be an ISO time or epoch milliseconds');
  return millis + Number(`0.${/\.\d{3}(\d+)/.exec(text)?.[1] ?? 0}`);
}

/** The fields under a prefix by their dotted names, which a document can spell as dotted keys or as nested objects. */
function dottedUnder({ fields }: Placed, prefix: string): JsonObject {
  const entries: [string, Json][] = [];
  function visit(object: JsonObject, path: string, depth: number): void {
    for (const [key, value] of Object.entries(object)) {
      const name = (path + key).startsWith(prefix) ? (path + key).slice(prefix.length) : undefined;
      const isNesting = name === undefined ? prefix.startsWith(`${path}${key}.`) : !STRUCTURED.test(name);
      if (isRecord(value) && isNesting && depth < MAX_VALUE_DEPTH) visit(value, `${path}${key}.`, depth + 1);
      else if (name !== undefined) entries.push([name, value]);
    }
  }
  visit(objectOf(fields), '', 0);
  return Object.fromEntries(entries);
}
