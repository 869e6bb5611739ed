import { EvalsError, messageOf } from '../../errors/errors';
import { redact } from '../../errors/secrets';
import { plainResult, type Result, type ResultPayload, TASK_SLOT } from '../../runs/result';
import { isAllReused } from '../../runs/spending';
import { meaningOf } from '../../steps/failures';
import { isStoreError } from '../../store/database';
import { classify, type Fault } from '../allow-list';
import { retryDelay } from '../backoff';
import { countRetry } from '../metrics';
import { BatchedCalls } from './batched-calls';
import type { Lane } from './lanes';
import { asksForLongWait, isUnanswered, planRetry } from './retry-plan';
import type { RowState } from './row-state';
import { Expenses, SlotCall, Turn } from './slot-call';

const MAX_MESSAGE_CHARS = 8000;

/** How a task or a scorer ended when it did not fail. */
export interface Finished {
  state: 'done' | 'skipped';
  score?: number;
  payload: Partial<ResultPayload>;
}

/**
 * Makes one attempt at one slot of a row, and checkpoints how it went. A failure of the work is a result and
 * not an exception, which is what isolates rows and scorers. A slot that is to be tried again records its wait.
 *
 * @param keep Stores what belongs to a success, if anything, outside the timeout, and gives what stands.
 * @param salvage Stores what a failure left behind, once no retry is due.
 */
export async function attempt(
  state: RowState,
  slot: string,
  work: (call: SlotCall) => Promise<Finished>,
  keep?: (finished: Finished) => Promise<Finished> | undefined,
  salvage?: (call: SlotCall) => Promise<ResultPayload['evidence']>,
): Promise<void> {
  const { notes, claim } = state;
  const { run, definition, worker, origin, holder } = state.scope;
  const lane = worker.lanes.get(state.scope, slot);
  const turn = new Turn(state, slot, lane.pacer);
  // Work that may be reused waits for the pacer only when it comes to a call that it has to pay for.
  const mayReuse = (origin.cacheMaxAge !== undefined || origin.keepsScores === true) && !lane.makesOwnCalls;
  if (!(mayReuse ? state.mayPayAtOnce(slot) || (await state.mayPay(slot)) : turn.hasCome() || (await turn.wait())))
    return;

  const earlier = state.slots.get(slot);
  const previous = earlier?.pass === run.pass ? earlier : undefined;
  const expenses = new Expenses(state, slot);
  const call = new SlotCall(expenses, turn);
  if (run.spec.batchApi !== undefined) call.batched = new BatchedCalls(state, slot, call);
  const { stopwatch } = call;
  const watched = lane.outage.begin(previous === undefined);
  let latencyMs: number | undefined;

  function resultOf(ending: Result['state'], payload: Partial<ResultPayload>): Result {
    const times = { startedAt: stopwatch.startedAt, latencyMs: latencyMs ?? stopwatch.latencyMs };
    if (call.workflow !== undefined) payload.workflow = call.workflow;
    const result = plainResult(slot, ending, run.pass, Object.assign(times, payload));
    if (previous === undefined) return result;
    return { ...result, faults: previous.faults, throttles: previous.throttles, passTokens: previous.passTokens };
  }

  function commit(result: Result): Promise<Result> {
    const { batched } = call;
    const standing = expenses.commit(result);
    return batched === undefined ? standing : standing.then(() => batched.end(result)).then(() => standing);
  }

  function tellLane(fault: Fault): void {
    const wait = previous?.payload.wait;
    if (previous !== undefined && wait?.kind === 'outage' && wait.since !== undefined)
      lane.outage.adopt(wait.since, previous.payload.startedAt);
    if (isUnanswered(fault)) lane.outage.unanswered(watched);
    else lane.outage.forget(watched);
    notes.wasThrottled ||= fault.rateLimited;
    if (!fault.rateLimited || asksForLongWait(fault)) return;
    lane.makesOwnCalls ||= turn.window === undefined;
    lane.pacer.refused(turn.window, retryDelay(definition.retry, 1, fault.retryAfterMs));
  }

  async function recordFailure(error: unknown): Promise<void> {
    const fault = classify(error);
    const message = redact(messageOf(error)).slice(0, MAX_MESSAGE_CHARS);
    const result = resultOf('error', { message, host: fault.host, shared: fault.shared || fault.retryable });
    if (EvalsError.is(error) && meaningOf(error.type).halts) notes.halt = message.replace(/\.$/, '');
    tellLane(fault);
    const patienceMs = isUnanswered(fault) ? await patienceFor(state, lane, slot) : 0;
    const { faults, throttles, wait } = planRetry({
      fault,
      previous,
      policy: definition.retry,
      patienceMs,
      service: lane.outage,
    });

    Object.assign(result, { cause: fault.cause, faults, throttles });
    result.payload.wait = wait;
    if (wait === undefined) result.payload.evidence = await salvage?.(call);
    else result.state = 'retrying';
    if ((await commit(result)).state === 'retrying') countRetry(fault.cause, run.key);
  }

  let finished: Finished;
  try {
    finished = await call.run(() => work(call), definition.rowTimeout, claim.controller);
    latencyMs = stopwatch.latencyMs;
    if (expenses.total.made > 0) notes.callMs = (notes.callMs ?? 0) + stopwatch.workedMs;
    if (finished.state === 'done' && !isAllReused(expenses.total)) lane.outage.answered(watched);
    else lane.outage.forget(watched);
    const kept = keep?.(finished);
    if (kept !== undefined) finished = await kept;
  } catch (error) {
    latencyMs ??= stopwatch.latencyMs;
    // Whoever takes over an expired claim counts its calls.
    if (call.wait === undefined && holder.holds(claim)) call.countUnanswered(call.inFlight.size);
    call.inFlight.clear();
    await Promise.allSettled(call.cleanups);
    const isInterrupted = claim.controller.aborted || call.isSuperseded || call.wait !== undefined;
    if (!isInterrupted && !isStoreError(error)) return recordFailure(error);
    // The row is not at fault, so only what it spent needs recording.
    lane.outage.forget(watched);
    if (call.wait !== undefined) await commit(resultOf('retrying', { wait: call.wait }));
    else if (isInterrupted) await expenses.settle();
    else throw error;
    return;
  }
  const result = resultOf(finished.state, finished.payload);
  result.score = finished.score ?? null;
  const saving = slot === TASK_SLOT || call.batched !== undefined ? commit(result) : expenses.commitScore(result);
  if (saving !== undefined) await saving;
}

/** A service is worth waiting for once it has answered in this pass, on any worker. */
async function patienceFor(state: RowState, lane: Lane, slot: string): Promise<number> {
  const { store, run, definition } = state.scope;
  const { maxOutage = 0 } = definition;
  if (maxOutage === 0 || lane.outage.answeredAt > 0) return maxOutage;
  lane.answeredElsewhere ||= await state.patiently(() => store.results.hasSuccess(run.ref, run.pass, slot));
  return lane.answeredElsewhere ? maxOutage : 0;
}
