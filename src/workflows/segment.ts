import { continueAsNew, isCancellation, proxyLocalActivities, workflowInfo } from '@temporalio/workflow';
import type { z } from 'zod';
import { identifyExecution } from '../steps/contracts';
import type { GatedSummary } from '../steps/comparison';
import { type InputOf, type OutputOf, SPARE_ATTEMPTS } from '../steps/define-step';
import { describeIssues } from '../steps/inputs';
import { plainFailure } from './call-step';
import { outsidePass, type PassPlan, runPass } from './pass';
import type { PassState } from './pass-state';
import { Progress } from './progress';

const local = proxyLocalActivities<{
  'evals.identifyExecution': (input: InputOf<typeof identifyExecution>) => Promise<OutputOf<typeof identifyExecution>>;
}>({
  startToCloseTimeout: identifyExecution.timeouts.startToClose,
  retry: { maximumAttempts: SPARE_ATTEMPTS },
  summary: 'Checks for a reset',
});

// `workflowInfo().runId` would tell the same, but differs between a live run and an offline replay of its history.
const identify = async (continuedFrom?: string): Promise<string> =>
  (await local['evals.identifyExecution']({ continuedFrom })).execution;

/**
 * Runs a segment so that a reset to any of its events heals the run. Left alone, a reset replays the results that
 * history holds, failures included. So a segment notes the Temporal run id under which it began, and if it finds
 * another at its end, it starts over as a new pass, in which the store tells what is left to do.
 *
 * @param inputs The workflow's input for a new pass, and for this pass's next segment.
 */
export async function runSegment(
  plan: PassPlan,
  inputs: { again: unknown; next: unknown },
  secondArgument: unknown,
): Promise<GatedSummary> {
  const { continuedFromExecutionRunId } = workflowInfo();
  // Only this function passes a second argument. With one that is no state of ours, a new pass begins.
  const isCarried = continuedFromExecutionRunId !== undefined && 'report' in Object(secondArgument);
  const carried = isCarried ? (secondArgument as PassState) : undefined;
  // Before the first wait, so that a query right after the start is answered.
  const progress = new Progress(carried);
  const began = await outsidePass(plan, identify(carried && continuedFromExecutionRunId));
  const [end] = await Promise.allSettled([runPass(plan, began, progress, carried)]);
  if (end.status === 'rejected' && isCancellation(end.reason)) throw end.reason;

  if ((await outsidePass(plan, identify())) !== began) return continueAsNew(inputs.again);
  if (end.status === 'rejected') throw end.reason;
  return 'summary' in end.value ? end.value.summary : continueAsNew(inputs.next, end.value.carried);
}

/** Of the Temporal Schedule that started the workflow, if one did. */
export const scheduleId = (): string | undefined =>
  workflowInfo().typedSearchAttributes.get({ name: 'TemporalScheduledById', type: 'KEYWORD' });

/** Any other error would fail only the workflow task, which Temporal then retries for ever. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  example: string,
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const message = `The workflow's input is wrong: ${describeIssues(result.error)}. It looks like ${example}.`;
  throw plainFailure({ type: 'InvalidInput', message });
}
