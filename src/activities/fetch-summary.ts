import type { RunSummary } from '../steps/summary';
import { summarize } from '../store/stored-run';
import { backendContext, enterRun, type StepScope } from './run-scope';

export async function fetchSummary(_input: unknown, step: StepScope): Promise<RunSummary> {
  const scope = await enterRun(step);
  const { store, run, definition } = scope;
  const summary = await summarize(store, run, await definition.backend?.fetchSummary(backendContext(scope)));
  await store.runs.setSummary(run.id, summary);
  return summary;
}
