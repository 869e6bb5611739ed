import type { ActivityOptions } from '@temporalio/workflow';
import type { z } from 'zod';
import * as contracts from '../steps/contracts';
import { SPARE_ATTEMPTS, type Step } from '../steps/define-step';
import { callStep, detailsOf } from './call-step';

const callerOf =
  <Input extends z.ZodType, Output extends z.ZodType>(step: Step<Input, Output>) =>
  (input: z.input<Input>, options?: Partial<ActivityOptions>): Promise<z.output<Output>> =>
    callStep(step, input, options);

/** Temporal's bound on a row's attempts: the faults and paced 429s of its task and then of its scorers, and spares. */
export const rowAttempts = (maximumAttempts: number): number =>
  2 * (maximumAttempts + contracts.PACED_ATTEMPTS) + SPARE_ATTEMPTS;

/** A row that ends as an error fails its activity, so that the UI shows it. To the caller it is an outcome. */
async function evaluateRow(
  input: z.input<typeof contracts.evaluateRow.input>,
  options?: Partial<ActivityOptions>,
): Promise<contracts.RowOutcome> {
  try {
    return await callStep(contracts.evaluateRow, input, {
      summary: `Row ${input.index}`,
      retry: { maximumAttempts: rowAttempts(contracts.evaluateRow.retry.maximumAttempts) },
      ...options,
    });
  } catch (error) {
    const outcome = detailsOf(error, 'RowFailed');
    if (outcome === undefined) throw error;
    return outcome as contracts.RowOutcome;
  }
}

/** The built-in steps, for a workflow of your own. Those that work on one run take a `runId`, which by default is the workflow's id. */
export const steps = {
  loadRows: callerOf(contracts.loadRows),
  sampleTraces: callerOf(contracts.sampleTraces),
  reconcile: callerOf(contracts.reconcile),
  createRun: callerOf(contracts.createRun),
  evaluateRow,
  persistScores: callerOf(contracts.persistScores),
  fetchSummary: callerOf(contracts.fetchSummary),
  closeRun: callerOf(contracts.closeRun),
  publishEvents: callerOf(contracts.publishEvents),
  compareRuns: callerOf(contracts.compareRuns),
  /** Runs a step of your own, made with `defineStep`. */
  call: callStep,
};
