import { evalsError } from '../../errors/errors';
import { isOpen } from '../../runs/provider-batch';
import { isLoaded, type RunRecord } from '../../runs/run';
import { shellWord } from '../../text/text';
import { HEAD_PAGE, pages } from '../pages';
import type { Store } from '../store';
import { tracesIn } from './copies';

/** No provider works on a batch for longer. */
const BATCH_LIFE_MS = 48 * 3_600_000;

/** Says why a run cannot be deleted now. */
export async function findObstacle(store: Store, { id, ref, status }: RunRecord): Promise<string | undefined> {
  if (status === 'running')
    return `Run "${id}" is running. Wait for it, or stop it with "temporal-evals cancel ${shellWord(id)}".`;
  if (
    (await store.providerBatches.list(ref)).some((batch) => isOpen(batch) && batch.sentAt > Date.now() - BATCH_LIFE_MS)
  )
    return `Run "${id}" has a batch open at its provider. Stop it with "temporal-evals cancel ${shellWord(id)}".`;
  for (const other of await store.runs.running()) {
    const { rescore, baseline } = other.spec;
    if (baseline?.pinned?.runId === id && baseline.pinned.bundle === undefined)
      return `Run "${id}" is the baseline of "${other.id}", which is running. Wait for that one.`;
    if (!isLoaded(other) && rescore !== undefined && 'runId' in rescore && rescore.runId === id)
      return `Run "${other.id}" is copying the rows of "${id}" to rescore them. Wait for it.`;
  }
  return undefined;
}

/**
 * The run disappears at once, and its rows follow in pages. If that is interrupted, {@link discardDeadDrafts} ends it.
 *
 * @throws EvalsError `RunInProgress` when another pass has begun since `run` was read.
 */
export async function deleteRun(store: Store, run: RunRecord): Promise<void> {
  // Its kept scores stay, so that nothing is judged twice. But with the run gone, nothing would lead to their reasons.
  for (const page of run.spec.kind === 'monitor' ? pages({ from: 0, to: run.total }, HEAD_PAGE) : [])
    await store.traceScores.eraseReasons(run.key, await store.rowIds.read(run.ref, page), run.id);
  // Cached replies stay too, and `forget` must still find those that quote a trace.
  if ((await store.cache.count({ key: run.key })) === 0) await store.cachedTraces.clear(run.key);
  else if (run.spec.kind === 'evaluation') await store.cachedTraces.add(run.key, await tracesIn(store, run));

  if (!(await store.runs.delete(run)))
    throw evalsError('RunInProgress', `Run "${run.id}" has just changed, so it was not deleted. Try again.`);
  await store.rows.discardDrafts(run.id, run.ref);
}

/** Deletes the rows that no run has and none is loading: those of an interrupted load or deletion. */
export async function discardDeadDrafts(store: Store): Promise<void> {
  for (const { runId, ref } of await store.rows.drafts()) {
    if ((await store.runs.find(runId))?.status !== 'running') await store.rows.discardDrafts(runId, ref);
  }
}
