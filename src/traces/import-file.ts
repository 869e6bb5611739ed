import { EvalsError, invalidInput } from '../errors/errors';
import { isRecord } from '../text/json';
import type { SpanSink, TraceBatch } from './batch';
import { objectOf } from './conventions/values';
import { readJaeger } from './formats/jaeger';
import { readJsonDocuments } from './formats/json-documents';
import { readOtlp } from './formats/otlp';
import type { Span } from './source';

export interface ImportSummary {
  /** Spans that were new to the store. */
  spans: number;
  /** GenAI log records that were new to the store. */
  logs: number;
  /** Spans and log records that it already had. */
  duplicates: number;
  /** Those that were left out, since their traces have been forgotten. Absent with none. */
  forgotten?: number;
  /** The traces in the file, new or not. */
  traces: number;
  traceIds: string[];
  /** When the first and the last span start, as ISO text. Absent for a file of log records alone. */
  firstStart?: string;
  lastStart?: string;
}

const FORMATS = 'OTLP JSON (with resourceSpans or resourceLogs), a Tempo export, a Jaeger export or a workflow history';
const OTLP_KEYS = ['resourceSpans', 'batches', 'resourceLogs', 'resourceMetrics'];

/**
 * Stores the spans of an OTLP JSON or JSON Lines file, or of a Tempo or Jaeger export. It stops with `InvalidInput` at
 * the first export that it cannot read. Those before it stay stored, and importing them again adds nothing.
 *
 * @param history The file's spans, if it is a workflow's history. Those are read together, since they refer to each other.
 */
export async function importTraceFile(path: string, sink: SpanSink, history?: Span[]): Promise<ImportSummary> {
  const counts = { spans: 0, logs: 0, duplicates: 0 };
  let forgotten = 0;
  const traceIds = new Set<string>();
  let [first, last] = [Infinity, -Infinity];
  for await (const batch of history ? [{ spans: history, logs: [] }] : readBatches(path)) {
    const created = await sink.save(batch);
    counts.spans += created.spans;
    counts.logs += created.logs;
    counts.duplicates +=
      batch.spans.length + batch.logs.length - created.spans - created.logs - (created.forgotten ?? 0);
    forgotten += created.forgotten ?? 0;
    for (const { traceId } of [...batch.spans, ...batch.logs]) traceIds.add(traceId);
    for (const { startMs } of batch.spans) [first, last] = [Math.min(first, startMs), Math.max(last, startMs)];
  }
  if (traceIds.size === 0) throw invalidInput(`${path} holds no spans`);
  const times = first <= last && { firstStart: new Date(first).toISOString(), lastStart: new Date(last).toISOString() };
  return { ...counts, ...(forgotten > 0 && { forgotten }), traces: traceIds.size, ...times, traceIds: [...traceIds] };
}

async function* readBatches(path: string): AsyncIterable<TraceBatch> {
  for await (const { value, line } of readJsonDocuments(path)) {
    const isList = Array.isArray(value);
    for (const [index, item] of (isList ? value : [value]).entries()) {
      yield readAt(`${path} line ${line}${isList ? `, item ${index + 1}` : ''}`, item);
    }
  }
}

function readAt(place: string, value: unknown): TraceBatch {
  try {
    return readExport(value);
  } catch (error) {
    throw EvalsError.is(error) ? invalidInput(`${place}: ${error.message}`) : error;
  }
}

function readExport(value: unknown): TraceBatch {
  const fields = objectOf(value);
  if ('data' in fields || ('spans' in fields && 'traceID' in fields)) return { spans: readJaeger(fields), logs: [] };
  if (fields.status === 'PARTIAL') throw invalidInput('Tempo exported only a part of this trace, which is too large');

  // Tempo's API has the request under `trace`, and Jaeger's under `result`.
  const request = fields.trace ?? fields.result ?? value;
  const isOtlp = isRecord(request) && (Object.keys(request).length === 0 || OTLP_KEYS.some((key) => key in request));
  if (!isOtlp) throw invalidInput(`this is not ${FORMATS}`);
  const { spans, logs, problem } = readOtlp(request);
  if (problem !== undefined) throw invalidInput(problem);
  return { spans, logs };
}
