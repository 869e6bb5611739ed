import { boundsOf, type TimeRange, type WindowRun } from '../runs/window';

export interface UnscoredTime extends TimeRange {
  /** The windows in it that failed or were cancelled. With none, no window ran at all. */
  unfinished: number;
}

/** The stretches, from the first window's start to the last one's end, that no completed or running window covers. */
export function unscoredTime(runs: WindowRun[]): UnscoredTime[] {
  const covers = ({ status }: WindowRun): boolean => status === 'completed' || status === 'running';
  const byStart = runs.toSorted((a, b) => boundsOf(a).from - boundsOf(b).from);
  const [first] = byStart;
  if (first === undefined) return [];

  const stretches: TimeRange[] = [];
  let coveredUntil = boundsOf(first).from;
  for (const { from, to } of byStart.filter(covers).map(boundsOf)) {
    if (from > coveredUntil) stretches.push({ from: coveredUntil, to: from });
    coveredUntil = Math.max(coveredUntil, to);
  }
  const end = Math.max(...runs.map((run) => boundsOf(run).to));
  if (end > coveredUntil) stretches.push({ from: coveredUntil, to: end });

  const unfinished = runs.filter((run) => !covers(run)).map(boundsOf);
  return stretches.map((stretch) => ({
    ...stretch,
    unfinished: unfinished.filter(({ from, to }) => from < stretch.to && to > stretch.from).length,
  }));
}
