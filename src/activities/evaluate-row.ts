import type * as contracts from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import { plainFailure } from './failure';
import { RowRunner } from '../engine/row/row-runner';
import { enterRun, type StepScope } from '../engine/run-scope';

export async function evaluateRow(
  { index }: InputOf<typeof contracts.evaluateRow>,
  step: StepScope,
): Promise<contracts.RowOutcome> {
  const runner = new RowRunner(await enterRun(step), index + 1);
  const { retryInMs, trouble, ...outcome } = await runner.evaluate(index);
  if (trouble === undefined) return outcome;

  // Failing the activity is what shows the row and its cause in the Temporal UI. As BENIGN, it is not logged as a bug.
  const shown = { message: `Row ${index}: ${trouble}`, category: 'BENIGN' } as const;
  throw plainFailure(
    retryInMs === undefined
      ? { ...shown, type: 'RowFailed', nonRetryable: true, details: [outcome] }
      : { ...shown, type: 'RowRetrying', nextRetryDelay: retryInMs },
  );
}
