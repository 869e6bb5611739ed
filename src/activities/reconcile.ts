import { backendContext, enterRun, type StepScope } from '../engine/run-scope';
import type * as contracts from '../steps/contracts';
import type { OutputOf } from '../steps/define-step';

export async function reconcile(_input: unknown, step: StepScope): Promise<OutputOf<typeof contracts.reconcile>> {
  const scope = await enterRun(step);
  const { store, run, definition } = scope;
  await definition.backend?.reconcile(backendContext(scope));
  const version = await store.evaluations.reconcile(run.spec.config);
  await store.runs.setEvaluationVersion(run.id, version);
  return { key: run.key, version };
}
