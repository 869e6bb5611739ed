import { Context } from '@temporalio/activity';
import type { Evaluation } from '../definitions/evaluation';
import { baselineAskedFor, baselineOfSchedule } from '../engine/baseline/baseline';
import { beginRun, inputOf, type LoadInput } from '../engine/loading/begin-run';
import { continueRun } from '../engine/loading/continue-run';
import { placeOf } from '../engine/loading/snapshot';
import type { StepScope } from '../engine/run-scope';
import { beginWindow } from '../engine/windows/begin-window';
import { invalidDefinition } from '../errors/errors';
import { isLoaded, NO_ROWS, type RunRecord } from '../runs/run';
import type { Firing } from '../runs/window';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import type { EvaluationInput } from '../steps/inputs';
import { describeFiring } from './describe-firing';

export async function loadRows(
  given: InputOf<typeof contracts.loadRows>,
  scope: StepScope,
): Promise<OutputOf<typeof contracts.loadRows>> {
  const existing = await scope.store.runs.find(scope.runId);
  // A schedule's input holds nothing but the key, so a second attempt at this step goes on as a retry does.
  const isRetry = given.retry ?? given.scheduled;
  const input = isRetry && existing !== undefined ? inputOfRetry(existing, { ...given, retry: true }) : given;
  const definition = scope.worker.catalog.get('evaluation', input.evaluation);

  const isContinued = existing !== undefined && isLoaded(existing);
  if (isContinued) await continueRun(existing, definition, input, scope);
  const isScheduled = given.scheduled ?? existing?.spec.isScheduled;
  const run = isContinued
    ? existing
    : await beginRun(definition, isScheduled ? await scheduledInput(definition, scope) : input, scope);
  // A run with no pass is this step's own work, from an attempt whose answer was lost.
  return { total: run.total, continued: run.pass > 0 };
}

/** The run's own input, with the few things that a retry may change. */
function inputOfRetry(run: RunRecord, given: EvaluationInput): EvaluationInput {
  const { retry, rows, allowChanged, cache = run.spec.cache, batchApi = run.spec.batchApi } = given;
  const { reference: baseline, alpha, minPaired } = baselineAskedFor(given, run.spec.baseline) ?? {};
  return { ...inputOf(run), retry, rows, allowChanged, cache, batchApi, baseline, alpha, minPaired };
}

/** What the definition's schedule asks for. The run is recorded first, so that whatever refuses it raises an alert. */
async function scheduledInput(definition: Evaluation, scope: StepScope): Promise<LoadInput> {
  const { key, schedule } = definition;
  const config = { key, params: {}, generation: {}, scorers: [] };
  const spec = { ...placeOf(definition, scope), config, givenParams: {}, labels: {}, isScheduled: true };
  await scope.store.runs.create({ id: scope.runId, ref: NO_ROWS, total: 0, spec });
  if (schedule === undefined) {
    throw invalidDefinition(
      `On this worker, "${key}" has no schedule. Restart the workers with the file that has it, or run "temporal-evals monitor delete ${key}".`,
    );
  }
  const baseline = await baselineOfSchedule(scope.store, definition);
  // A cached reply would hide the very change in a model that the schedule is there to find.
  return { evaluation: key, params: schedule.params, baseline, cache: false, stopEarly: false, scheduled: true };
}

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
