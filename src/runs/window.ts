import type { WindowSummary } from '../steps/summary';
import type { Result } from './result';
import type { RunRecord, RunSpec } from './run';

/** In epoch milliseconds. */
export interface TimeRange {
  from: number;
  to: number;
}

/** A monitor's run. It has its window from the start, also if its source could never be read. */
export interface WindowRun extends RunRecord {
  spec: RunSpec & { window: WindowSummary };
}

/** How a schedule came to start a run. */
export interface Firing {
  isBackfill: boolean;
  /** When the schedule was created, in epoch milliseconds. */
  scheduleBegan: number;
}

export const isWindowRun = (run: RunRecord): run is WindowRun => run.spec.window !== undefined;

/** The trace time that the run covers. */
export const boundsOf = ({ spec: { window } }: WindowRun): TimeRange => ({
  from: Date.parse(window.from),
  to: Date.parse(window.to),
});

/** How late a trace may come and still be scored. */
export const LOOK_BACK_MS = 86_400_000;
/** The longest that a search for late traces is put off. */
export const MAX_SEARCH_WAIT_MS = 3_600_000;

/** The time that the run's traces are from, which for late ones is before its window. */
export function reachOf(run: WindowRun): TimeRange {
  const { from, to } = boundsOf(run);
  return { from: run.spec.window.late ? from - LOOK_BACK_MS - MAX_SEARCH_WAIT_MS : from, to };
}

/** When a row's last span starts. If it was never read, or an older version read it, the last moment of its window. */
export function timeOfTrace(run: WindowRun, task: Result | undefined): number {
  return Math.min(task?.payload.lastStartMs ?? Infinity, boundsOf(run).to - 1);
}

/** Temporal ends the id of each workflow that a schedule starts with the time that it was due. */
const SCHEDULED_ID = /-\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;

/** Whether a schedule started it: on time, by a trigger or in a backfill. `monitor run` chooses its own window. */
export const isScheduled = ({ id }: Pick<RunRecord, 'id'>): boolean => SCHEDULED_ID.test(id);

/** Whether a schedule started it on time or by a trigger, so that it tells of the monitor's present. */
export const isLive = (run: WindowRun): boolean => isScheduled(run) && run.spec.isBackfill !== true;
