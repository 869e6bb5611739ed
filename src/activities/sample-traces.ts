import { beginWindow } from '../engine/begin-window';
import type { StepScope } from '../engine/run-scope';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';

export async function sampleTraces(
  input: InputOf<typeof contracts.sampleTraces>,
  scope: StepScope,
): Promise<OutputOf<typeof contracts.sampleTraces>> {
  const monitor = scope.worker.catalog.get('monitor', input.monitor);
  const existing = await scope.store.runs.find(scope.runId);
  const { total, window } = await beginWindow(existing, monitor, input, scope);
  return { total, continued: (existing?.pass ?? 0) > 0, window };
}
