import { publishRun } from '../engine/publishing/publish-run';
import type { StepScope } from '../engine/run-scope';
import type * as contracts from '../steps/contracts';
import type { OutputOf } from '../steps/define-step';

export async function publishEvents(
  _input: unknown,
  step: StepScope,
): Promise<OutputOf<typeof contracts.publishEvents>> {
  const run = await step.store.runs.get(step.runId);
  return { sent: await publishRun(step.worker.catalog.get(run.spec.kind, run.key), run, step) };
}
