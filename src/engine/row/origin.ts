import { TASK_SLOT } from '../../runs/result';
import { FIRST_LEVEL } from '../../runs/auto-concurrency';
import type { RunScope } from '../run-scope';
import { attempt } from './attempt';
import { fetchTrace } from './fetch-trace';
import type { RowOrigin } from './row-state';
import { runTask } from './run-task';

/** Rows whose calls only join a batch have no answers by which to find a level. */
const BATCH_API_LEVEL = 32;

/** Where a run's rows and outputs come from. Row code asks this, and never what kind of run it has. */
export function originOf({ store, run, definition }: Pick<RunScope, 'store' | 'run' | 'definition'>): RowOrigin {
  if (definition.kind === 'monitor') {
    const origin = { monitor: definition, store, until: run.spec.window?.to ?? '' };
    return {
      concurrency: FIRST_LEVEL,
      getOutput: (state) => attempt(state, TASK_SLOT, ({ signal }) => fetchTrace(state.row.id, origin, signal)),
      isForgotten: ({ id }) => store.forgottenTraces.has(id, run.key),
    };
  }
  const { cache = false, task, tools } = definition;
  const maxAge = typeof cache === 'object' ? cache.maxAge : Infinity;
  const cacheMaxAge = (run.spec.cache ?? cache !== false) ? maxAge : undefined;
  const auto = run.spec.batchApi ? BATCH_API_LEVEL : 'auto';
  if (run.spec.rescore !== undefined) return { concurrency: auto, cacheMaxAge, keepsScores: run.spec.cache !== false };

  const model = task.model?.(run.spec.config.params);
  return {
    // Functions and tools may touch the user's own systems.
    concurrency: model !== undefined && Object.keys(tools).length === 0 ? auto : FIRST_LEVEL,
    getOutput: (state) => runTask(state, definition),
    model,
    outlivesWorker: 'workflowType' in task,
    cacheMaxAge,
  };
}
