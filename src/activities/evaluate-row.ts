import { Context } from '@temporalio/activity';
import { RowRunner } from '../engine/row/row-runner';
import { enterRun, type StepScope } from '../engine/run-scope';
import type * as contracts from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import { plainFailure } from './failure';

export async function evaluateRow(
  { index, afterDeath = Context.current().info.attempt > 1 }: InputOf<typeof contracts.evaluateRow>,
  step: StepScope,
): Promise<contracts.RowOutcome> {
  const runner = new RowRunner(await enterRun(step), { from: index, to: index + 1 }, afterDeath);
  const { retryInMs, wait, trouble, ...outcome } = await runner.evaluate(index);
  if (trouble === undefined) return outcome;

  // Failing the activity is what shows the row and its cause in the Temporal UI. As BENIGN, it is not logged as a bug.
  const shown = { message: `Row ${index}: ${trouble}`, category: 'BENIGN' } as const;
  if (wait !== undefined) {
    // The scheduler asks for this type back, and gives the row's place to another. For other callers, Temporal retries.
    const message = `Row ${index} waits for ${wait.reason} until ${new Date(wait.until).toISOString()}`;
    throw plainFailure({ ...shown, message, type: 'RowWaiting', nextRetryDelay: wait.delayMs, details: [wait] });
  }
  if (retryInMs !== undefined) throw plainFailure({ ...shown, type: 'RowRetrying', nextRetryDelay: retryInMs });
  throw plainFailure({ ...shown, type: 'RowFailed', nonRetryable: true, details: [outcome] });
}
