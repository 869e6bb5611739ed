import type { Span, SpanEvent } from './source';

/** A GenAI event that travels as a log record, apart from its span. */
export interface LogRecord extends SpanEvent {
  traceId: string;
  spanId: string;
}

/** The event that carries a score. It is about a span, and no part of what happened in it. */
export const SCORE_EVENT = 'gen_ai.evaluation.result';

/** What one export request holds. */
export interface TraceBatch {
  spans: Span[];
  logs: LogRecord[];
}

export interface SavedCounts {
  /** Those that were new. */
  spans: number;
  logs: number;
  /** Spans and log records that were left out, since their traces have been forgotten. Absent with none. */
  forgotten?: number;
}

/** Where batches are kept. `save` resolves once they are stored. */
export interface SpanSink {
  save(batch: TraceBatch): Promise<SavedCounts>;
}

/** Adds each log record to the events of its span, by time and else in the order given. */
export function attachLogs(spans: Span[], logs: LogRecord[]): Span[] {
  const bySpan = new Map<string, SpanEvent[]>(spans.map((span) => [span.spanId, [...(span.events ?? [])]]));
  for (const { traceId, spanId, ...event } of logs.toSorted((a, b) => (a.timeMs ?? 0) - (b.timeMs ?? 0))) {
    if (event.name !== SCORE_EVENT) bySpan.get(spanId)?.push(event);
  }
  return spans.map((span) => {
    const events = bySpan.get(span.spanId);
    return events?.length ? { ...span, events } : span;
  });
}
