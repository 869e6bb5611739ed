import { TASK_SLOT } from '../../runs/result';
import type { RunRecord } from '../../runs/run';
import { boundsOf, isWindowRun, timeOfTrace, type WindowRun } from '../../runs/window';
import type { Store } from '../store';
import { eraseLateCopies } from './copies';
import { discardDeadDrafts } from './delete-runs';

/** A run that counts as running, and whose record has not changed for this long, has most likely been killed. */
const ABANDONED_MS = 3_600_000;
const NO_TEXT = Number.MAX_SAFE_INTEGER;

/**
 * Erases the text of a monitor's traces that are from before a time: their spans, and its own copies. Each run notes
 * the time of the oldest text that it still holds, so the work is that of the traces which have aged since the last call.
 *
 * @param signal Stops it between two runs. A later call goes on from there.
 */
export async function eraseAgedTraces(
  store: Store,
  monitor: string,
  before: number,
  signal?: AbortSignal,
): Promise<void> {
  await discardDeadDrafts(store);
  const rescores: RunRecord[] = [];
  for (const id of await store.runs.withTextBefore(monitor, before)) {
    if (signal?.aborted) break;
    const run = await store.runs.find(id);
    if (run === undefined || (run.status === 'running' && run.updatedAt > Date.now() - ABANDONED_MS)) continue;
    if (isWindowRun(run)) await store.runs.setOldestText(run, await eraseInWindow(store, run, before));
    else if (run.spec.rescore !== undefined) rescores.push(run);
    else await store.runs.setOldestText(run, NO_TEXT);
  }
  // A rescore's rows have no time of their own, so they follow the windows'.
  for (const run of rescores) if ((await eraseLateCopies(store, run)) > 0) await store.cache.delete({ key: monitor });
  // A note is younger than its trace. This reaches those whose runs have been deleted.
  await store.annotations.eraseNotesBefore(monitor, before);
}

/** Gives the time of the oldest text that is left. */
async function eraseInWindow(store: Store, run: WindowRun, before: number): Promise<number> {
  const { from, to } = boundsOf(run);
  if (from >= before) return from;

  // The text of a step's error may quote any trace of the window.
  await store.stepErrors.delete(run.spec.workflowId);
  let oldest = to > before ? to - 1 : NO_TEXT;
  for await (const page of store.rows.pages(run.ref, { from: 0, to: await store.rows.count(run.ref) })) {
    const results = await store.results.read(run.ref, page);
    const aged = new Map<number, string>();
    const rows = await store.rowIds.readMarked(run.ref, page);
    for (const [offset, { id }] of rows.entries()) {
      const time = timeOfTrace(run, results.get(page.from + offset)?.get(TASK_SLOT));
      if (time < before) aged.set(page.from + offset, id);
      else oldest = Math.min(oldest, time);
    }
    const traceIds = [...aged.values()];
    await store.forgottenTraces.addAged(traceIds, run.key);
    await store.spans.delete(traceIds);
    await store.traceScores.eraseReasons(run.key, traceIds);
    await store.annotations.eraseNotes(run.key, traceIds);
    for (const index of aged.keys())
      if (rows[index - page.from]?.forgotten !== true) await store.rowEraser.erase(run.ref, index);
  }
  return oldest;
}
