import type { RowWait } from '../steps/contracts';
import { probeDelay } from '../steps/define-step';
import type { RunProgress } from '../steps/summary';
import type { PassState, WaitingRow } from './pass-state';

/** This many consecutive rows that have to wait pause the run. */
const PAUSE_AFTER_WAITS = 5;
/** A probe that has not failed within this time is taken to be a slow row that is being answered. */
const PROBE_PATIENCE_MS = 10_000;
/** Waiting rows travel in the workflow's input, so no new row starts while this many wait. */
export const MAX_WAITING_ROWS = 1000;

/** Sets a row aside until its next attempt is due. When several consecutive rows wait, the run pauses and probes. */
export function noteWait(pass: PassState, index: number, wait: RowWait, now: number): void {
  const { delayMs, isShared, ...shown } = wait;
  // Rows that are due within the same second share a timer.
  const row = { ...shown, index, at: Math.ceil((now + delayMs) / 1000) * 1000 };
  pass.waiting = [...(pass.waiting ?? []), row].sort((a, b) => a.at - b.at);
  if (!isShared) return;

  pass.waitStreak = (pass.waitStreak ?? 0) + 1;
  if (pass.waitStreak < PAUSE_AFTER_WAITS) return;
  const { since = now, probes = 0 } = pass.pause ?? {};
  pass.pause = { since, probes, until: now + probeDelay(now - since), isProbing: false };
}

/**
 * Notes a job that ended with no row left to retry.
 *
 * @param worked False when an earlier pass had finished its rows, so that it tells nothing about the service.
 */
export function noteFinish(pass: PassState, startedAt: number, worked: boolean, now: number): void {
  const { pause } = pass;
  // A call that began before the pause may still have been answered.
  if (pause !== undefined && startedAt <= pause.since) return;
  if (worked) resume(pass);
  else if (pause !== undefined) pass.pause = { ...pause, until: now, isProbing: false };
}

/** Asks to start one row while the run is paused. Gives the number of that probe, or nothing if the pause has ended. */
export function beginProbe(pass: PassState, now: number): number | undefined {
  const { pause } = pass;
  if (pause === undefined) return undefined;
  if (pause.isProbing) {
    resume(pass);
    return undefined;
  }
  pass.pause = { ...pause, probes: pause.probes + 1, until: now + PROBE_PATIENCE_MS, isProbing: true };
  return pause.probes;
}

function resume(pass: PassState): void {
  delete pass.pause;
  delete pass.waitStreak;
}

/** What the run waits for. The wait that ends last is the one that holds it up. */
export function describeWaits({ waiting = [], halted }: PassState): RunProgress['waiting'] {
  const later = (a: WaitingRow, b: WaitingRow): WaitingRow => (b.until > a.until ? b : a);
  if (waiting.length === 0 || halted !== undefined) return undefined;
  const { reason, until } = waiting.reduce(later);
  return { rows: waiting.length, reason, until: new Date(until).toISOString() };
}
