import type { Comparison, GatedSummary } from '../steps/comparison';
import type { RunFailure, RunSummary } from '../steps/summary';
import { formatCount } from '../text/text';
import { hasImproved, missedAgainstBaseline, regressionOf, regressions, whyUnfinished } from './comparison-gates';
import type { RunConfig } from './config';
import { certaintyText } from './early-stop';
import { missedGates } from './gates';
import { chanceMisses, failingScorers, failingText, mayBeChance, unitOf } from './window-gates';

export type { GatedSummary };

/** How a run stands against its baseline. It has one of the two. */
export type BaselineOutcome = Pick<GatedSummary, 'comparison' | 'notComparable'>;

const OUTCOMES = {
  passed: { tone: 'good', title: 'Passed' },
  missed: { tone: 'bad', title: 'Missed a gate' },
  inconclusive: { tone: 'open', title: 'Too few to tell' },
  errors: { tone: 'bad', title: 'Errors' },
  regressed: { tone: 'bad', title: 'Regressed' },
  notComparable: { tone: 'bad', title: 'Not comparable' },
  refused: { tone: 'bad', title: 'Refused' },
  unfinished: { tone: 'open', title: 'Unfinished' },
  running: { tone: 'open', title: 'Running' },
  cancelled: { tone: 'open', title: 'Cancelled' },
  failed: { tone: 'bad', title: 'Failed' },
} as const;

export interface Verdict {
  outcome: keyof typeof OUTCOMES;
  tone: 'good' | 'bad' | 'open';
  title: string;
  reasons: string[];
}

const verdict = (outcome: Verdict['outcome'], reasons: string[] = []): Verdict => ({
  outcome,
  ...OUTCOMES[outcome],
  reasons,
});

/** The one place that decides how a run went. `passed`, the exit code and every page follow from it. */
export function verdictOf(summary: Omit<GatedSummary, 'passed'>): Verdict {
  const ofResults = verdictOfResults(summary);
  const refusal = refusalOf(summary);
  if (refusal === undefined) return ofResults;
  const reasons = [...ofResults.reasons, `A later pass could not begin (${refusal.type}). ${refusal.message}`];
  // The results stand, but a pass would be taken for a verdict on the code that was refused.
  return ofResults.outcome === 'passed' ? verdict('refused', reasons) : { ...ofResults, reasons };
}

/** For a list of runs, which has no room for how certain an early stop is. */
export function shortTitleOf(summary: Omit<GatedSummary, 'passed'>): string {
  const { outcome, title } = verdictOf(summary);
  return outcome === 'passed' && summary.stoppedEarly !== undefined ? 'Passed early' : title;
}

/** As in `66 of 67`. The rows that an early stop left are not among those that could have passed. */
export const rowsPassedText = ({ rows, stoppedEarly }: RunSummary): string =>
  `${formatCount(rows.passed)} of ${formatCount(rows.total - (stoppedEarly === undefined ? 0 : rows.pending))}`;

/** Why a later pass could not begin. In a run that had failed, that has simply replaced the cause. */
export const refusalOf = ({ status, failure }: Pick<RunSummary, 'status' | 'failure'>): RunFailure | undefined =>
  status === 'failed' ? undefined : failure;

/** Like {@link verdictOf}, as it was before any pass that was refused. */
export function verdictOfResults(summary: Omit<GatedSummary, 'passed'>): Verdict {
  const { status, failure, comparison, notComparable, stoppedEarly } = summary;
  if (status === 'running') return verdict('running');
  if (status === 'cancelled') return verdict('cancelled', ['Finished rows are kept.']);
  if (status === 'failed') return verdict('failed', failure && [`${failure.type}: ${failure.message}`]);

  const missed = missedGates(summary);
  if (notComparable !== undefined)
    return verdict('notComparable', [...missed, `It cannot be compared with its baseline. ${notComparable}`]);
  if (comparison?.passed === false) {
    const { outcome, reasons } = verdictOfComparison(comparison);
    return verdict(outcome, [...new Set([...missed, ...reasons])]);
  }
  if (stoppedEarly !== undefined) {
    const certainty = certaintyText(stoppedEarly, summary);
    return stoppedEarly.outcome === 'passed'
      ? { ...verdict('passed'), title: `Passed ${certainty}` }
      : verdict(stoppedEarly.outcome, [`${stoppedEarly.reason}. Settled ${certainty}`]);
  }
  if (summary.window !== undefined) return verdictOfWindow(summary, missed);
  return missed.length > 0 ? verdict('missed', missed) : verdict('passed');
}

function verdictOfWindow(summary: Omit<GatedSummary, 'passed'>, missed: string[]): Verdict {
  // An empty window misses no gate, but nothing in it has passed either.
  if (summary.rows.total === 0 && missed.length === 0)
    return { ...verdict('passed'), tone: 'open', title: `No ${unitOf(summary)}s` };
  const failing = failingScorers(summary).map((scorer) => failingText(scorer, summary));
  if (failing.length > 0) return verdict('errors', [...failing, ...missed]);
  if (missed.length === 0) return verdict('passed');
  const byChance = chanceMisses(summary);
  if (byChance.length === 0) return verdict('missed', missed);
  return { ...verdict('inconclusive', byChance), title: `Too few ${unitOf(summary)}s to tell` };
}

export function verdictOfComparison(comparison: Comparison): Verdict {
  if (comparison.passed) return { ...verdict('passed'), title: hasImproved(comparison) ? 'Improved' : 'No regression' };
  const reasons = missedAgainstBaseline(comparison);
  if (whyUnfinished(comparison) !== undefined) return verdict('unfinished', reasons);
  return verdict(regressions(comparison).length > 0 ? 'regressed' : 'missed', reasons);
}

/** The scorers that missed their gate or regressed. Until a run has completed, none has. */
export function scorersAtFault({
  status,
  rows,
  scorers,
  errors,
  window,
  comparison,
  stoppedEarly,
}: GatedSummary): string[] {
  if (status !== 'completed') return [];
  if (stoppedEarly !== undefined) return stoppedEarly.scorer === undefined ? [] : [stoppedEarly.scorer];
  // Pending rows and errors miss gates of their own, which are no scorer's.
  const withoutRowGates = { rows: { ...rows, pending: 0, error: 0 }, errors, window };
  const missing = scorers
    .filter((scorer) => missedGates({ ...withoutRowGates, scorers: [scorer] }).length > 0)
    .filter((scorer) => !mayBeChance(scorer, { rows, scorers, errors, window }));
  const regressed = comparison?.scorers.filter((scorer) => regressionOf(scorer, comparison) !== undefined) ?? [];
  return [...new Set([...missing, ...regressed].map(({ name }) => name))];
}

/** Sets `passed` by the verdict. */
export function judged(summary: Omit<GatedSummary, 'passed'>): GatedSummary {
  const { runId, key, status } = summary;
  // It is written early for the order of the printed fields, and late to replace an earlier value.
  return Object.assign({ runId, key, status, passed: false }, summary, {
    passed: verdictOf(summary).outcome === 'passed',
  });
}

/**
 * Judges a run by its baseline, in place of any that it had. The comparison replaces the default gate of each scorer
 * that it covers. A gate that the user set stays, and so does that of a scorer which nothing else would check.
 */
export function gateOnBaseline(
  summary: Omit<GatedSummary, 'passed'>,
  config: RunConfig,
  { comparison, notComparable }: BaselineOutcome,
): GatedSummary {
  const scorers = summary.scorers.map((scorer) => {
    if (scorer.kind === 'metric') return scorer;
    if (scorer.alpha !== undefined) return { ...scorer, alpha: comparison?.alpha ?? scorer.alpha };
    const isCovered = comparison?.scorers.some(({ name, pairs }) => name === scorer.name && pairs > 0) ?? true;
    const own = config.scorers.find(({ name }) => name === scorer.name)?.minPassRate;
    return { ...scorer, minPassRate: own ?? (isCovered ? null : 1) };
  });
  return judged({ ...summary, scorers, comparison, notComparable });
}
