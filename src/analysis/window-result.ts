import { plural } from '../common/text';
import { verdictOf } from '../runs/verdict';
import type { WindowRun } from '../runs/window';
import type { RunSummary } from '../steps/summary';

/** A monitor's run, with its counts. */
export interface MonitorWindow {
  record: WindowRun;
  summary: RunSummary;
}

const OUTCOMES = {
  passed: { tone: 'good', title: 'Passed' },
  missed: { tone: 'bad', title: 'Missed a gate' },
  failed: { tone: 'error', title: 'Failed' },
  errors: { tone: 'error', title: 'Errors' },
  empty: { tone: 'neutral', title: 'No traces' },
  cancelled: { tone: 'neutral', title: 'Cancelled' },
  running: { tone: 'open', title: 'Running' },
} as const;

export interface WindowResult {
  outcome: keyof typeof OUTCOMES;
  tone: string;
  title: string;
}

/**
 * The run's verdict, with two cases told apart because they say nothing of quality: a window with no traces, which
 * passes, and one in which a scorer gave only errors.
 */
export function resultOf(summary: RunSummary): WindowResult {
  const outcome = outcomeOf(summary);
  return { outcome, ...OUTCOMES[outcome] };
}

function outcomeOf(summary: RunSummary): WindowResult['outcome'] {
  const { status, rows, scorers } = summary;
  if (status !== 'completed') return status;
  if (rows.total === 0) return 'empty';
  if (scorers.some(({ scored, errors }) => scored === 0 && errors > 0)) return 'errors';
  return verdictOf(summary).outcome === 'passed' ? 'passed' : 'missed';
}

export const isProblem = ({ summary }: MonitorWindow): boolean =>
  ['missed', 'failed', 'errors'].includes(outcomeOf(summary));

/** As in `polite gave 3 errors (HTTP 503)`. */
export const errorCauses = ({ errors }: RunSummary): string[] =>
  errors.map(
    ({ cause, scorer = 'Reading the traces', count }) => `${scorer} gave ${plural(count, 'error')} (${cause})`,
  );
