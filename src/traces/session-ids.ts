import type { JsonObject } from '../text/json';
import { decoded, idOf } from './conventions/values';
import type { Span, TraceInSession } from './source';

/** The first that a trace has counts. LangSmith's `langsmith.trace.session_id` is left out, because it names the project. */
export const SESSION_ATTRIBUTES = [
  'session.id',
  'gen_ai.conversation.id',
  'langfuse.session.id',
  'langsmith.metadata.session_id',
  'langsmith.metadata.thread_id',
  'langsmith.metadata.conversation_id',
  'traceloop.association.properties.session_id',
  'traceloop.association.properties.thread_id',
  'ai.telemetry.metadata.sessionId',
  'ai.settings.context.sessionId',
  'ai.settings.context.session_id',
  'mlflow.trace.session',
  'gcp.vertex.agent.session_id',
  'spring.ai.chat.client.conversation.id',
];

/** An id becomes a key in the store, whose databases take neither any length nor any character. */
const USABLE_ID = /^[^\p{Cc}\p{Cs}]{1,256}$/u;

/** What one span says of its session. */
export interface SessionMark {
  sessionId: string;
  /** The place of its attribute in {@link SESSION_ATTRIBUTES}. */
  rank: number;
}

export function sessionMarkOf({
  attributes,
  resource,
}: Pick<Span, 'attributes' | 'resource'>): SessionMark | undefined {
  const all: JsonObject = { ...resource, ...attributes };
  for (const [rank, name] of SESSION_ATTRIBUTES.entries()) {
    // MLflow writes even an id as JSON.
    const sessionId = idOf('mlflow.spanType' in all ? decoded(all[name]) : all[name]);
    if (sessionId !== undefined && USABLE_ID.test(sessionId)) return { sessionId, rank };
  }
  return undefined;
}

export type MarkedSpan = Pick<Span, 'traceId' | 'startMs'> & Partial<SessionMark>;

/** Puts each trace in one session. Of spans that differ, as a sub-agent's may, the one that started first decides. */
export function placeInSessions(spans: MarkedSpan[]): TraceInSession[] {
  const rankOf = ({ rank = SESSION_ATTRIBUTES.length }: MarkedSpan): number => rank;
  const inOrder = spans.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || a.startMs - b.startMs || (a.sessionId ?? '').localeCompare(b.sessionId ?? ''),
  );
  const traces = new Map<string, TraceInSession>();
  for (const { traceId, sessionId = null, startMs } of inOrder) {
    const trace = traces.get(traceId) ?? { traceId, sessionId, lastStartMs: startMs };
    traces.set(traceId, { ...trace, lastStartMs: Math.max(trace.lastStartMs, startMs) });
  }
  return [...traces.values()];
}
