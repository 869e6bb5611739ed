import type { Monitor } from '../../definitions/monitor';
import { type Firing, LOOK_BACK_MS, MAX_SEARCH_WAIT_MS, type TimeRange } from '../../runs/window';
import type { LateSearch } from '../../store/listed-traces';
import type { Store } from '../../store/store';
import type { Sample } from './sampling';

/** A search lists a day of traces. So that a busy source is not listed all the time, each id puts off the next one. */
const WAIT_PER_TRACE_MS = 10;

/**
 * The time in which a live window looks for traces that came late: what earlier live windows covered. So a pause, a
 * window that could not be listed and the time before the schedule began are left to backfills.
 */
export async function lateRanges(
  store: Store,
  monitor: Monitor,
  window: TimeRange,
  firing: Firing,
): Promise<TimeRange[]> {
  const { ranges, dueAt } = continued(await store.listedTraces.searches.get(monitor.key), monitor);
  if (window.to < dueAt) return [];
  const from = Math.max(firing.scheduleBegan, window.from - LOOK_BACK_MS - MAX_SEARCH_WAIT_MS);
  return within(ranges, { from, to: window.from });
}

/** Notes which traces a scheduled window has had before it, so that no later one takes them for late. */
export async function noteListing(
  store: Store,
  monitor: Monitor,
  window: TimeRange,
  { considered, searched }: Sample,
  isLive: boolean,
): Promise<void> {
  const { listedTraces } = store;
  if (!isLive) {
    const { ranges } = continued(await listedTraces.searches.get(monitor.key), monitor);
    if (within(ranges, window).length > 0) await listedTraces.add(monitor.key, considered, window.to);
    return;
  }
  await listedTraces.add(monitor.key, considered, window.to);
  // A search that was put off makes up for it by going further back.
  const from = window.to - LOOK_BACK_MS - (searched === undefined ? MAX_SEARCH_WAIT_MS : 0);
  await listedTraces.searches.update(monitor.key, (stored) => {
    const { ranges, sampleRate, dueAt } = continued(stored, monitor);
    return {
      ranges: within(merged([...ranges, window]), { from, to: Infinity }),
      sampleRate,
      dueAt: searched === undefined ? dueAt : window.to + Math.min(searched * WAIT_PER_TRACE_MS, MAX_SEARCH_WAIT_MS),
    };
  });
  await listedTraces.prune(monitor.key, from);
}

/** Under a higher rate, the traces that the old one left out would all seem late. */
function continued(stored: LateSearch | undefined, { sampleRate }: Monitor): LateSearch {
  const ranges = stored === undefined || stored.sampleRate < sampleRate ? [] : stored.ranges;
  return { ranges, sampleRate, dueAt: stored?.dueAt ?? 0 };
}

const within = (ranges: TimeRange[], bounds: TimeRange): TimeRange[] =>
  ranges
    .map(({ from, to }) => ({ from: Math.max(from, bounds.from), to: Math.min(to, bounds.to) }))
    .filter(({ from, to }) => from < to);

function merged(ranges: TimeRange[]): TimeRange[] {
  const result: TimeRange[] = [];
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last !== undefined && from <= last.to) last.to = Math.max(last.to, to);
    else result.push({ from, to });
  }
  return result;
}
