import { boundsOf, type TimeRange } from '../runs/window';
import { type MonitorWindow, resultOf } from './window-result';

export interface UnscoredTime extends TimeRange {
  /** The windows that ran over it and left it so. With none, no window ran at all. */
  unfinished: number;
}

const isUnfinished = ({ summary }: MonitorWindow): boolean =>
  ['failed', 'errors', 'cancelled'].includes(resultOf(summary).outcome);

const timesOf = (windows: MonitorWindow[]): TimeRange[] => windows.map(({ record }) => boundsOf(record));

/** The gaps that need a backfill, from the first window's start to the last one's end. Oldest first. */
export function unscoredTime(windows: MonitorWindow[]): UnscoredTime[] {
  const all = timesOf(windows);
  const covered = timesOf(windows.filter((window) => !isUnfinished(window))).sort((a, b) => a.from - b.from);

  const gaps: TimeRange[] = [];
  let coveredUntil = Math.min(...all.map(({ from }) => from));
  for (const { from, to } of covered) {
    if (from > coveredUntil) gaps.push({ from: coveredUntil, to: from });
    coveredUntil = Math.max(coveredUntil, to);
  }
  const end = Math.max(...all.map(({ to }) => to));
  if (end > coveredUntil) gaps.push({ from: coveredUntil, to: end });

  const unfinished = timesOf(windows.filter(isUnfinished));
  return gaps.map((gap) => ({
    ...gap,
    unfinished: unfinished.filter(({ from, to }) => from < gap.to && to > gap.from).length,
  }));
}
