import type { Comparison, ScorerComparison } from '../steps/comparison';
import { formatChange } from '../text/figures';
import { formatCount, pEquals, plural } from '../text/text';
import { missedPassRate } from './gates';
import { hasWon, missedPairwise } from './pairwise';

/** A comparison before it is judged. */
export type Findings = Omit<Comparison, 'passed'>;

export interface Limit {
  /** What there is too little of: pairs, or rows that pass in the baseline. */
  lacks: 'pairs' | 'passes';
  /** Whether the plain rule that takes the test's place is broken. */
  fails: boolean;
}

const countGatingTests = (scorers: ScorerComparison[]): number =>
  scorers.filter(({ kind, pairs }) => kind !== 'metric' && pairs > 0).length;

/** With n rows that can move, the exact tests give at best p = 2 / 2ⁿ, which Holm's correction multiplies by up to `tests`. */
export const areTooFewRows = (rows: number, tests: number, alpha: number): boolean => (tests * 2) / 2 ** rows > alpha;

/** Tells when a scorer's test could not find a regression however bad the candidate were. */
export function limitOf(scorer: ScorerComparison, { scorers, correctedTests, alpha }: Findings): Limit | undefined {
  const { kind, verdict, pairs, onlyCandidate = 0, worse, baseMean, candidateMean } = scorer;
  if (kind === 'metric' || verdict !== 'unchanged') return undefined;
  const tests = correctedTests ?? countGatingTests(scorers);
  const areTooFew = (rows: number): boolean => areTooFewRows(rows, tests, alpha);

  // A row that the baseline did not score cannot get worse.
  if (areTooFew(pairs - onlyCandidate)) return { lacks: 'pairs', fails: worse > 0 };
  const fails = worse > 0 && candidateMean === 0;
  // The mean of partial scores does not tell how many rows could fall, but a fall to none that is not significant does.
  const lacksPasses = fails || (scorer.test === 'mcnemar' && areTooFew(Math.round((baseMean ?? 0) * pairs)));
  return lacksPasses ? { lacks: 'passes', fails } : undefined;
}

/** What a test other than that of all pairs' mean has found. */
export function decidingText({ of, worse, better, adjustedP }: NonNullable<ScorerComparison['decidedBy']>): string {
  const subject = of === 'passes' ? 'by whether rows pass' : 'of the rows that both runs scored';
  return `${subject}, ${formatCount(worse)} worse and ${formatCount(better)} better, ${pEquals(adjustedP)}`;
}

/** Says how a scorer got worse, if it did. */
export function regressionOf(scorer: ScorerComparison, findings: Findings): string | undefined {
  const { name, kind, verdict, delta, worse, better, adjustedP, pairs, decidedBy } = scorer;
  const moves = `${plural(worse, 'row')} worse and ${formatCount(better)} better`;
  if (kind !== 'metric' && verdict === 'regressed' && decidedBy !== undefined)
    return `${name} regressed: ${decidingText(decidedBy)}`;
  if (kind !== 'metric' && verdict === 'regressed')
    return `${name} regressed: ${moves}, mean ${formatChange(delta)}, ${pEquals(adjustedP)}`;

  const limit = limitOf(scorer, findings);
  if (!limit?.fails) return undefined;
  return limit.lacks === 'pairs'
    ? `${name} has ${moves}, and too few pairs (${pairs}) for any change to be significant`
    : `${name} fails every row that the baseline passed, which are too few (${worse}) for a fall to be significant`;
}

/** With no scorer to test, a comparison could not fail, so it fails if any row has become an error. */
export function newErrors({ scorers, flipped: { worse } }: Findings): string[] {
  if (worse === 0 || countGatingTests(scorers) > 0) return [];
  return [`The candidate has an error in ${plural(worse, 'row')} where the baseline has none`];
}

export const regressions = (findings: Findings): string[] => [
  ...findings.scorers.flatMap((scorer) => regressionOf(scorer, findings) ?? []),
  ...(findings.pairwise ?? []).flatMap(missedPairwise),
  ...newErrors(findings),
];

export const hasImproved = ({ scorers, pairwise = [], alpha }: Findings): boolean =>
  scorers.some(({ kind, verdict }) => kind !== 'metric' && verdict === 'improved') ||
  pairwise.some((judge) => hasWon(judge, alpha));

export function missedOnNewRows({ newRows, unpaired }: Findings): string[] {
  if (newRows === undefined) return [];
  const { unscored = 0 } = newRows;
  const rows =
    unscored === 0
      ? plural(unpaired.candidate, 'new row')
      : `${plural(unpaired.candidate + unscored, 'row')} that the baseline did not score`;
  return newRows.scorers.flatMap(missedPassRate).map((gate) => `On the ${rows}, ${gate}`);
}

export function whyUnfinished({ candidate: { runId, rows, pending, refusal } }: Findings): string | undefined {
  if (refusal !== undefined) return `A later pass of run "${runId}" could not begin. ${refusal}`;
  if (pending === 0) return undefined;
  return `Run "${runId}" is unfinished, with ${formatCount(pending)} of ${plural(rows, 'row')} pending`;
}

/** A sentence for each reason why a comparison does not pass. */
export function missedAgainstBaseline(findings: Findings): string[] {
  const unfinished = whyUnfinished(findings);
  // Pending rows count as 0, which would read as a regression.
  return unfinished === undefined ? [...regressions(findings), ...missedOnNewRows(findings)] : [unfinished];
}
