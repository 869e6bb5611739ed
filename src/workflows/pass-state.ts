import type { PassReport, Range, RunSettings } from '../steps/contracts';
import type { BatchWait } from '../steps/summary';

/** All that a pass carries from one segment of its workflow to the next. The store has the rest. */
export interface PassState {
  total: number;
  settings: RunSettings;
  continued: boolean;
  /** The latest that a step has given, and when it came. */
  report: PassReport;
  reportedAt: number;
  /** The rows that are still to get their first `evaluateRow`. It is empty when batches take them. */
  unstarted: Range;
  /** The rows that get another `evaluateRow`, the soonest first. */
  parked: { index: number; dueAt: number }[];
  /** How many of the report's failing rows have been given one. */
  shownFailures: number;
  /** How many batches have started. */
  batches: number;
  /** With `batchApi`, when to ask the providers next, and what the rows wait for. Absent when nothing is queued or open. */
  sync?: { at: number; waiting?: BatchWait | undefined } | undefined;
  /** Finished rows that persistScores has not taken yet. */
  undelivered: Range[];
  /** Set once a delivery has failed. The rows go on, and the end of the pass delivers what is missing. */
  deliveryFailed: boolean;
}

/** Up to this many rows, each has its own activity. */
const SMALL_RUN = 200;

export const usesBatches = ({ total, settings }: Pick<PassState, 'total' | 'settings'>): boolean =>
  settings.usesBatchApi === true || (total > SMALL_RUN && settings.batchSize !== 1);

export function newPass(opened: Pick<PassState, 'total' | 'settings' | 'report'>, continued: boolean): PassState {
  const { total, settings, report } = opened;
  return {
    total,
    settings,
    continued,
    report,
    reportedAt: Date.now(),
    unstarted: { from: 0, to: usesBatches(opened) ? 0 : total },
    parked: [],
    shownFailures: 0,
    batches: 0,
    undelivered: [],
    deliveryFailed: false,
  };
}
