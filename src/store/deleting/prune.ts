import { isFailure } from '../../errors/errors';
import type { RunRecord } from '../../runs/run';
import { hashJson } from '../../text/json';
import { scoredEnough } from '../find-run';
import type { Store } from '../store';
import { deleteRun, discardDeadDrafts, findObstacle } from './delete-runs';

export interface PruneOptions {
  /** In epoch milliseconds. */
  before: number;
  key?: string;
  dryRun?: boolean;
  /** Closes a run that only counts as running, as after a kill. */
  settle?: (run: RunRecord) => Promise<RunRecord>;
  /** Hears of each run that goes. */
  onRun?: (run: RunRecord) => Promise<void>;
}

export interface Pruned {
  runs: number;
  rows: number;
  cachedReplies: number;
  traceScores: number;
  /** The ids of old runs that stay because they may be baselines, and of those that are in use. */
  baselines: string[];
  inUse: string[];
}

/** Deletes the runs that last changed before a time, and the cached replies and kept scores that were made before it. */
export async function prune(
  store: Store,
  { before, key, dryRun = false, settle, onRun }: PruneOptions,
): Promise<Pruned> {
  const pruned: Pruned = { runs: 0, rows: 0, cachedReplies: 0, traceScores: 0, baselines: [], inUse: [] };
  const baselines = await findBaselines(store, before, key);
  if (dryRun) {
    pruned.cachedReplies = await store.cache.count({ key, before });
    pruned.traceScores = await store.traceScores.countOld(before, key);
  } else {
    pruned.cachedReplies = await store.cache.delete({ key, before });
    pruned.traceScores = await store.traceScores.deleteOld(before, key);
    await store.forgottenTraces.pruneAged(before, key);
    await discardDeadDrafts(store);
  }

  for await (const listed of store.runs.list({ key })) {
    if (listed.updatedAt >= before) continue;
    const run = (await settle?.(listed)) ?? listed;
    if (baselines.has(run.id)) {
      pruned.baselines.push(run.id);
    } else if ((await findObstacle(store, run)) === undefined && (dryRun || (await tryToDelete(store, run)))) {
      pruned.runs++;
      pruned.rows += run.total;
      await onRun?.(run);
    } else {
      pruned.inUse.push(run.id);
    }
  }
  return pruned;
}

/**
 * The ids of the runs that served as baselines since that time or serve a schedule, of each evaluation's latest completed run, and of those
 * that `@latest` could take: for each set of params and each `branch` label, the latest over the whole dataset.
 */
async function findBaselines(store: Store, since: number, key?: string): Promise<Set<string>> {
  const ids = new Set([...(await store.baselineUses.all())].flatMap(([id, time]) => (time >= since ? id : [])));
  for (const other of key === undefined ? await store.runs.keys() : [{ key }]) {
    const { baseline } = (await store.publishing.ofKey(other.key)).alerts;
    if (baseline !== undefined) ids.add(baseline);
  }
  const [filled, scheduledKeys] = [new Set<string>(), new Set<string>()];
  for await (const run of store.runs.list({ key })) {
    const { id, status, spec, baseline, updatedAt } = run;
    if (baseline?.comparison !== undefined && updatedAt >= since) ids.add(baseline.comparison.base.runId);
    const pinned = spec.baseline?.pinned?.runId;
    // A retry is compared with the same baseline, and a schedule's next run most likely is, however far off.
    if (pinned !== undefined && (updatedAt >= since || (spec.isScheduled && !scheduledKeys.has(run.key))))
      ids.add(pinned);
    if (spec.isScheduled && status === 'completed') scheduledKeys.add(run.key);
    if (spec.kind !== 'evaluation' || status !== 'completed') continue;
    if (!filled.has(run.key)) ids.add(id);
    filled.add(run.key);

    const place = hashJson([run.key, spec.config.params, spec.labels.branch ?? null]);
    if (spec.choice !== undefined || spec.limit !== undefined || filled.has(`scored ${place}`)) continue;
    // `@latest` passes over a run with many errors, so the one before it stays too.
    const isScored = await scoredEnough(store, run);
    if (isScored || !filled.has(`whole ${place}`)) ids.add(id);
    filled.add(`${isScored ? 'scored' : 'whole'} ${place}`);
  }
  return ids;
}

async function tryToDelete(store: Store, run: RunRecord): Promise<boolean> {
  try {
    await deleteRun(store, run);
    return true;
  } catch (error) {
    if (isFailure(error, 'RunInProgress')) return false;
    throw error;
  }
}
