import type { Loading } from '../../backends/backend';
import type { Definition } from '../../definitions/definition';
import { evalsError } from '../../errors/errors';
import { assertPriced } from '../../models/price';
import { NO_ROWS, type RunRecord, type RunSpec } from '../../runs/run';
import { checkBatchApi } from '../provider-batches/setting';
import type { StepScope } from '../run-scope';

/**
 * Records a run, and gives it its rows once `write` has put them all under a draft ref. If that fails, the record stays
 * with no rows, to hold the cause.
 */
export async function snapshot(
  spec: RunSpec,
  { store, runId }: StepScope,
  write: (ref: string) => Promise<Pick<RunRecord, 'total' | 'spec'>>,
): Promise<RunRecord> {
  await store.runs.create({ id: runId, ref: NO_ROWS, total: 0, spec });
  const ref = await store.rows.newDraft(runId);
  try {
    const run = await store.runs.create({ id: runId, ref, ...(await write(ref)) });
    await store.rows.discardDrafts(runId);
    return run;
  } catch (error) {
    await store.rows.discardDrafts(runId, ref).catch(() => undefined);
    throw error;
  }
}

/** What a pass records beside its configuration: where it runs, which is where `retry` will look, and the rubrics. */
export function placeOf(definition: Definition, { workflowId, taskQueue, execution }: StepScope) {
  const file = definition.entryFile ?? definition.file;
  const { kind, backend, scorers } = definition;
  const rubrics = Object.fromEntries(scorers.flatMap(({ name, rubric }) => (rubric ? [[name, rubric] as const] : [])));
  const passMarks = Object.fromEntries(
    scorers.flatMap(({ name, passMark, threshold }) => (passMark ? [[name, passMark(threshold)] as const] : [])),
  );
  return { kind, workflowId, taskQueue, execution, file, backend: backend?.name, rubrics, passMarks };
}

/** The last step of loading, at which a budget or a backend may still refuse the pass. */
export async function preparePass(
  definition: Definition,
  spec: RunSpec,
  { store, runId, execution, signal }: StepScope,
  loading: Loading = {},
): Promise<void> {
  const { config, rescore } = spec;
  const task = definition.kind === 'evaluation' && rescore === undefined ? definition.task : undefined;
  // A model inside a user's own code is refused when it is called.
  const models = [task?.model?.(config.params), ...definition.scorers.map(({ model }) => model)].filter(
    (model) => model !== undefined,
  );
  checkBatchApi(definition, spec, models);
  if (definition.costBudget !== undefined) for (const model of models) await assertPriced(model);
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
