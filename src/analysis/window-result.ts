import { verdictOfResults } from '../runs/verdict';
import type { WindowRun } from '../runs/window';
import { unitOf } from '../runs/window-gates';
import type { RunSummary } from '../steps/summary';
import { plural } from '../text/text';

/** A monitor's run, with its counts. */
export interface MonitorWindow {
  record: WindowRun;
  summary: RunSummary;
}

const outcomesOf = (unit: string) => ({
  passed: { tone: 'good', title: 'Passed' },
  missed: { tone: 'bad', title: 'Missed a gate' },
  inconclusive: { tone: 'open', title: `Too few ${unit}s to tell` },
  failed: { tone: 'error', title: 'Failed' },
  errors: { tone: 'error', title: 'Errors' },
  empty: { tone: 'neutral', title: `No ${unit}s` },
  cancelled: { tone: 'neutral', title: 'Cancelled' },
  running: { tone: 'open', title: 'Running' },
});

export interface WindowResult {
  outcome: keyof ReturnType<typeof outcomesOf>;
  tone: string;
  title: string;
}

/** The run's verdict, in the tones of a monitor's page, where what says nothing of quality stands apart. */
export function resultOf(summary: RunSummary): WindowResult {
  const outcome = outcomeOf(summary);
  return { outcome, ...outcomesOf(unitOf(summary))[outcome] };
}

function outcomeOf(summary: RunSummary): WindowResult['outcome'] {
  if (summary.status !== 'completed') return summary.status;
  if (summary.rows.total === 0) return 'empty';
  const { outcome } = verdictOfResults(summary);
  return outcome === 'passed' || outcome === 'errors' || outcome === 'inconclusive' ? outcome : 'missed';
}

export const isProblem = ({ summary }: MonitorWindow): boolean =>
  ['missed', 'failed', 'errors'].includes(outcomeOf(summary));

/** As in `polite gave 3 errors (HTTP 503)`. */
export const errorCauses = ({ errors, window }: RunSummary): string[] =>
  errors.map(
    ({ cause, scorer = `Reading the ${unitOf({ window })}s`, count }) =>
      `${scorer} gave ${plural(count, 'error')} (${cause})`,
  );
