import { openCall } from './open-calls';
import { Recorder } from './recorder';
import { owningStrayErrors } from './stray-errors';

/** One attempt of a task or a scorer. It ends at its timeout or on the step's abort, whether or not the code does. */
export class Call {
  readonly recorder = new Recorder();
  // Most scorers never look at their signal, and a controller makes its signal on first use.
  private readonly controller = new AbortController();
  private stop?: (reason: Error) => void;
  /** Whether it was stopped because another attempt has taken over its work. */
  isSuperseded = false;

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  supersede(): void {
    this.isSuperseded = true;
    this.stop?.(new Error('Another attempt has taken over this row.'));
  }

  async run<Value>(work: () => Promise<Value>, timeoutMs: number, stepSignal: AbortSignal): Promise<Value> {
    stepSignal.throwIfAborted();
    const closeCall = openCall(timeoutMs);
    let timer: NodeJS.Timeout | undefined;
    let onAbort = (): void => undefined;
    try {
      return await new Promise<Value>((resolve, reject) => {
        const stop = (reason: Error): void => {
          reject(reason);
          this.controller.abort(reason);
        };
        this.stop = stop;
        onAbort = () => stop(stepSignal.reason as Error);
        stepSignal.addEventListener('abort', onAbort);
        timer = setTimeout(() => {
          const error = new Error(`No answer within the rowTimeout of ${timeoutMs / 1000} s.`);
          stop(Object.assign(error, { name: 'TimeoutError' }));
        }, timeoutMs);
        owningStrayErrors(stop, work).then(resolve, reject);
      });
    } finally {
      closeCall();
      clearTimeout(timer);
      stepSignal.removeEventListener('abort', onAbort);
    }
  }
}
