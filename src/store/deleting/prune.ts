import { isFailure } from '../../common/errors';
import type { RunRecord } from '../../runs/run';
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
  const mayBeBaseline = baselineFinder();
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
    const isSpared = mayBeBaseline(listed);
    if (listed.updatedAt >= before) continue;
    const run = (await settle?.(listed)) ?? listed;
    if (isSpared) {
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
 * Given runs from the newest on, it picks each evaluation's latest completed one, and its latest over the whole
 * dataset. They differ after a smoke run, which `@latest` skips as a baseline.
 */
function baselineFinder(): (run: RunRecord) => boolean {
  const withAny = new Set<string>();
  const withWhole = new Set<string>();
  return ({ key, status, spec }) => {
    if (spec.kind !== 'evaluation' || status !== 'completed') return false;
    const isWhole = spec.choice === undefined && spec.limit === undefined;
    const isLatest = !(isWhole ? withWhole : withAny).has(key);
    withAny.add(key);
    if (isWhole) withWhole.add(key);
    return isLatest;
  };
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
