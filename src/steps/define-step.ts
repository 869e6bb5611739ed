import type { z } from 'zod';

/** Durations are milliseconds. */
export interface StepTimeouts {
  /** The longest that one attempt may take. Default: 5 minutes. */
  startToClose: number;
  /** How soon a dead worker is noticed. Steps heartbeat by themselves. Default: 10 seconds. */
  heartbeat: number;
}

/** Applies to the failures on the allow-list: network, 404, 429 and 5xx. Durations are milliseconds. */
export interface RetryPolicy {
  /** Counts upstream faults only, not a worker's death or a lost store. Default: 4. */
  maximumAttempts: number;
  /** The first delay, which then doubles. Default: 1 second. */
  initialInterval: number;
  /** Default: 1 minute. `Retry-After` may ask for more. */
  maximumInterval: number;
}

export const DEFAULT_RETRY: RetryPolicy = { maximumAttempts: 4, initialInterval: 1000, maximumInterval: 60_000 };

/** The delay before a service that has been away this long is tried again. */
export const probeDelay = (awayMs: number): number => Math.ceil(Math.min(Math.max(awayMs / 4, 1000), 30_000));

/** Attempts that a step gets beside its upstream faults: for deploys, dead workers and a lost store. */
export const SPARE_ATTEMPTS = 20;

export interface StepContext {
  /** Aborts on cancel, and when the worker stops. */
  signal: AbortSignal;
  namespace: string;
  workflowId: string;
}

export interface StepOptions<Input extends z.ZodType, Output extends z.ZodType> {
  /** Letters and digits. The activity type is `evals.<id>`. */
  id: string;
  description: string;
  input: Input;
  output: Output;
  timeouts?: Partial<StepTimeouts>;
  retry?: Partial<RetryPolicy>;
}

/** One contract, which types both the workflow's call and the activity. */
export interface Step<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  readonly id: string;
  readonly activityType: string;
  readonly description: string;
  readonly input: Input;
  readonly output: Output;
  readonly timeouts: StepTimeouts;
  readonly retry: RetryPolicy;
  /** Pairs the contract with its code, for `evalsPlugin({ steps })`. */
  implement(
    handler: (input: z.output<Input>, context: StepContext) => z.input<Output> | Promise<z.input<Output>>,
  ): ImplementedStep;
}

export interface ImplementedStep {
  readonly step: Step;
  /** Takes input that the step's schema has parsed. */
  handler(input: unknown, context: StepContext): unknown;
}

/**
 * Defines a step. Keep it in a file with no I/O, so that workflows can import it too.
 *
 * ```ts
 * export const notify = defineStep({
 *   id: 'notify',
 *   description: 'Posts a message to the team.',
 *   input: z.object({ text: z.string() }),
 *   output: z.object({ posted: z.boolean() }),
 * });
 * ```
 */
export function defineStep<Input extends z.ZodType, Output extends z.ZodType>(
  options: StepOptions<Input, Output>,
): Step<Input, Output> {
  if (!/^[a-z][\w.-]*$/i.test(options.id)) {
    throw new TypeError(
      `defineStep: id must be a letter followed by letters, digits, ".", "_" or "-" (got "${options.id}")`,
    );
  }
  const step: Step<Input, Output> = {
    ...options,
    activityType: `evals.${options.id}`,
    timeouts: { startToClose: 5 * 60_000, heartbeat: 10_000, ...options.timeouts },
    retry: { ...DEFAULT_RETRY, ...options.retry },
    implement: (handler) => ({ step, handler }),
  };
  return step;
}

export type InputOf<Contract extends Step> = z.output<Contract['input']>;
export type OutputOf<Contract extends Step> = z.output<Contract['output']>;
