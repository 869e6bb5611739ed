import { ApplicationFailure, Context } from '@temporalio/activity';
import { classify, describeFault, ExplainedFault, type Fault } from '../engine/allow-list';
import { retryDelay } from '../engine/backoff';
import { countRetry } from '../engine/metrics';
import type { WorkerState } from '../engine/worker-state';
import { EvalsError, evalsError, messageOf } from '../errors/errors';
import { redact } from '../errors/secrets';
import type { ImplementedStep, RetryPolicy, Step } from '../steps/define-step';
import { meaningOf } from '../steps/failures';
import { describeIssues } from '../steps/inputs';
import { isStoreError } from '../store/database';
import { plainFailure } from './failure';

/**
 * Temporal Cloud bills each heartbeat that reaches it. The SDK sends the first at once and then throttles them, by
 * default to one in 8 s. So a step of under 3 s costs none, and one of under 11 s costs one.
 */
export const HEARTBEAT_MS = 3000;
const STORE_RETRY: RetryPolicy = { maximumAttempts: Infinity, initialInterval: 1000, maximumInterval: 30_000 };

/** The worker that runs an activity. */
export interface Host {
  state(): Promise<WorkerState>;
  heartbeatMs: number;
}

/** Finds a policy that overrides the step's own, such as the one in a run's definition. */
export type PolicyLookup = (input: unknown) => Promise<RetryPolicy | undefined>;

/** Makes a step's activity: it validates both directions, heartbeats, and applies the retry allow-list. */
export function toActivity(
  implemented: ImplementedStep,
  host: Host,
  findPolicy?: PolicyLookup,
): (input: unknown) => Promise<unknown> {
  const { step } = implemented;
  return async (given) => {
    const context = Context.current();
    const { namespace, isLocal, workflowExecution } = context.info;
    const workflowId = workflowExecution?.workflowId ?? context.info.activityId;
    // Temporal's attempt number also counts deaths and deploys, so upstream faults travel in the heartbeat.
    let faults = typeof context.info.heartbeatDetails === 'number' ? context.info.heartbeatDetails : 0;
    const heartbeats = isLocal ? undefined : setInterval(() => context.heartbeat(faults), host.heartbeatMs);
    let input: unknown;
    try {
      input = validate(step, 'input', given);
      const output = await implemented.handler(input, { signal: context.cancellationSignal, namespace, workflowId });
      return validate(step, 'output', output);
    } catch (error) {
      if (context.cancellationSignal.aborted) throw interruption(context);
      if (error instanceof ApplicationFailure) throw error;
      if (EvalsError.is(error)) {
        const nonRetryable = !meaningOf(error.type).retried;
        throw plainFailure({ message: redact(error.message), type: error.type, nonRetryable });
      }

      const isExplained = error instanceof ExplainedFault;
      const fault = isExplained ? error.fault : classify(error);
      if (isStoreError(error) && fault.retryable) {
        throw retryable(
          fault,
          'StoreUnavailable',
          `The store cannot be reached (${fault.cause})`,
          STORE_RETRY,
          context.info.attempt,
        );
      }
      const failed = isExplained ? error.message : `${step.id} failed: ${describeFault(fault)}`;
      const policy = (await findPolicy?.(input).catch(() => undefined)) ?? step.retry;
      if (fault.retryable && ++faults < policy.maximumAttempts) {
        if (!isLocal) context.heartbeat(faults);
        throw retryable(fault, 'UpstreamFailed', failed, policy, faults);
      }

      const type = fault.retryable || fault.status !== undefined ? 'UpstreamFailed' : 'StepFailed';
      if (isExplained) throw plainFailure({ type, message: failed, nonRetryable: true });
      const message = redact(`${step.id} failed: ${messageOf(error)}`);
      await host
        .state()
        .then((state) => state.store(namespace).stepErrors.set(workflowId, { type, message }))
        .catch(() => undefined);
      const attempts = faults > 1 ? `, after ${faults} attempts` : '';
      const pointer = `For the full text, run "temporal-evals show ${workflowId}".`;
      throw plainFailure({ type, message: `${failed}${attempts}. ${pointer}`, nonRetryable: true });
    } finally {
      clearInterval(heartbeats);
    }
  };
}

function validate(step: Step, side: 'input' | 'output', value: unknown): unknown {
  const result = step[side].safeParse(value);
  if (result.success) return result.data;
  throw evalsError(
    side === 'input' ? 'InvalidInput' : 'InvalidOutput',
    `The ${side} of ${step.id} is wrong: ${describeIssues(result.error)}`,
  );
}

function interruption({ cancellationDetails, cancellationSignal }: Context): unknown {
  return cancellationDetails?.workerShutdown === true
    ? plainFailure({ type: 'WorkerStopped', message: 'The worker was stopped', category: 'BENIGN' })
    : cancellationSignal.reason;
}

function retryable(fault: Fault, type: string, message: string, policy: RetryPolicy, faults: number): Error {
  countRetry(fault.cause);
  return plainFailure({ type, message, nextRetryDelay: retryDelay(policy, faults, fault.retryAfterMs) });
}
