import type { Json, JsonObject } from '../text/json';

/** Something that happened during a span: a span event, or a log record that names the span. */
export interface SpanEvent {
  name: string;
  /** Milliseconds since the epoch. */
  timeMs?: number;
  attributes?: JsonObject;
  body?: Json;
}

/** An OpenTelemetry span as plain JSON. */
export interface Span {
  traceId: string;
  spanId: string;
  /** Absent on a root. It may name a span that never arrived. */
  parentSpanId?: string | null;
  name: string;
  /** Milliseconds since the epoch, with or without a fraction. */
  startMs: number;
  endMs: number;
  /** By their dotted names, such as `gen_ai.input.messages`. */
  attributes: JsonObject;
  /** The attributes of the process that made the span, such as `service.name`. */
  resource?: JsonObject;
  /** In the order in which they happened. */
  events?: SpanEvent[];
}

export interface TraceInSession {
  traceId: string;
  /** `null` for a trace that is part of no session. */
  sessionId: string | null;
  /** When its last span starts, in milliseconds since the epoch. */
  lastStartMs: number;
}

/** Where a monitor finds its traces. Errors are retried by the same rules as a model's. */
export interface TraceSource {
  /** Gives, once each and in any order, the ids of the traces whose last span starts in [from, to). */
  list(window: { from: Date; to: Date }, context: { signal: AbortSignal }): AsyncIterable<string>;
  /** Gives all spans of a trace in any order, or `[]` when it cannot be read yet. */
  read(traceId: string, context: { signal: AbortSignal }): Promise<Span[]>;
  /** For a monitor with `sessions`. Gives the session of each of these traces, and leaves out ids that it does not know. */
  findSessions?(traceIds: string[], context: { signal: AbortSignal }): Promise<TraceInSession[]>;
  /** For a monitor with `sessions`. Gives the ids of all traces of these sessions, of any time and in any order. */
  listBySession?(sessionIds: string[], context: { signal: AbortSignal }): AsyncIterable<string>;
}
