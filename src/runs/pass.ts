// How a pass stands, and every decision to stop or hold back its rows. The store keeps one `Pass` for each run, and
// changes it only together with the claims, so all workers decide from the same facts.
import { probeDelay } from '../steps/define-step';
import type { RowStatus } from '../steps/summary';
import { totalTokens } from '../steps/usage';
import { formatFigure } from '../text/figures';
import { type AutoConcurrency, noteCalls, startAutoConcurrency } from './auto-concurrency';
import { type Draw, type EarlyStop, newEarlyStop, noteDraws, type StopPlan } from './early-stop';
import { isBatchReceipt, type ResultHead, type Wait } from './result';
import { addCharges, type Charges, NO_CHARGES, roundUsd } from './spending';

/** This many consecutive rows that have to wait pause the pass. */
const PAUSE_AFTER_WAITS = 5;
/** A probe that has not failed within this time is taken to be a slow row that is being answered. */
const PROBE_PATIENCE_MS = 10_000;
/** If this many of a run's first rows get the same 400, the request is wrong and not the rows. */
const FIRST_ROWS = 10;
/** Of the rows that fail in a batch, this many get an activity of their own. */
const MAX_FAILING_ROWS = 100;

/** What a run's definition allows. */
export interface Limits {
  concurrency: number | 'auto';
  haltAfter: number;
  tokenBudget?: number | undefined;
  costBudget?: number | undefined;
  stopPlan?: StopPlan | undefined;
  usesBatchApi?: boolean;
}

/** Times are epoch milliseconds by the database's clock. */
export interface Pass {
  number: number;
  revision: number;
  /** The positions from `next` to before `end` have not been handed out. */
  next: number;
  end: number;
  parked: number;
  counts: Record<Exclude<RowStatus, 'pending'>, number>;
  tokens: number;
  charges: Charges;
  /** Of the run's other passes. */
  earlierCharges: Charges;
  /** Whether the run's latest paid call was made directly, and not in a provider's batch. */
  paidDirectly?: boolean;
  /** Consecutive rows that failed for a cause that all share, and consecutive rows that had to wait. */
  failureStreak: number;
  waitStreak: number;
  /** The 400s of the first rows. It is dropped once anything has succeeded. */
  firstRejections?: string[];
  /** The rows that have left their batch for an `evaluateRow`. */
  failing: number[];
  /** While it is set, rows start one at a time as probes, the next at `until`. */
  pause?: { since: number; until: number; probes: number; isProbing: boolean };
  /** Why no more rows start, unless it is a budget. */
  halted?: string;
  auto: AutoConcurrency;
  earlyStop?: EarlyStop;
}

/** What came of one claim on a row. */
export interface RowEnding {
  /** `pending` when the row is to be parked. */
  status: RowStatus;
  /** Whether it had been counted before this claim. */
  isRepeat?: boolean;
  /** Whether anything was attempted under this claim. */
  worked: boolean;
  wait?: Wait & { reason: string; until: number };
  /** What failed the row, if all rows share that. */
  sharedCause?: string;
  /** The 400 that its task or a scorer got. */
  rejection?: string;
  /** Why its task or a scorer asks for the run to halt. */
  halt?: string;
  /** How long its paid calls took, and whether one got a 429. */
  callMs?: number;
  wasThrottled?: boolean;
  /** How it went for each scorer, in a run that may stop early. */
  draws?: Draw[];
}

export function newPass(number: number, total: number, earlierCharges: Charges): Pass {
  return {
    number,
    revision: 0,
    next: 0,
    end: total,
    parked: 0,
    counts: { passed: 0, failed: 0, error: 0, skipped: 0 },
    tokens: 0,
    charges: NO_CHARGES,
    earlierCharges,
    failureStreak: 0,
    waitStreak: 0,
    // A retry has to get past the rows that halted the first pass.
    firstRejections: number === 1 ? [] : undefined,
    failing: [],
    auto: startAutoConcurrency(),
  };
}

/** The row that comes at this position in the pass's order. */
export const takeNext = (pass: Pass): number => pass.next++;
export const takeLast = (pass: Pass): number => --pass.end;

export const concurrencyOf = ({ auto }: Pass, { concurrency }: Limits): number =>
  concurrency === 'auto' ? auto.level : concurrency;

export const chargesOfRun = ({ charges, earlierCharges }: Pass): Charges => addCharges(charges, earlierCharges);

/** @param number The pass that spent it, which is an earlier one for a late reply. */
export function noteSpending(pass: Pass, number: number, { slot, usage, charges }: ResultHead): void {
  if (charges.made > 0) pass.paidDirectly = !isBatchReceipt(slot);
  if (number !== pass.number) pass.earlierCharges = addCharges(pass.earlierCharges, charges);
  else [pass.charges, pass.tokens] = [addCharges(pass.charges, charges), pass.tokens + totalTokens(usage)];
}

/** What a `costBudget` counts. Calls that may be billed at an unknown price are charged the mean of the others. */
export function chargedUsd(pass: Pass): number {
  const { usd, made, unpriced, unanswered } = chargesOfRun(pass);
  return made > unpriced ? roundUsd(((usd ?? 0) * (made + unanswered)) / (made - unpriced)) : 0;
}

export const UNPRICED_CALL =
  'its costBudget cannot count a call that has no price: ' +
  'a model must report its tokens, and a call of your own needs record({ cost })';

/** Says why no more rows may start, if so. It completes "The run halted because…". */
export function haltOf(pass: Pass, { tokenBudget = Infinity, costBudget, usesBatchApi }: Limits): string | undefined {
  if (pass.earlyStop?.settled !== undefined) return 'its verdict is settled';
  if (pass.halted !== undefined) return pass.halted;
  // A batch meets the budgets before it is sent. Stopping its rows would only waste the replies that are paid for.
  if (usesBatchApi && !pass.paidDirectly) return undefined;
  if (pass.tokens >= tokenBudget) return `its tokenBudget of ${tokenBudget} is spent`;
  if (costBudget === undefined) return undefined;
  if (pass.charges.unpriced > 0) return UNPRICED_CALL;
  if (chargedUsd(pass) < costBudget) return undefined;
  return `its costBudget of ${formatFigure(costBudget, { unit: 'usd', threshold: costBudget })} is spent`;
}

/** Notes a row that starts. While the pass is paused it is a probe, and this gives its number. */
export function noteStart(pass: Pass, now: number): number | undefined {
  const { pause } = pass;
  if (pause?.isProbing && now >= pause.until) resume(pass);
  if (pause === undefined || pass.pause === undefined) return undefined;
  pass.pause = { ...pause, probes: pause.probes + 1, until: now + PROBE_PATIENCE_MS, isProbing: true };
  return pause.probes;
}

/** Counts a claim's ending toward the progress, the halts, the pause and the concurrency. */
export function noteEnding(
  pass: Pass,
  limits: Limits,
  { index, claimedAt }: { index: number; claimedAt: number },
  ending: RowEnding,
  now: number,
): void {
  const { status, worked, sharedCause, wait } = ending;
  if (status !== 'pending' && !ending.isRepeat) pass.counts[status]++;
  pass.halted ??= ending.halt;
  if (limits.stopPlan && ending.draws)
    noteDraws((pass.earlyStop ??= newEarlyStop(limits.stopPlan)), index, ending.draws);
  if (limits.concurrency === 'auto') noteCalls(pass.auto, claimedAt, ending, now);

  // A call that began before the pause may still have been answered.
  const isProbe = pass.pause !== undefined && claimedAt > pass.pause.since;
  if (wait !== undefined && wait.kind !== 'backoff' && wait.kind !== 'external') {
    if (worked && ++pass.waitStreak >= PAUSE_AFTER_WAITS) {
      const { since = now, probes = 0 } = pass.pause ?? {};
      pass.pause = { since, probes, until: now + probeDelay(now - since), isProbing: false };
    }
  } else if (worked && (isProbe || (pass.pause === undefined && status !== 'pending'))) resume(pass);
  else if (isProbe && pass.pause !== undefined) pass.pause = { ...pass.pause, until: now, isProbing: false };

  if (!worked || status === 'pending') return;
  pass.failureStreak = sharedCause === undefined ? 0 : pass.failureStreak + 1;
  if (sharedCause !== undefined && pass.failureStreak >= limits.haltAfter) {
    pass.halted ??=
      limits.haltAfter === 1
        ? `a row failed with ${sharedCause}`
        : `${limits.haltAfter} consecutive rows failed, the last with ${sharedCause}`;
  }
  noteRejection(pass, index, ending);
}

function noteRejection(pass: Pass, index: number, { status, rejection }: RowEnding): void {
  if (status !== 'error' || pass.charges.made > 0) delete pass.firstRejections;
  if (pass.firstRejections === undefined || rejection === undefined || index >= FIRST_ROWS) return;
  if (pass.firstRejections.push(rejection) === FIRST_ROWS && new Set(pass.firstRejections).size === 1)
    pass.halted ??= `its first ${FIRST_ROWS} rows all got ${rejection}, and no call has succeeded`;
}

/** Takes a row that has failed out of its batch, if the pass has room for that. */
export function singleOut(pass: Pass, index: number, { status, worked, wait }: RowEnding): boolean {
  const hasFailed = worked && (status === 'error' || (wait !== undefined && wait.kind !== 'external'));
  return hasFailed && pass.failing.length < MAX_FAILING_ROWS && pass.failing.push(index) > 0;
}

function resume(pass: Pass): void {
  delete pass.pause;
  pass.waitStreak = 0;
}
