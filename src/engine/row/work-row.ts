import { FORGOTTEN } from '../../runs/forgotten';
import type { RowEnding } from '../../runs/pass';
import {
  failedResult,
  needsWork,
  plainResult,
  receiptSlot,
  type Result,
  type Slots,
  TASK_SLOT,
  type Wait,
} from '../../runs/result';
import { NO_CHARGES } from '../../runs/spending';
import { SUSPECT_DEATHS } from '../../store/ledger';
import { describeFault } from '../allow-list';
import { drawsOf } from '../baseline/early-stop';
import { explainDeath, PROCESS_DIED, soloGate } from './deaths';
import { type Claim, NOT_STARTED } from './holder';
import { type RowScope, RowState } from './row-state';
import { runScorer } from './run-scorer';

/** The rows on either side of a lost one that tell which of its parts make paid calls. */
const NEIGHBOURS = 100;

const AWAITED: Record<Wait['kind'], string> = {
  outage: 'an outage to end',
  rateLimit: 'a rate limit',
  retryAfter: 'a Retry-After',
  backoff: 'another attempt',
  external: 'a reply',
};

/**
 * Makes one attempt at each slot of a claimed row that is due, and tells what came of it. The caller releases the claim
 * with that. It throws only when the store fails, and then releases the claim itself.
 */
export async function workRow(scope: RowScope, claim: Claim): Promise<RowEnding> {
  try {
    const state = new RowState(scope, claim);
    const worked = state.dueSlots().length > 0;
    const isRepeat =
      !worked && claim.from === 'asked' && [...claim.slots.values()].some(({ pass }) => pass === scope.run.pass);
    if (worked) {
      try {
        await workUnlessFatal(state);
      } catch (error) {
        if (!claim.controller.aborted) throw error;
      }
    }
    // An interrupted row is parked also if it lacks only metrics.
    const isOpen = state.dueSlots().length > 0;
    const draws = !isOpen && scope.run.spec.stopEarly ? await drawsOf(state) : undefined;
    const wait = isOpen && !claim.controller.aborted ? waitOf(scope, state.slots) : undefined;
    if (isOpen) return { ...state.notes, status: 'pending', worked: wait !== undefined, wait };

    const { status } = scope.judge(state.slots);
    if (worked) scope.metrics.countRow(status);
    return { ...state.notes, status, worked, isRepeat, draws, ...(status === 'error' && causesOf(state.slots)) };
  } catch (error) {
    await scope.holder.release(claim, NOT_STARTED).catch(() => undefined);
    throw error;
  }
}

/** A death is counted against every row that was in flight. A suspect runs alone, which clears those that only died beside it. */
async function workUnlessFatal(state: RowState): Promise<void> {
  const { claim, scope } = state;
  const { pass, spec } = scope.run;
  if (claim.from === 'expired' && !spec.batchApi) await countLostCalls(state);

  const verdict = state
    .dueSlots()
    .map((slot) => state.slots.get(slot))
    .find((result) => result?.cause === PROCESS_DIED);
  // While passes keep dying, a verdict stands. Two such rows would otherwise take turns to end every retry.
  if (claim.deaths > SUSPECT_DEATHS) return failRow(state, PROCESS_DIED, explainDeath(claim.lastHolder));
  if (verdict !== undefined && verdict.pass >= (spec.dyingSincePass ?? pass))
    return failRow(state, PROCESS_DIED, verdict.payload.message ?? '');

  const isSuspect = claim.deaths === SUSPECT_DEATHS || verdict !== undefined;
  await soloGate.run(isSuspect, claim.controller, () =>
    isSuspect ? scope.holder.markLastAttempt(claim).then(() => work(state)) : work(state),
  );
}

async function work(state: RowState): Promise<void> {
  const { origin, scorers, definition, run } = state.scope;
  // An error and not a skip, or forgetting a trace could make a run pass.
  if (state.mayBeForgotten && (await state.isForgotten())) return failRow(state, 'forgotten', FORGOTTEN);
  if (needsWork(state.slots.get(TASK_SLOT), run.pass)) await origin.getOutput?.(state);
  const task = state.slots.get(TASK_SLOT);
  if (task?.state !== 'done') return;

  const output = task.payload;
  const due = state.dueSlots();
  const takers = Math.min(definition.scorerConcurrency, due.length);
  async function scoreInTurn(): Promise<void> {
    for (let slot; (slot = due.shift()) !== undefined;) {
      const scorer = scorers.get(slot);
      if (scorer !== undefined) await runScorer(state, slot, scorer, output);
    }
  }
  // Only an abort or a lost store throws. The other scorers still get to checkpoint first.
  const endings = await Promise.allSettled(Array.from({ length: takers }, scoreInTurn));
  for (const ending of endings) if (ending.status === 'rejected') throw ending.reason;
}

async function failRow(state: RowState, cause: string, message: string): Promise<void> {
  for (const slot of state.dueSlots()) await state.commit(failedResult(slot, state.scope.run.pass, cause, message));
}

/** The last holder was at work on the row, so each part of it that is due and makes paid calls had one in flight. */
async function countLostCalls(state: RowState): Promise<void> {
  const { origin, scorers, store, run, definition } = state.scope;
  if (origin.outlivesWorker && state.dueSlots().includes(TASK_SLOT)) return;
  // Whether a user's own function makes any shows only in what it has recorded.
  const near = { from: state.claim.index - NEIGHBOURS, to: state.claim.index + NEIGHBOURS };
  const payers = await state.patiently(() => store.results.payersIn(run.ref, near));
  const pays = (slot: string): boolean =>
    payers.has(slot) || (slot === TASK_SLOT ? origin.model : scorers.get(slot)?.model) !== undefined;
  for (const slot of state.dueSlots().filter(pays).slice(0, definition.scorerConcurrency)) {
    const receipt = plainResult(receiptSlot(slot), 'done', run.pass, { startedAt: Date.now(), latencyMs: 0 });
    await state.commit({ ...receipt, charges: { ...NO_CHARGES, unanswered: 1 } });
  }
}

const causeOf = ({ cause, payload }: Result): string =>
  describeFault({ cause: cause ?? 'an error', host: payload.host });

function causesOf(slots: Slots): Pick<RowEnding, 'sharedCause' | 'rejection'> {
  const errors = [...slots.values()].filter(({ state }) => state === 'error');
  const shared = errors.find(({ payload }) => payload.shared === true);
  const rejected = errors.find(({ cause }) => cause?.startsWith('HTTP 400'));
  return { sharedCause: shared && causeOf(shared), rejection: rejected && causeOf(rejected) };
}

/** What has failed in the row and why, in words that history may hold. */
export function describeTrouble({ scorers }: RowScope, slots: Slots, state: 'error' | 'retrying'): string {
  const troubled = [...slots.values()].filter((result) => result.state === state && result.cause !== null);
  return troubled
    .map((result) => {
      const scorer = scorers.get(result.slot);
      const name = scorer === undefined ? 'the task' : `the ${scorer.kind} "${scorer.name}"`;
      return `${name} ${state === 'error' ? 'failed with' : 'got'} ${causeOf(result)}`;
    })
    .join('; ');
}

/** The wait of the slot that puts the row's next attempt off the longest. */
export function waitOf(scope: RowScope, slots: Slots): RowEnding['wait'] {
  let longest: Wait | undefined;
  for (const { state, pass, payload } of slots.values()) {
    const wait = state === 'retrying' && pass === scope.run.pass ? payload.wait : undefined;
    if (wait !== undefined && wait.retryAt > (longest?.retryAt ?? 0)) longest = wait;
  }
  if (longest === undefined) return undefined;
  const { kind, since = 0, retryAt } = longest;
  const reason = longest.reason ?? `${AWAITED[kind]} (${describeTrouble(scope, slots, 'retrying')})`;
  const givesUpAt = kind === 'outage' ? since + (scope.definition.maxOutage ?? 0) : 0;
  return { ...longest, reason, until: Math.max(givesUpAt, retryAt) };
}
