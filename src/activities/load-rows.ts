import { beginRun, inputOf } from '../engine/begin-run';
import { continueRun } from '../engine/continue-run';
import type { StepScope } from '../engine/run-scope';
import { isLoaded } from '../runs/run';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';

export async function loadRows(
  given: InputOf<typeof contracts.loadRows>,
  scope: StepScope,
): Promise<OutputOf<typeof contracts.loadRows>> {
  const existing = await scope.store.runs.find(scope.runId);
  const { retry, rows, allowChanged, cache = existing?.spec.cache } = given;
  const input =
    retry === true && existing !== undefined ? { ...inputOf(existing), retry, rows, allowChanged, cache } : given;
  const definition = scope.worker.catalog.get('evaluation', input.evaluation);

  const isContinued = existing !== undefined && isLoaded(existing);
  if (isContinued) await continueRun(existing, definition, input, scope);
  const run = isContinued ? existing : await beginRun(definition, input, scope);
  // A run with no pass is this step's own work, from an attempt whose answer was lost.
  return { total: run.total, continued: run.pass > 0 };
}
