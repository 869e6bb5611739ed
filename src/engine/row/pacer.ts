import { setTimeout as sleep } from 'node:timers/promises';

/** With no 429 for this long, calls go unpaced again. */
const RECOVERY_MS = 60_000;
/** A rate is measured over no more than this, so that a long calm does not hide the present. */
const MEASURE_MS = 10_000;

/** The calls that began between two pauses. */
export interface RateWindow {
  startedAt: number;
  offered: number;
  refused: number;
}

/**
 * Slows all calls of one task or scorer of a run when one of them gets a 429. They pause for as long as it asks,
 * then go at the rate that was accepted, which grows slowly at first and then quickly.
 */
export class Pacer {
  private window: RateWindow = { startedAt: Date.now(), offered: 0, refused: 0 };
  private pausedUntil = 0;
  private perSecond = Infinity;
  private nextTurnAt = 0;
  private resumedAt = -Infinity;

  /** Waits for a call's turn. */
  async admit(signal: AbortSignal): Promise<RateWindow> {
    for (;;) {
      const window = this.admitAtOnce();
      if (window !== undefined) return window;
      // Short naps, because the rate grows meanwhile and a timer cannot be shared among waiters.
      const waitMs = Math.max(this.pausedUntil, this.nextTurnAt) - Date.now();
      await sleep(Math.max(1, Math.min(waitMs, 1000)), undefined, { signal });
    }
  }

  /** Gives a call its turn, if that has come. */
  admitAtOnce(): RateWindow | undefined {
    const now = Date.now();
    if (Math.max(this.pausedUntil, this.nextTurnAt) > now) return undefined;
    if (this.window.refused > 0) this.resume(now);
    else if (now - this.window.startedAt > MEASURE_MS) this.window = { startedAt: now, offered: 0, refused: 0 };

    const calmMs = now - this.pausedUntil;
    if (calmMs > RECOVERY_MS) this.perSecond = Infinity;
    const gap = 1000 / (this.perSecond * (1 + 0.02 * (calmMs / 1000) ** 2));
    // Timers fire late, so a turn counts from when it was due.
    this.nextTurnAt = Math.max(this.nextTurnAt, now - Math.min(gap * 5, 20)) + gap;
    this.window.offered++;
    return this.window;
  }

  /** @param window Is absent for a call that did not wait for its turn. */
  refused(window: RateWindow | undefined, pauseMs: number): void {
    if (window === undefined) this.window.offered++;
    (window ?? this.window).refused++;
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + pauseMs);
  }

  private resume(now: number): void {
    const { startedAt, offered, refused } = this.window;
    const seconds = Math.max(this.pausedUntil - startedAt, 1) / 1000;
    // A few refusals, once, tell of a limit on calls at once and not on their rate.
    const isIsolated = this.perSecond === Infinity && refused < offered / 10 && now - this.resumedAt > MEASURE_MS;
    this.resumedAt = now;
    this.window = { startedAt: now, offered: 0, refused: 0 };
    if (isIsolated) return;
    // If nothing was accepted, the provider was shut and the window says nothing of its rate.
    if (offered > refused) this.perSecond = (offered - refused) / seconds;
    else if (this.perSecond === Infinity) this.perSecond = Math.max(offered / 2 / seconds, 1);
  }
}
