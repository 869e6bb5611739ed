import { setTimeout as sleep } from 'node:timers/promises';

/** With no 429 for this long, calls go unpaced again. */
const RECOVERY_MS = 60_000;
/** A rate is measured over no more than this, so that a long calm does not hide the present. */
const MEASURE_MS = 10_000;

/** The calls that began between two pauses. */
export interface Stretch {
  startedAt: number;
  offered: number;
  refused: number;
}

/**
 * Slows all calls of one task or scorer of a run when one of them gets a 429. They pause for as long as it asks,
 * then go at the rate that was accepted, which grows slowly at first and then quickly.
 */
export class Pacer {
  private stretch: Stretch = { startedAt: Date.now(), offered: 0, refused: 0 };
  private pausedUntil = 0;
  private perSecond = Infinity;
  private nextTurnAt = 0;
  private resumedAt = -Infinity;

  /** Waits for a call's turn. */
  async admit(signal: AbortSignal): Promise<Stretch> {
    for (;;) {
      const now = Date.now();
      const wait = Math.max(this.pausedUntil, this.nextTurnAt) - now;
      if (wait > 0) {
        // Short naps, because the rate grows meanwhile and a timer cannot be shared among waiters.
        await sleep(Math.min(wait, 1000), undefined, { signal });
        continue;
      }
      if (this.stretch.refused > 0) this.resume(now);
      else if (now - this.stretch.startedAt > MEASURE_MS) this.stretch = { startedAt: now, offered: 0, refused: 0 };

      const calmMs = now - this.pausedUntil;
      if (calmMs > RECOVERY_MS) this.perSecond = Infinity;
      const gap = 1000 / (this.perSecond * (1 + 0.02 * (calmMs / 1000) ** 2));
      // Timers fire late, so a turn counts from when it was due.
      this.nextTurnAt = Math.max(this.nextTurnAt, now - Math.min(gap * 5, 20)) + gap;
      this.stretch.offered++;
      return this.stretch;
    }
  }

  /** @param stretch Is absent for a call that did not wait for its turn. */
  refused(stretch: Stretch | undefined, pauseMs: number): void {
    if (stretch === undefined) this.stretch.offered++;
    (stretch ?? this.stretch).refused++;
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + pauseMs);
  }

  private resume(now: number): void {
    const { startedAt, offered, refused } = this.stretch;
    const seconds = Math.max(this.pausedUntil - startedAt, 1) / 1000;
    // A few refusals, once, tell of a limit on calls at once and not on their rate.
    const isIsolated = this.perSecond === Infinity && refused < offered / 10 && now - this.resumedAt > MEASURE_MS;
    this.resumedAt = now;
    this.stretch = { startedAt: now, offered: 0, refused: 0 };
    if (isIsolated) return;
    // If nothing was accepted, the provider was shut and the stretch says nothing of its rate.
    if (offered > refused) this.perSecond = (offered - refused) / seconds;
    else if (this.perSecond === Infinity) this.perSecond = Math.max(offered / 2 / seconds, 1);
  }
}
