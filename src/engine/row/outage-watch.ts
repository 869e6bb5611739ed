/** This many consecutive first attempts must fail before the service is blamed, and not their rows. */
const OUTAGE_ROWS = 5;

/** One call that the watch follows. */
export interface WatchedCall {
  isFirstAttempt: boolean;
  unanswered: boolean;
}

/**
 * Tells a service that is down from rows that fail on their own. Calls count in the order in which they began,
 * because a failure comes back sooner than an answer. Retries are no evidence, because bad rows repeat their failures.
 */
export class OutageWatch {
  /** When a call last succeeded on this worker, or 0. */
  answeredAt = 0;
  /** When the present outage began. */
  since?: number;
  /** The open calls and the unanswered first attempts that began after every call that succeeded, oldest first. */
  private readonly calls = new Set<WatchedCall>();

  begin(isFirstAttempt: boolean): WatchedCall {
    const call = { isFirstAttempt, unanswered: false };
    this.calls.add(call);
    return call;
  }

  answered(call: WatchedCall): void {
    this.answeredAt = Date.now();
    if (!this.calls.has(call)) return;
    for (const earlier of this.calls) {
      this.calls.delete(earlier);
      if (earlier === call) break;
    }
    if (this.since !== undefined && !this.hasStreak()) this.since = undefined;
  }

  unanswered(call: WatchedCall): void {
    call.unanswered = true;
    if (!call.isFirstAttempt) this.calls.delete(call);
    if (this.since === undefined && this.hasStreak()) this.since = Date.now();
  }

  /** For a call whose end says nothing about the service. */
  forget(call: WatchedCall): void {
    this.calls.delete(call);
  }

  /** Takes on an outage that another worker saw at `seenAt`, unless a call has succeeded here since then. */
  adopt(since: number, seenAt: number): void {
    if (this.answeredAt < seenAt) this.since = Math.min(this.since ?? since, since);
  }

  private hasStreak(): boolean {
    let streak = 0;
    for (const { isFirstAttempt, unanswered } of this.calls) {
      if (isFirstAttempt) streak = unanswered ? streak + 1 : 0;
      if (streak === OUTAGE_ROWS) return true;
    }
    return false;
  }
}
