import { baselineAskedFor } from '../engine/baseline';
import { beginRun, inputOf } from '../engine/begin-run';
import { continueRun } from '../engine/continue-run';
import type { StepScope } from '../engine/run-scope';
import { isLoaded, type RunRecord } from '../runs/run';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import type { EvaluationInput } from '../steps/inputs';

export async function loadRows(
  given: InputOf<typeof contracts.loadRows>,
  scope: StepScope,
): Promise<OutputOf<typeof contracts.loadRows>> {
  const existing = await scope.store.runs.find(scope.runId);
  const input = given.retry === true && existing !== undefined ? inputOfRetry(existing, given) : given;
  const definition = scope.worker.catalog.get('evaluation', input.evaluation);

  const isContinued = existing !== undefined && isLoaded(existing);
  if (isContinued) await continueRun(existing, definition, input, scope);
  const run = isContinued ? existing : await beginRun(definition, input, scope);
  // A run with no pass is this step's own work, from an attempt whose answer was lost.
  return { total: run.total, continued: run.pass > 0 };
}

/** The run's own input, with the few things that a retry may change. */
function inputOfRetry(run: RunRecord, given: EvaluationInput): EvaluationInput {
  const { retry, rows, allowChanged, cache = run.spec.cache } = given;
  const { reference: baseline, alpha, minPaired } = baselineAskedFor(given, run.spec.baseline) ?? {};
  return { ...inputOf(run), retry, rows, allowChanged, cache, baseline, alpha, minPaired };
}
