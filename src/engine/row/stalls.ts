import { Context } from '@temporalio/activity';

const TICK_MS = 1000;
/** A tick that is later than this may have cost a heartbeat. */
const STALL_MS = 1500;
/** Word of a missed heartbeat comes well within this time. */
const RECENT_MS = 60_000;

/**
 * Notices when user code blocks the event loop, as `execSync` does. Heartbeats stop meanwhile, so Temporal takes the
 * worker for dead and gives up on attempts whose calls are alive and paid for.
 */
export class Stalls {
  private tickedAt = Date.now();
  private stalledAt = 0;
  private readonly ticks = setInterval(() => this.tick(), TICK_MS).unref();

  /**
   * An activity that arrived during a stall may have timed out before it starts, and only a heartbeat tells. A span
   * would end before its first, so it would go through all its rows beside the attempt that has taken them over.
   */
  heartbeatIfStalled(): void {
    const context = Context.current();
    if (this.isRecent()) context.heartbeat(context.info.heartbeatDetails);
  }

  /** The current activity's signal, less an abort that a stall has caused. The next attempt waits for the row's lock. */
  forgivingSignal(): AbortSignal {
    const context = Context.current();
    const { cancellationSignal: signal } = context;
    const controller = new AbortController();
    const passOn = (): void => {
      const { timedOut = false, notFound = false } = context.cancellationDetails ?? {};
      const isForgiven = (timedOut || notFound) && this.isRecent();
      if (!isForgiven) controller.abort(signal.reason);
    };
    if (signal.aborted) return signal;
    signal.addEventListener('abort', passOn);
    return controller.signal;
  }

  stop(): void {
    clearInterval(this.ticks);
  }

  private isRecent(): boolean {
    // The timer may not have had its turn since the stall ended.
    this.tick();
    return Date.now() - this.stalledAt < RECENT_MS;
  }

  private tick(): void {
    const now = Date.now();
    if (now - this.tickedAt > TICK_MS + STALL_MS) this.stalledAt = now;
    this.tickedAt = now;
  }
}
