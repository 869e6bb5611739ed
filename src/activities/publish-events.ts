import { invalidInput } from '../common/errors';
import { publishRun } from '../engine/publishing/publish-run';
import type { StepScope } from '../engine/run-scope';
import { isWindowRun } from '../runs/window';
import type * as contracts from '../steps/contracts';
import type { OutputOf } from '../steps/define-step';

export async function publishEvents(
  _input: unknown,
  step: StepScope,
): Promise<OutputOf<typeof contracts.publishEvents>> {
  const run = await step.store.runs.get(step.runId);
  if (!isWindowRun(run)) throw invalidInput(`Run "${run.id}" is of an evaluation, and only monitors publish.`);
  return { sent: await publishRun(step.worker.catalog.get('monitor', run.key), run, step) };
}
