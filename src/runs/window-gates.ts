import { wilson } from '../stats/interval';
import type { RunSummary, ScorerSummary } from '../steps/summary';
import { formatGate, formatShare } from '../text/figures';
import { formatCount, plural } from '../text/text';
import { missedGates, missedPassRate } from './gates';

/** Fewer errors than this, beside scores, may be the fault of their traces. */
const MIN_ERRORS = 5;

type Window = Pick<RunSummary, 'rows' | 'scorers' | 'errors' | 'window' | 'remote'>;

/** What a window's rows are. */
export const unitOf = ({ window }: Pick<RunSummary, 'window'>): string => (window?.sessions ? 'session' : 'trace');

/** The same, to begin a label. */
export const unitTitleOf = ({ window }: Pick<RunSummary, 'window'>): string => (window?.sessions ? 'Session' : 'Trace');

/** Whether a pass rate is under its floor by more than chance explains. Windows and alerts both go by this. */
export const isUnderFloor = (passRate: number, traces: number, floor: number): boolean =>
  wilson(Math.round(passRate * traces), traces)[1] < floor;

/** Scores that the window took over from other runs say nothing of whether the scorer works now. */
export const newScoresOf = ({ name, scored }: ScorerSummary, { window }: Window): number =>
  Math.max(0, scored - (window?.reused?.[name] ?? 0));

/** The scorers that failed on every trace that they were asked about, or on half of many. */
export const failingScorers = (summary: Window): ScorerSummary[] =>
  summary.scorers.filter((scorer) => {
    const [errors, scores] = [scorer.errors, newScoresOf(scorer, summary)];
    return errors >= (scores === 0 ? 1 : Math.max(scores, MIN_ERRORS));
  });

export const failingText = (scorer: ScorerSummary, summary: Window): string =>
  `${scorer.name} gave ${plural(scorer.errors, 'error')} and ${plural(newScoresOf(scorer, summary), 'new score')}`;

/** Whether chance could have put a window's pass rate under its gate. A dataset's rows are no sample. */
export function mayBeChance(scorer: ScorerSummary, { rows, window }: Window): boolean {
  if (window === undefined) return false;
  const { passRate, minPassRate, skipped } = scorer;
  if (passRate === null || minPassRate === null || missedPassRate(scorer).length === 0) return false;
  return !isUnderFloor(passRate, rows.total - skipped, minPassRate);
}

/** A sentence for each gate that the window misses, if chance could explain them all. */
export function chanceMisses(summary: Window): string[] {
  const doubtful = summary.scorers.filter((scorer) => mayBeChance(scorer, summary));
  if (doubtful.length < missedGates(summary).length) return [];
  return doubtful.map(
    ({ name, passRate, minPassRate, skipped }) =>
      `${name} passed ${formatShare(passRate ?? 0, minPassRate ?? 1)} of ${formatCount(summary.rows.total - skipped)} ${unitOf(summary)}s, ` +
      `under its gate of ${formatGate(minPassRate ?? 1)} by no more than chance explains`,
  );
}
