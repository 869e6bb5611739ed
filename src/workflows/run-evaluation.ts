import { workflowInfo } from '@temporalio/workflow';
import type { GatedSummary } from '../steps/comparison';
import { type EvaluationInput, evaluationInput, SCHEDULE_PREFIX } from '../steps/inputs';
import { parseInput, runSegment, scheduleId } from './segment';
import { steps } from './steps';

/**
 * Runs an evaluation over its dataset. The workflow's id is the run's id, and starting a closed run's id again
 * redoes only its errors and pending rows.
 */
export function runEvaluation(input: EvaluationInput): Promise<GatedSummary>;
export async function runEvaluation(given: unknown, carried?: unknown): Promise<GatedSummary> {
  const input = parseInput(evaluationInput, given, '{"evaluation":"my-key"}');
  const { waitForSummaryMs, ...toLoad } = input;
  const key = input.evaluation;
  const scheduled = scheduleId() === SCHEDULE_PREFIX + key || undefined;
  const load = (execution: string) => {
    // A reset redoes what is left as a retry does, also after an edit.
    const wasReset = execution !== workflowInfo().firstExecutionRunId;
    return steps.loadRows({ ...toLoad, scheduled, ...(wasReset && { retry: true }), execution }, { summary: key });
  };
  // Once the store has the rows, later segments need not repeat them.
  return runSegment({ key, load, waitForSummaryMs }, { again: input, next: { ...input, rows: undefined } }, carried);
}
