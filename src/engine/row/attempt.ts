import { messageOf } from '../../common/errors';
import { redact } from '../../common/secrets';
import { plainResult, type Result, type ResultPayload } from '../../runs/result';
import { PACED_ATTEMPTS } from '../../steps/contracts';
import { isStoreError } from '../../store/database';
import { classify, type Fault } from '../allow-list';
import { retryDelay } from '../backoff';
import { countRetry } from '../metrics';
import { Call } from './call';
import type { RowState } from './row-state';

const MAX_MESSAGE_CHARS = 8000;

/** How a task or a scorer ended when it did not fail. */
export interface Finished {
  state: 'done' | 'skipped';
  score?: number;
  payload: Partial<ResultPayload>;
}

export interface Retry {
  delayMs: number;
  slot: string;
  fault: Fault;
}

/**
 * Makes one attempt at one slot of a row, and checkpoints how it went. A failure of the work is a result and
 * not an exception, which is what isolates rows and scorers. Gives a retry when one is due.
 *
 * @param keep Stores what belongs to a success, outside the timeout, and gives what stands.
 * @param salvage Stores what a failure left behind, once no retry is due.
 */
export async function attempt(
  state: RowState,
  slot: string,
  work: (call: Call) => Promise<Finished>,
  keep?: (finished: Finished) => Promise<Finished>,
  salvage?: () => Promise<ResultPayload['evidence']>,
): Promise<Retry | undefined> {
  const { run, definition, worker, signal } = state.scope;
  const earlier = state.slots.get(slot);
  const previous = earlier?.pass === run.pass ? earlier : undefined;
  const pacer = worker.pacers.get(`${run.ref} ${run.pass} ${slot}`);
  const stretch = await pacer.admit(signal);

  const call = new Call();
  const startedAt = Date.now();
  let latencyMs: number | undefined;
  const resultOf = (ending: Result['state'], payload: Partial<ResultPayload>): Result => {
    const usage = call.recorder.unbilled;
    return Object.assign(
      plainResult(slot, ending, run.pass, { startedAt, latencyMs: latencyMs ?? Date.now() - startedAt, ...payload }),
      {
        usage,
        faults: previous?.faults ?? 0,
        throttles: previous?.throttles ?? 0,
        passTokens: (previous?.passTokens ?? 0) + usage.inputTokens + usage.outputTokens,
      },
    );
  };

  let finished: Finished;
  try {
    finished = await call.run(() => work(call), definition.rowTimeout, signal);
    latencyMs = Date.now() - startedAt;
    pacer.accepted();
    if (keep !== undefined) finished = await keep(finished);
  } catch (error) {
    if (signal.aborted || isStoreError(error)) {
      // No fault of the row's. Only its tokens need recording.
      const interrupted = resultOf('retrying', {});
      if (signal.aborted && interrupted.passTokens > (previous?.passTokens ?? 0)) await state.commit(interrupted);
      throw error;
    }
    const fault = classify(error);
    const message = redact(messageOf(error)).slice(0, MAX_MESSAGE_CHARS);
    const result = resultOf('error', { message, host: fault.host, shared: fault.shared || fault.retryable });
    result.cause = fault.cause;

    // A 429 that neither says when to come back nor lets any other call through is an outage, not a pace.
    const isPace = fault.retryAfterMs !== undefined || pacer.lastAcceptedAt > (previous?.payload.startedAt ?? 0);
    if (fault.rateLimited && isPace && result.throttles < PACED_ATTEMPTS) result.throttles++;
    else result.faults++;
    if (fault.rateLimited) pacer.refused(stretch, retryDelay(definition.retry, 1, fault.retryAfterMs));
    if (fault.retryable && result.faults < definition.retry.maximumAttempts) result.state = 'retrying';
    else result.payload.evidence = await salvage?.();

    if ((await state.commit(result)).state !== 'retrying') return undefined;
    countRetry(fault.cause, run.key);
    return { slot, fault, delayMs: retryDelay(definition.retry, result.faults, fault.retryAfterMs) };
  }
  await state.commit(Object.assign(resultOf(finished.state, finished.payload), { score: finished.score ?? null }));
  return undefined;
}
