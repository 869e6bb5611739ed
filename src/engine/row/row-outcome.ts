import { type Result, scoreSlot, type Wait } from '../../runs/result';
import { addCharges, NO_CHARGES } from '../../runs/spending';
import type { RowOutcome, RowWait } from '../../steps/contracts';
import type { RowStatus } from '../../steps/summary';
import { describeFault } from '../allow-list';
import type { Retry } from './attempt';
import type { RowState } from './row-state';

export interface RowAttempt extends RowOutcome {
  /** Set when the row is to be tried again and keeps its place meanwhile. */
  retryInMs?: number;
  /** Set when it is to be tried again and gives up its place. */
  wait?: RowWait;
  /** What failed and why, with none of the row's data. */
  trouble?: string;
}

const AWAITED: Record<Wait['kind'], string> = {
  outage: 'an outage to end',
  rateLimit: 'a rate limit',
  retryAfter: 'a Retry-After',
  backoff: 'another attempt',
};

const causeOf = ({ cause, payload }: Result): string =>
  describeFault({ cause: cause ?? 'an error', host: payload.host });

/** The slot that puts the row's next attempt off the longest, if any does. */
export function longestWait({ slots, scope }: RowState): Wait | undefined {
  let longest: Wait | undefined;
  for (const { state, pass, payload } of slots.values()) {
    const wait = state === 'retrying' && pass === scope.run.pass ? payload.wait : undefined;
    if (wait !== undefined && wait.retryAt > (longest?.retryAt ?? 0)) longest = wait;
  }
  return longest;
}

export function spentOn({ slots, scope }: RowState): Pick<RowOutcome, 'tokens' | 'usd' | 'unpriced'> {
  let tokens = 0;
  let charges = NO_CHARGES;
  for (const result of slots.values()) {
    if (result.pass === scope.run.pass) tokens += result.passTokens;
    charges = addCharges(charges, result.charges);
  }
  return { tokens, usd: charges.usd ?? undefined, unpriced: charges.unpriced > 0 || undefined };
}

/** Tells how a row stands after an attempt, in words and numbers that history may hold. */
export function outcomeOf(state: RowState, status: RowStatus, retries: Retry[]): RowAttempt {
  const { run, definition } = state.scope;
  const results = [...state.slots.values()];
  const ofThisPass = results.filter(({ pass }) => pass === run.pass);
  const outcome: RowAttempt = { status, ...spentOn(state), worked: ofThisPass.length > 0 };
  const { tokens } = outcome;

  const describe = (troubled: Result[], verb: string): string =>
    troubled.map((result) => `${nameOf(state, result.slot)} ${verb} ${causeOf(result)}`).join('; ');

  const wait = longestWait(state);
  if (wait !== undefined || retries.length > 0) {
    const due = state.dueSlots();
    const retrying = ofThisPass.filter(({ slot }) => due.includes(slot));
    const trouble = describe(retrying, 'got');
    const delayMs = Math.max(1, (wait?.retryAt ?? 0) - Date.now(), ...retries.map((retry) => retry.delayMs));
    if (wait === undefined) return { ...outcome, trouble, retryInMs: delayMs };

    const givesUpAt = wait.kind === 'outage' ? (wait.since ?? 0) + (definition.maxOutage ?? 0) : 0;
    const until = Math.max(givesUpAt, Date.now() + delayMs);
    const reason = `${AWAITED[wait.kind]} (${trouble})`;
    return { ...outcome, trouble, wait: { reason, delayMs, until, isShared: wait.kind !== 'backoff', tokens } };
  }
  if (status !== 'error') return outcome;

  const errors = results.filter((result) => result.state === 'error');
  const shared = errors.find(({ payload }) => payload.shared === true);
  return { ...outcome, sharedCause: shared && causeOf(shared), trouble: describe(errors, 'failed with') };
}

function nameOf({ scope }: RowState, slot: string): string {
  const scorer = scope.run.spec.config.scorers.find((candidate) => scoreSlot(candidate) === slot);
  return scorer === undefined ? 'the task' : `the ${scorer.kind} "${scorer.name}"`;
}
