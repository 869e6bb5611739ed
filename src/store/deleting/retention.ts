import { TASK_SLOT } from '../../runs/result';
import type { RunRecord } from '../../runs/run';
import { isWindowRun, reachOf, timeOfTrace, type WindowRun } from '../../runs/window';
import type { Store } from '../store';
import { eraseLateCopies, findCopies } from './copies';
import { discardDeadDrafts } from './delete-runs';

/** A run that counts as running, and whose record has not changed for this long, has most likely been killed. */
const ABANDONED_MS = 3_600_000;
const NO_TEXT = Number.MAX_SAFE_INTEGER;

const isAtWork = ({ status, updatedAt }: RunRecord): boolean =>
  status === 'running' && updatedAt > Date.now() - ABANDONED_MS;

/** Deletes the spans that were received before a time, and the copies that go with them or have had their time. */
export async function expireTraces(store: Store, receivedBefore: Date, signal?: AbortSignal): Promise<void> {
  await store.spans.prune(receivedBefore);
  await eraseExpiredCopies(store, 'spans', signal);
  await eraseExpiredCopies(store, Date.now(), signal);
}

/**
 * The default retention, for all monitors. It needs no definition, so it also reaches those that no longer run.
 *
 * @param by Takes the copies whose time is up by then, or those whose spans are gone.
 * @param signal Stops it between two runs. A later call goes on from there.
 */
export async function eraseExpiredCopies(store: Store, by: number | 'spans', signal?: AbortSignal): Promise<void> {
  for (const { runId, monitor } of await store.expiringCopies.runsDue(by)) {
    if (signal?.aborted) break;
    const run = await store.runs.find(runId);
    const rescores = await rescoresOf(store, monitor);
    // A deleted run's id may have gone to another.
    const holders = run?.key === monitor ? [run, ...rescores] : rescores;
    if (holders.some(isAtWork)) continue;

    const traceIds = await store.expiringCopies.tracesDue(runId, by);
    await eraseCopies(store, holders, traceIds);
    await store.traceScores.eraseReasons(monitor, traceIds, runId);
    await store.expiringCopies.remove(runId, traceIds);
  }
}

const rescoresOf = async (store: Store, monitor: string): Promise<RunRecord[]> =>
  (await store.runs.withoutWindow(monitor)).filter(({ spec }) => spec.rescore !== undefined);

async function eraseCopies(store: Store, holders: RunRecord[], ids: string[]): Promise<void> {
  const due = new Set(ids);
  for (const { key, ref, spec } of holders) {
    for await (const { index, isErased } of findCopies(store, { ref, total: await store.rows.count(ref) }, () => due)) {
      if (isErased) continue;
      if (spec.rescore !== undefined) await store.cache.delete({ key });
      await store.rowEraser.erase(ref, index);
    }
    await store.stepErrors.delete(spec.workflowId);
  }
}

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
    if (run === undefined || isAtWork(run)) continue;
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
  const { from, to } = reachOf(run);
  if (from >= before) return from;
  // A session may resume, so its id gets no mark by which its rescores could follow.
  const { sessions } = run.spec.window;
  const rescores = sessions ? await rescoresOf(store, run.key) : [];
  if (rescores.some(isAtWork)) return from;

  // The text of a step's error may quote any trace of the window.
  await store.stepErrors.delete(run.spec.workflowId);
  let oldest = to > before ? to - 1 : NO_TEXT;
  for await (const page of store.rows.pages(run.ref, { from: 0, to: await store.rows.count(run.ref) })) {
    const results = await store.results.read(run.ref, page);
    const aged = new Map<number, string>();
    const traceIds: string[] = [];
    const rows = await store.rowIds.readMarked(run.ref, page);
    for (const [offset, { id }] of rows.entries()) {
      const task = results.get(page.from + offset)?.get(TASK_SLOT);
      const time = timeOfTrace(run, task);
      if (time < before) {
        aged.set(page.from + offset, id);
        traceIds.push(...(sessions ? (task?.payload.trace?.traceIds ?? []) : [id]));
      } else oldest = Math.min(oldest, time);
    }
    const ids = [...aged.values()];
    await store.forgottenTraces.addAged(traceIds, run.key);
    await store.spans.delete(traceIds);
    await store.traceScores.eraseReasons(run.key, ids, sessions && run.id);
    // The note on a session may be about its later turns, so it goes by its own age.
    if (sessions) await eraseCopies(store, rescores, ids);
    else await store.annotations.eraseNotes(run.key, ids);
    for (const index of aged.keys())
      if (rows[index - page.from]?.forgotten !== true) await store.rowEraser.erase(run.ref, index);
  }
  return oldest;
}
