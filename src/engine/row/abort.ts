/** The reason of a task's or a scorer's `signal`. */
export const abortReason = (type: 'cancelled' | 'timeout' | 'shutdown', message: string): Error =>
  Object.assign(new Error(message), { name: type === 'timeout' ? 'TimeoutError' : 'AbortError', type });

/** What a call needs of an `AbortSignal`. */
export interface Abortable {
  readonly aborted: boolean;
  readonly reason: unknown;
  addEventListener(type: 'abort', listener: () => void): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

/** Aborts the work on one row. Node takes a tenth of a row's time to make a signal, so that waits until one is needed. */
export class RowAbort implements Abortable {
  aborted = false;
  reason: unknown;
  private readonly listeners = new Set<() => void>();
  private readonly controller = new AbortController();

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  abort(reason: unknown): void {
    if (this.aborted) return;
    [this.aborted, this.reason] = [true, reason];
    this.controller.abort(reason);
    for (const listener of this.listeners) listener();
  }

  addEventListener(_type: 'abort', listener: () => void): void {
    this.listeners.add(listener);
  }

  removeEventListener(_type: 'abort', listener: () => void): void {
    this.listeners.delete(listener);
  }
}
