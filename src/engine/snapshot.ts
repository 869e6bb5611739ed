import type { Loading } from '../backends/backend';
import { evalsError } from '../common/errors';
import type { Definition } from '../definitions/definition';
import type { RunRecord, RunSpec } from '../runs/run';
import type { StepScope } from './run-scope';

/** Records a run once `write` has put all its rows under a draft ref. If that fails, nothing is left. */
export async function snapshot(
  spec: RunSpec,
  { store, runId }: StepScope,
  write: (ref: string) => Promise<number>,
): Promise<RunRecord> {
  const ref = await store.rows.newDraft(runId);
  try {
    const run = await store.runs.create({ id: runId, ref, total: await write(ref), spec });
    await store.rows.discardDrafts(runId);
    return run;
  } catch (error) {
    await store.rows.discardDrafts(runId, ref).catch(() => undefined);
    throw error;
  }
}

/** Where a pass runs, which is where `retry` will look. */
export function placeOf(definition: Definition, { workflowId, taskQueue }: StepScope) {
  const file = definition.entryFile ?? definition.file;
  return { kind: definition.kind, workflowId, taskQueue, file, backend: definition.backend?.name };
}

export async function prepareBackend(
  definition: Definition,
  { config }: RunSpec,
  { store, runId, execution, signal }: StepScope,
  loading: Loading = {},
): Promise<void> {
  const state = store.backendState(runId);
  await definition.backend?.prepare?.({ runId, execution, config, signal, state, ...loading }, definition);
}

export function refuseOtherKey(run: RunRecord, { kind, key }: Definition): void {
  if (run.key === key && run.spec.kind === kind) return;
  throw evalsError(
    'ConfigurationChanged',
    `Run "${run.id}" belongs to the ${run.spec.kind} "${run.key}", not to "${key}". Use a new id.`,
  );
}
