import { hash } from 'node:crypto';
import { UpstreamError } from '../../common/errors';
import { copyJson, hashJson } from '../../common/json';
import type { Monitor } from '../../definitions/monitor';
import { FORGOTTEN } from '../../runs/forgotten';
import type { Store } from '../../store/store';
import { nameOf } from '../../traces/conventions/values';
import { isJudgeTrace, readTrace } from '../../traces/read-trace';
import type { Span, TraceSource } from '../../traces/source';
import type { TraceReading } from '../kept-scores';
import type { Finished } from './attempt';

export const sourceOf = (monitor: Monitor, store: Store): TraceSource => monitor.source ?? store.spans;

/** A monitor's task. It skips a trace that the monitor leaves out. */
export async function fetchTrace(
  traceId: string,
  monitor: Monitor,
  store: Store,
  signal: AbortSignal,
): Promise<Finished> {
  const spans = await sourceOf(monitor, store).read(traceId, { signal });
  // Callers have asked already, but a read can be slow.
  if (await store.forgottenTraces.has(traceId, monitor.key))
    return { state: 'skipped', payload: { reason: FORGOTTEN } };
  if (spans.length === 0) throw new UpstreamError(`Trace ${traceId} cannot be read yet.`, { status: 404 });
  if (isJudgeTrace(spans)) return { state: 'skipped', payload: { reason: "It is the trace of a judge's call." } };

  const trace = readTrace(spans);
  const kept = monitor.filter === undefined || Boolean(await monitor.filter(copyJson(trace)));
  if (!kept) return { state: 'skipped', payload: { reason: "The monitor's filter leaves it out." } };
  const lastStartMs = spans.reduce((last, { startMs }) => Math.max(last, startMs), 0);
  const reading: TraceReading = { trace, spansHash: hashSpans(spans), lastStartMs };
  const responseId = nameOf(spans.find(({ spanId }) => spanId === trace.spanId)?.attributes['gen_ai.response.id']);
  return { state: 'done', payload: { value: trace.output, ...reading, responseId } };
}

/** A source may give the spans in any order. */
const hashSpans = (spans: Span[]): string => hashJson(spans.map((span) => hash('sha256', JSON.stringify(span))).sort());
