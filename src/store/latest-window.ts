import type { RunRecord } from '../runs/run';
import { boundsOf, isLive, isWindowRun } from '../runs/window';
import type { Store } from './store';

/**
 * Whether the run speaks for its monitor's present: it is a scheduled window, and no other scheduled one ends later.
 * A backfill does not, and nor does `monitor run`. Another pass over the latest window does.
 */
export async function isLatestScheduledWindow(store: Store, run: RunRecord): Promise<boolean> {
  if (!isWindowRun(run) || !isLive(run)) return false;
  for await (const later of store.runs.windows(run.key, { from: boundsOf(run).to })) {
    if (isLive(later)) return false;
  }
  return true;
}
