import type * as contracts from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import type { RunSummary } from '../steps/summary';
import { summarize, summarizeQuickly } from '../store/stored-run';
import { reportRun } from '../engine/metrics';
import { backendContext, type StepScope } from '../engine/run-scope';

/** It needs no definition, because a worker that lacks the right one must still be able to record that failure. */
export async function closeRun(
  { status, failure }: InputOf<typeof contracts.closeRun>,
  { worker, store, runId, execution, signal }: StepScope,
): Promise<RunSummary> {
  await store.runs.close(runId, status, failure);
  const run = await store.runs.get(runId);
  const summary = await (status === 'completed' ? summarizeQuickly(store, run) : summarize(store, run));
  await store.runs.setSummary(runId, summary);

  const backend = worker.catalog.find(run.key)?.backend;
  if (backend?.name === run.spec.backend)
    await backend?.closeRun(backendContext({ store, run, execution, signal }), status);
  reportRun(summary);
  return summary;
}
