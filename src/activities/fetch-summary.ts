import type { RunSummary } from '../steps/summary';
import { summarize } from '../store/stored-run';
import { backendContext, enterRun, type StepScope } from '../engine/run-scope';

export async function fetchSummary(_input: unknown, step: StepScope): Promise<RunSummary> {
  const scope = await enterRun(step);
  const { store, run, definition } = scope;
  const local = await summarize(store, run);
  const remote = await definition.backend?.fetchSummary(backendContext(scope), local);
  const summary = remote === undefined ? local : await summarize(store, run, remote);
  await store.runs.setSummary(run.id, summary);
  return summary;
}
