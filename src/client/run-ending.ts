import { EvalsError } from '../errors/errors';
import { Tally } from '../runs/tally';
import { judged } from '../runs/verdict';
import { meaningOf } from '../steps/failures';
import type { RunFailure, RunStatus, RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { summarize } from '../store/stored-run';
import { withRetryAdvice } from './abandoned-runs';

/** Waits for a run's result, and gives a summary however it ends. Only a refusal throws. The store adds what history lacks. */
export async function awaitEnding(
  runId: string,
  result: Promise<RunSummary>,
  key: string,
  store: Store,
): Promise<RunSummary> {
  try {
    return await result;
  } catch (error) {
    if (!EvalsError.is(error)) throw error;
    const { type } = error;
    const message = (await fullTextOf(store, runId, type)) ?? error.message;
    if (meaningOf(type).refusal) throw new EvalsError(type, message);

    const status = type === 'Cancelled' ? 'cancelled' : 'failed';
    const failure = type === 'Cancelled' ? undefined : { type, message };
    const run = await store.runs.find(runId).catch(() => undefined);
    if (run === undefined) return emptySummary(runId, key, status, failure);
    // The full text may quote a row, so it stays in its own note, where `forget` looks.
    const stored = failure && withRetryAdvice(runId, { type, message: error.message });
    if (run.status === 'running') await store.runs.close(runId, { status, failure: stored }, run.updatedAt);
    const closed = await store.runs.get(runId);
    const recorded = closed.failure?.type === type ? closed.failure : failure;
    return summarize(store, { ...closed, status, failure: recorded, baseline: undefined });
  }
}

/** Of a run that ended before it had rows. */
export const emptySummary = (runId: string, key: string, status: RunStatus, failure?: RunFailure): RunSummary =>
  judged({ runId, key, status, ...new Tally([]).totals(), labels: {}, ...(failure && { failure }) });

/** The text of a step's failure that was kept out of history, if the failure is of that kind. */
export async function fullTextOf(store: Store, workflowId: string, type: string): Promise<string | undefined> {
  const stored = await store.stepErrors.get(workflowId).catch(() => undefined);
  return stored?.type === type ? stored.message : undefined;
}
