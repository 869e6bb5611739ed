import { AsyncLocalStorage } from 'node:async_hooks';
import type { Call } from './call';
import type { Recorder } from './recorder';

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
