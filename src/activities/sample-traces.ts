import { Context } from '@temporalio/activity';
import { beginWindow } from '../engine/begin-window';
import type { StepScope } from '../engine/run-scope';
import type { Firing } from '../runs/window';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { describeFiring } from './describe-firing';

export async function sampleTraces(
  input: InputOf<typeof contracts.sampleTraces>,
  scope: StepScope,
): Promise<OutputOf<typeof contracts.sampleTraces>> {
  const monitor = scope.worker.catalog.get('monitor', input.monitor);
  const existing = await scope.store.runs.find(scope.runId);
  const { total, window } = await beginWindow(existing, monitor, input, await firingOf(input), scope);
  return { total, continued: (existing?.pass ?? 0) > 0, window };
}

async function firingOf({
  schedule,
  scheduledAt,
}: InputOf<typeof contracts.sampleTraces>): Promise<Firing | undefined> {
  if (schedule === undefined) return undefined;
  try {
    return await describeFiring(Context.current().client, schedule, scheduledAt);
  } catch {
    // As when the schedule has been deleted. The window is still scored, and an alert too many is the lesser harm.
    return { isBackfill: false, scheduleBegan: 0 };
  }
}
