import { missedGates } from '../runs/gates';
import type { RunReader } from '../runs/run';
import type { Comparison } from '../steps/comparison';
import type { RunSummary } from '../steps/summary';
import type { ChangedRow } from '../analysis/changed-rows';
import { formatDelta, pEquals } from './wording';

export interface GatedSummary extends RunSummary {
  /** With the baseline, if the run had one. */
  comparison?: Comparison;
  /** Why the run could not be compared with its baseline. */
  notComparable?: string;
}

/** A run as reports show it. */
export interface ReportedRun extends RunReader {
  readonly summary: GatedSummary;
  /** The rows that differ from the baseline. */
  readonly changes?: ChangedRow[];
}

/** Judges a run by its baseline: the comparison takes the place of each gate that the user did not set. */
export function gateOnBaseline(
  { config, summary }: RunReader,
  outcome: Pick<GatedSummary, 'comparison' | 'notComparable'>,
): GatedSummary {
  const scorers = summary.scorers.map((scorer) => {
    const minPassRate = config.scorers.find(({ name }) => name === scorer.name)?.minPassRate;
    return { ...scorer, minPassRate: scorer.kind === 'metric' ? null : (minPassRate ?? null) };
  });
  // A bundle may bring the outcome of an earlier comparison.
  const gated = { ...summary, scorers, comparison: outcome.comparison, notComparable: outcome.notComparable };
  return {
    ...gated,
    passed: summary.status !== 'failed' && summary.status !== 'cancelled' && misses(gated).length === 0,
  };
}

/** A sentence for each scorer that regressed. */
export function regressions({ scorers }: Comparison): string[] {
  return scorers
    .filter(({ kind, verdict }) => kind !== 'metric' && verdict === 'regressed')
    .map(
      ({ name, delta, worse, better, adjustedP }) =>
        `${name} regressed: ${worse} rows worse and ${better} better, mean ${formatDelta(delta, 4)}, ${pEquals(adjustedP)}`,
    );
}

/** A sentence for each gate that the run misses, those of its baseline included. */
export function misses(summary: GatedSummary): string[] {
  const { comparison, notComparable } = summary;
  return [
    ...missedGates(summary),
    ...(comparison === undefined ? [] : regressions(comparison)),
    ...(notComparable === undefined ? [] : [`It cannot be compared with its baseline. ${notComparable}`]),
  ];
}

export interface Verdict {
  tone: 'good' | 'bad' | 'open';
  title: string;
  reasons: string[];
}

export function verdictOf(summary: GatedSummary): Verdict {
  const { status, failure, passed, comparison } = summary;
  if (status === 'running') return { tone: 'open', title: 'Running', reasons: [] };
  if (status === 'cancelled') return { tone: 'open', title: 'Cancelled', reasons: ['Finished rows are kept.'] };
  if (status === 'failed')
    return { tone: 'bad', title: 'Failed', reasons: failure ? [`${failure.type}: ${failure.message}`] : [] };
  if (passed) return { tone: 'good', title: 'Passed', reasons: [] };
  return { tone: 'bad', title: comparison?.passed === false ? 'Regressed' : 'Missed a gate', reasons: misses(summary) };
}

export function verdictOfComparison(comparison: Comparison): Verdict {
  if (!comparison.passed) return { tone: 'bad', title: 'Regressed', reasons: regressions(comparison) };
  const improved = comparison.scorers.some(({ kind, verdict }) => kind !== 'metric' && verdict === 'improved');
  return { tone: 'good', title: improved ? 'Improved' : 'No regression', reasons: [] };
}
