import type { TraceMessage } from '../traces/trace';
import type { TaskContext } from './task';

// A registered symbol, so that it survives two copies of this package in one process.
export const ENGINE = Symbol.for('temporal-evals.engine');

/** A task's context, with what only `llm` uses. One that a user's test has made lacks that part. */
export interface EngineContext<Params = unknown> extends TaskContext<Params> {
  [ENGINE]?: {
    /** The name of the innermost checkpoint that is in progress. */
    openCheckpoint(): string | undefined;
    recordConversation(messages: TraceMessage[]): void;
  };
}
