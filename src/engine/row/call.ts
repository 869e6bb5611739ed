import { AsyncLocalStorage } from 'node:async_hooks';
import { once } from 'node:events';
import { type Abortable, abortReason } from './abort';
import type { Recorder } from './recorder';

let open = 0;
let longestTimeoutMs = 0;
let onStart: (() => void) | undefined;

/** Counts a call of a user's code as in progress. Gives the function that ends that. */
function openCall(timeoutMs: number): () => void {
  longestTimeoutMs = open++ === 0 ? timeoutMs : Math.max(longestTimeoutMs, timeoutMs);
  onStart?.();
  return () => {
    open--;
  };
}

/** The longest that a call in progress may take, or 0 if there is none. */
export const openCallLimitMs = (): number => (open === 0 ? 0 : longestTimeoutMs);

/** The listener runs just before a call's code does, which may never give the thread back. */
export function beforeEachCall(listener: () => void): void {
  onStart = listener;
}

/**
 * The call of a user's code that the running callback belongs to, with the recorder of its checkpoint or cached work in
 * progress. They share one storage, since each storage slows down every promise of the process.
 */
export const currentCall = new AsyncLocalStorage<{ call: Call; recorder?: Recorder }>();

/** For an `uncaughtException` listener. It fails the call that threw, and gives false if it was no call. */
export function blameCurrentCall(error: Error): boolean {
  const call = currentCall.getStore()?.call;
  call?.fail(error);
  return call !== undefined;
}

/** A timeout that comes due during a pause looks again no sooner than this. */
const PAUSED_CHECK_MS = 20;

/** Times one attempt of a task or a scorer. */
class Stopwatch {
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

  add(ms: number): void {
    this.addedMs += ms;
  }

  /** Moves on to when a reused call would have ended. Calls that overlap thus count once, as they did when made. */
  advanceTo(latencyMs: number): void {
    this.addedMs += Math.max(0, latencyMs - this.latencyMs);
  }
}

/** One call of a user's code. It ends at its timeout or on the step's abort, whether or not the code does. */
export class Call {
  readonly stopwatch = new Stopwatch();
  // Most scorers never look at their signal, and a controller makes its signal on first use.
  private readonly controller = new AbortController();
  private stop?: (reason: Error) => void;
  private stopped?: Promise<never>;
  /** Whether it was stopped because another attempt has taken over its work. */
  isSuperseded = false;

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  fail(error: Error): void {
    this.stop?.(error);
  }

  supersede(): void {
    this.isSuperseded = true;
    this.fail(abortReason('shutdown', 'Another attempt has taken over this row.'));
  }

  /** Waits for the work, but no longer than this call lasts. */
  unlessStopped<Value>(work: () => Promise<Value>): Promise<Value> {
    this.signal.throwIfAborted();
    this.stopped ??= once(this.signal, 'abort').then(() => Promise.reject(this.signal.reason as Error));
    return Promise.race([work(), this.stopped]);
  }

  run<Value>(work: () => Promise<Value>, timeoutMs: number, stepSignal: Abortable): Promise<Value> {
    return new Promise<Value>((resolve, reject) => {
      if (stepSignal.aborted) throw stepSignal.reason;
      let closeCall: (() => void) | undefined = openCall(timeoutMs);
      const end = (): void => {
        closeCall?.();
        closeCall = undefined;
        clearTimeout(timer);
        stepSignal.removeEventListener('abort', onAbort);
      };
      const fail = (error: Error): void => {
        end();
        reject(error);
      };
      const stop = (this.stop = (reason: Error): void => {
        fail(reason);
        this.controller.abort(reason);
      });
      const onAbort = (): void => stop(stepSignal.reason as Error);
      const onTimer = (): void => {
        const leftMs = timeoutMs - this.stopwatch.workedMs;
        if (leftMs > 0) timer = setTimeout(onTimer, Math.max(leftMs, PAUSED_CHECK_MS));
        else stop(abortReason('timeout', `No answer within the rowTimeout of ${timeoutMs / 1000} s.`));
      };
      let timer = setTimeout(onTimer, timeoutMs);
      stepSignal.addEventListener('abort', onAbort);
      try {
        currentCall.run({ call: this }, work).then((value) => {
          end();
          resolve(value);
        }, fail);
      } catch (error) {
        fail(error as Error);
      }
    });
  }
}
