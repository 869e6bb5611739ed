import { headsOfSlots } from '../runs/row-head';
import { Tally } from '../runs/tally';
import { HEAD_PAGE, pages } from '../store/pages';
import type { Store } from '../store/store';
import type { MonitorWindow } from './window-result';

/** Takes each session out of the counts of all windows but the latest that has it. A run's own record stays as it was. */
export async function countingSessionsOnce(store: Store, latestFirst: MonitorWindow[]): Promise<MonitorWindow[]> {
  const seen = new Set<string>();
  async function recount({ record, summary }: MonitorWindow): Promise<MonitorWindow> {
    const { ref, total, status, spec } = record;
    if (spec.window.sessions !== true || status === 'running') return { record, summary };
    const ids = await store.rowIds.read(ref, { from: 0, to: total });
    const isOutdated = ids.map((id) => seen.has(id));
    for (const id of ids) seen.add(id);
    const kept = isOutdated.filter((outdated) => !outdated).length;
    if (kept === total) return { record, summary };

    const tally = new Tally(spec.config.scorers);
    const headOf = headsOfSlots(spec.config.scorers);
    for (const page of pages({ from: 0, to: total }, HEAD_PAGE)) {
      for (const [index, slots] of await store.results.readHeads(ref, page))
        if (!isOutdated[index]) tally.add(headOf(index, slots));
    }
    return { record, summary: { ...summary, ...tally.totals(kept) } };
  }

  const windows: MonitorWindow[] = [];
  for (const window of latestFirst) windows.push(await recount(window));
  return windows;
}
