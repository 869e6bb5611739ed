// A registered symbol, so that it survives two copies of this package in one process.
export const FROM_TASK = Symbol.for('temporal-evals.trace-from-task');

/** The part of a scorer's arguments that only judges use. */
export interface TraceOrigin {
  /** Whether the trace is of an evaluation's task. Its messages then include the prompt that is being evaluated. */
  [FROM_TASK]?: boolean;
}
