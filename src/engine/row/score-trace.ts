import { scoreSlot } from '../../runs/result';
import type { Scorer } from '../../scorers/types';
import type { TraceScore } from '../../store/trace-scores';
import { missingContent } from '../../traces/read-trace';
import type { Trace } from '../../traces/trace';
import { workflowError } from '../../traces/workflow-runs';
import { contentHashOf, KeptScores, type TraceReading } from '../windows/kept-scores';
import { attempt, type Finished } from './attempt';
import type { RowState } from './row-state';
import type { SlotCall } from './slot-call';

const skipped = (reason: string): Finished => ({ state: 'skipped', payload: { reason } });

type Scoring = (call: SlotCall) => Promise<Finished>;

/** A trace that a monitor has read may be of a workflow that failed, or lack its text. */
export function ifFitToScore(trace: Omit<Trace, 'latencyMs'>, { kind }: Scorer, score: Scoring): Scoring {
  return async (call) => {
    const error = workflowError(trace);
    if (error !== undefined && (kind !== 'metric' || error.type === 'UnreadableHistory')) throw error;
    const missing = missingContent(trace);
    if (missing === undefined) return score(call);
    // Latency and tokens need no content. A metric that does need it throws.
    return kind === 'metric' ? score(call).catch(() => skipped(missing)) : skipped(missing);
  };
}

/** A monitor's score belongs to the trace and not to the run, so another window or a backfill reuses it. */
export async function scoreTraceOnce(
  state: RowState,
  scorer: Scorer,
  reading: TraceReading,
  score: Scoring,
): Promise<void> {
  const { store, run, worker } = state.scope;
  const slot = scoreSlot(scorer);
  const key = { monitor: run.key, traceId: state.row.id, slot };
  const contentHash = contentHashOf(reading);

  const claim = async (finished: Finished): Promise<Finished> => {
    if (finished.score === undefined) return finished;
    const payload = { ...(await state.storable(finished.payload)), contentHash, spansHash: reading.spansHash };
    const own = { score: finished.score, payload, runId: run.id };
    return presented(await state.patiently(() => store.traceScores.claim(key, own)), contentHash);
  };
  return worker.inTurn(JSON.stringify([store.namespace, key.monitor, key.traceId, slot]), async () => {
    const known = (await new KeptScores(store, run.key).find(key.traceId, reading, [slot])).get(slot);
    if (known === undefined) return attempt(state, slot, ifFitToScore(reading.trace, scorer, score), claim);
    return attempt(state, slot, () => Promise.resolve(presented(known, contentHash)));
  });
}

/** Spans that another version read differently keep their score, which must not seem to be for the present text. */
function presented({ score, payload }: TraceScore, contentHash: string): Finished {
  if (payload.contentHash === contentHash) return { state: 'done', score, payload };
  const reason = `Scored before the trace had its present input and output. ${payload.reason ?? ''}`.trimEnd();
  return { state: 'done', score, payload: { ...payload, reason } };
}
