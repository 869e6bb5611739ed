import { evalsError } from '../../errors/errors';
import type { Json } from '../../text/json';
import type { BackendContext } from '../backend';

/** One typed value in a run's state. */
export function note<Value>(name: string) {
  const get = async ({ state }: BackendContext): Promise<Value | undefined> =>
    (await state.get(name)) as Value | undefined;
  return {
    get,
    set: ({ state }: BackendContext, value: Value): Promise<void> => state.set(name, value as Json),
    /** For a value that `step` leaves. A user's own workflow may have left that step out. */
    async from(step: string, context: BackendContext): Promise<Value> {
      const value = await get(context);
      if (value !== undefined) return value;
      throw evalsError('RunNotCreated', `Run "${context.runId}" has no ${name} yet. Call ${step} before this step.`);
    },
  };
}
