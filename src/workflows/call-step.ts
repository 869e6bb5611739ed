import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  type ActivityOptions,
  scheduleActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { z } from 'zod';
import { SPARE_ATTEMPTS, type Step } from '../steps/define-step';
import type { FailureType } from '../steps/failures';
import type { RunFailure } from '../steps/summary';

/**
 * Runs a step as an activity, with the timeouts and retry policy of its contract.
 *
 * @param options Overrides those, or gives the activity a `summary` for the Temporal UI.
 */
export function callStep<Input extends z.ZodType, Output extends z.ZodType>(
  step: Step<Input, Output>,
  input: z.input<Input>,
  options: Partial<ActivityOptions> = {},
): Promise<z.output<Output>> {
  return scheduleActivity(step.activityType, [input], {
    startToCloseTimeout: step.timeouts.startToClose,
    heartbeatTimeout: step.timeouts.heartbeat,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ...options,
    // The activity counts upstream faults and sets their delays. This policy is for attempts that could not.
    retry: {
      initialInterval: 1000,
      backoffCoefficient: 1,
      maximumAttempts: step.retry.maximumAttempts + SPARE_ATTEMPTS,
      ...options.retry,
    },
  });
}

/** The type and message of whatever a step or the workflow's own code threw. */
export function failureOf(error: unknown): RunFailure {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  if (cause instanceof ApplicationFailure) return { type: cause.type ?? 'Error', message: cause.message };
  if (error instanceof ActivityFailure && cause instanceof TimeoutFailure) {
    return { type: 'WorkerLost', message: `No worker finished ${error.activityType}: ${cause.message}` };
  }
  return { type: 'Error', message: cause instanceof Error ? cause.message : String(cause) };
}

/** What a step's failure carries, if it is of this type. */
export function detailsOf(error: unknown, type: FailureType): unknown {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  return cause instanceof ApplicationFailure && cause.type === type ? cause.details?.[0] : undefined;
}

/** A failure that its message explains. A stack trace would only bury that message in the Temporal UI. */
export function plainFailure({ type, message }: RunFailure, ...details: unknown[]): ApplicationFailure {
  return Object.assign(ApplicationFailure.nonRetryable(message, type, ...details), { stack: '' });
}
