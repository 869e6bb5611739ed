import { hash } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Monitor } from '../../definitions/monitor';
import { UpstreamError } from '../../errors/errors';
import { FORGOTTEN } from '../../runs/forgotten';
import type { ResultPayload } from '../../runs/result';
import type { Store } from '../../store/store';
import { copyJson, hashJson } from '../../text/json';
import { nameOf } from '../../traces/conventions/values';
import { isJudgeTrace, readTrace } from '../../traces/read-trace';
import { refuseLongSession, SessionMerger } from '../../traces/sessions';
import type { Span, TraceSource } from '../../traces/source';
import { EndedSessions } from '../windows/ended-sessions';
import type { TraceReading } from '../windows/kept-scores';
import type { Finished } from './attempt';

export const sourceOf = (monitor: Monitor, store: Store): TraceSource => monitor.source ?? store.spans;

interface Origin {
  monitor: Monitor;
  store: Store;
  /** The end of the window, as an ISO time. A session is read as it was by then. */
  until: string;
}

/** What was read, or why the monitor leaves it out. */
type Read = (TraceReading & Pick<ResultPayload, 'responseId' | 'ownAttributes'>) | string;

const OF_A_JUDGE = "It is the trace of a judge's call.";

/** A monitor's task, for a trace or a session. It skips one that the monitor leaves out. */
export async function fetchTrace(id: string, origin: Origin, signal: AbortSignal): Promise<Finished> {
  const { sessions, filter } = origin.monitor;
  const read = await (sessions ? readSession(id, sessions.idle, origin, signal) : readOne(id, origin, signal));
  if (typeof read === 'string') return { state: 'skipped', payload: { reason: read } };
  const kept = filter === undefined || Boolean(await filter(copyJson(read.trace)));
  if (!kept) return { state: 'skipped', payload: { reason: "The monitor's filter leaves it out." } };
  return { state: 'done', payload: { value: read.trace.output, ...read } };
}

async function readOne(traceId: string, { monitor, store }: Origin, signal: AbortSignal): Promise<Read> {
  const spans = await sourceOf(monitor, store).read(traceId, { signal });
  // Callers have asked already, but a read can be slow.
  if (await store.forgottenTraces.has(traceId, monitor.key)) return FORGOTTEN;
  if (spans.length === 0) throw new UpstreamError(`Trace ${traceId} cannot be read yet.`, { status: 404 });
  if (isJudgeTrace(spans)) return OF_A_JUDGE;

  const trace = readTrace(spans);
  const lastStartMs = spans.reduce((last, { startMs }) => Math.max(last, startMs), 0);
  const responseId = nameOf(spans.find(({ spanId }) => spanId === trace.spanId)?.attributes['gen_ai.response.id']);
  return { trace, spansHash: hashSpans(spans), lastStartMs, responseId };
}

async function readSession(id: string, idle: number, origin: Origin, signal: AbortSignal): Promise<Read> {
  const { monitor, store, until } = origin;
  const session = await new EndedSessions(monitor, store, idle, Date.parse(until)).find(id, signal);
  if (session === undefined) throw new UpstreamError(`Session ${id} cannot be read yet.`, { status: 404 });
  if (session.traceIds.length === 0) return 'The session has gone on, so a later window scores it.';
  refuseLongSession(session.traceIds.length);

  const merger = new SessionMerger();
  const traceIds: string[] = [];
  const parts: Omit<Exclude<Read, string>, 'trace'>[] = [];
  const responseIds = new Map<string, string | undefined>();
  let leftOut = OF_A_JUDGE;
  for (const traceId of session.traceIds) {
    const read = await readOne(traceId, origin, signal);
    // A trace that has passed the retention is no part of it any more.
    if (read === FORGOTTEN) leftOut = FORGOTTEN;
    else traceIds.push(traceId);
    if (typeof read === 'string') continue;
    const { trace, ...part } = read;
    merger.add({ ...trace, traceId });
    parts.push(part);
    responseIds.set(traceId, part.responseId);
    // SQLite answers at once, so a long session would otherwise starve heartbeats.
    await yieldToEventLoop();
  }
  // Later turns repeat a forgotten one.
  if ((await store.forgottenTraces.among([id, ...session.traceIds])).size > 0) return FORGOTTEN;
  const merged = merger.finish(session.sessionId, traceIds);
  if (merged === undefined) return leftOut;
  return {
    ...merged,
    spansHash: hashJson(parts.map(({ spansHash = '' }) => spansHash)),
    lastStartMs: parts.at(-1)?.lastStartMs,
    responseId: responseIds.get(merged.trace.traceId),
  };
}

/** A source may give the spans in any order. */
const hashSpans = (spans: Span[]): string => hashJson(spans.map((span) => hash('sha256', JSON.stringify(span))).sort());
