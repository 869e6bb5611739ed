/** Times one attempt of a task or a scorer. */
export class Stopwatch {
  readonly startedAt = Date.now();
  private pauses = 0;
  private pausedAt = 0;
  private pausedMs = 0;
  private addedMs = 0;

  /** The time that has passed, less the pauses. */
  get workedMs(): number {
    return (this.pauses > 0 ? this.pausedAt : Date.now()) - this.startedAt - this.pausedMs;
  }

  /** How long it would have taken if it had reused nothing. */
  get latencyMs(): number {
    return this.workedMs + this.addedMs;
  }

  async pausing<Value>(work: () => Promise<Value>): Promise<Value> {
    if (this.pauses++ === 0) this.pausedAt = Date.now();
    try {
      return await work();
    } finally {
      if (--this.pauses === 0) this.pausedMs += Date.now() - this.pausedAt;
    }
  }

  /** Moves on to when a reused call would have ended. Calls that overlap thus count once, as they did when made. */
  advanceTo(latencyMs: number): void {
    this.addedMs += Math.max(0, latencyMs - this.latencyMs);
  }
}
