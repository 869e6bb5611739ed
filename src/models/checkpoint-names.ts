import { hashJson } from '../common/json';
import { ENGINE, type EngineContext } from './engine-link';

interface Attempt {
  /** How often each request has been made. */
  counts: Map<string, number>;
  /** The id of the row's first call, in whichever attempt that was made. */
  firstCall: Promise<string>;
}

/** By the attempt's `checkpoint` function, which stays the same in a copy of its context. */
const attempts = new WeakMap<object, Attempt>();

/**
 * What the names of one `llm` call's checkpoints start with. A task may make several calls, and a retry may skip
 * or reorder them, so a call is known by its request and the checkpoint around it, and not by its position.
 * The row's first call has the bare prefix, under which version 0.1 stored its turns.
 */
export async function checkpointPrefix(request: unknown, context: EngineContext): Promise<string> {
  const key = hashJson([context[ENGINE]?.openCheckpoint() ?? null, request]).slice(0, 16);
  const known = attempts.get(context.checkpoint);
  const count = (known?.counts.get(key) ?? 0) + 1;
  const id = `${key}-${count}`;
  const attempt = known ?? { counts: new Map(), firstCall: context.checkpoint('llm first call', () => id) };
  attempt.counts.set(key, count);
  attempts.set(context.checkpoint, attempt);
  return (await attempt.firstCall) === id ? 'llm' : `llm ${id}`;
}
