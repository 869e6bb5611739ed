import { backendContext, enterRun, type StepScope } from '../engine/run-scope';
import { missedGates } from '../runs/gates';
import type { RunSummary } from '../steps/summary';
import { summarize } from '../store/stored-run';

export async function fetchSummary(_input: unknown, step: StepScope): Promise<RunSummary> {
  const scope = await enterRun(step);
  const { store, definition } = scope;
  const run = { ...scope.run, baseline: undefined };
  const local = await summarize(store, run);
  const remote = await definition.backend?.fetchSummary(backendContext(scope), local);
  const summary = remote === undefined ? local : await summarize(store, run, remote);
  await store.runs.setSummary(run.id, summary);
  // A run is no pass while it runs, but this step tells how the gates stand so far.
  return summary.status === 'running' ? { ...summary, passed: missedGates(summary).length === 0 } : summary;
}
