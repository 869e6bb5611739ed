import { setTimeout as sleep } from 'node:timers/promises';
import type { RunRecord } from '../../runs/run';
import { summarize } from '../../store/stored-run';
import { rowScopeOf } from '../row/enter-pass';
import type { WorkerState } from '../worker-state';
import { syncBatches } from './sync';

/**
 * Cancels the batches of a run that has no workflow to do so, and stores what they have finished. The definition only
 * has to have the models, since an edit is a common reason to cancel.
 */
export async function cancelBatches(worker: WorkerState, namespace: string, run: RunRecord): Promise<void> {
  const store = worker.store(namespace);
  const { workflowId, taskQueue, execution = '', kind } = run.spec;
  const definition = worker.catalog.get(kind, run.key);
  const { signal } = new AbortController();
  const scope = rowScopeOf({ worker, store, runId: run.id, workflowId, taskQueue, execution, signal, run, definition });
  for (;;) {
    const { pollMs } = await syncBatches(scope, true);
    if (pollMs === undefined) break;
    await sleep(pollMs);
  }
  const cancelled = { ...run, status: 'cancelled', failure: undefined, baseline: undefined } as const;
  await store.runs.close(run.id, { ...cancelled, summary: await summarize(store, cancelled) }, run.updatedAt);
}
