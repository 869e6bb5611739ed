import { AsyncLocalStorage } from 'node:async_hooks';

type Fail = (error: Error) => void;

const currentCall = new AsyncLocalStorage<Fail>();

/** Runs a task or a scorer so that an exception from any of its callbacks can be traced back to it. */
export const owningStrayErrors = <Value>(fail: Fail, work: () => Value): Value => currentCall.run(fail, work);

/** For an `uncaughtException` listener. It fails the call that threw, and gives false if it was no call. */
export function blameCurrentCall(error: Error): boolean {
  const fail = currentCall.getStore();
  fail?.(error);
  return fail !== undefined;
}
