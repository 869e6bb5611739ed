import type { ScorerConfig } from '../../runs/config';
import { hasLimits } from '../../runs/gates';
import { hasWon, missedPairwise } from '../../runs/pairwise';
import { type GatedSummary, scorersAtFault } from '../../runs/verdict';
import { mayBeChance, unitOf } from '../../runs/window-gates';
import { DEFAULT_ALPHA, type RunSummary, type ScorerSummary } from '../../steps/summary';
import { formatGate, formatShare } from '../../text/figures';
import { formatCount, formatP, plural } from '../../text/text';
import { figuresOf, formatFigure, formatInterval } from '../wording';
import { quoted, type TextTable } from './words';

/** A scorer's figures over some rows, such as those of a run or of a slice. */
export interface ScorerFigures {
  name: string;
  mean: string;
  interval: string;
  /** As in `9 of 12`, or for a metric `p50 410 ms, p95 1.2 s`. */
  passed: string;
  /** As in `75%`. A metric has none. */
  passRate?: string;
  /** Whether any row failed it or was an error. */
  hasMisses: boolean;
}

export interface ScorerView extends ScorerFigures {
  /** As in `≥ 90%` or `p95 ≤ 2 s`. */
  gate?: string;
  /** How it stands against its gate or its baseline, as in `misses 90% gate`. */
  standing: { tone: 'good' | 'bad' | 'neutral'; text: string };
  /** The figure that its gate is on, or else its mean. */
  headline: { figure: string; of: 'passed' | 'mean' | 'p95' };
  /** The rest of its figures, as phrases. */
  details: string[];
  errors: string;
  skipped: string;
}

const PAIRWISE_GATE = 'no significant loss';

type Counted = Pick<RunSummary, 'rows'> & Partial<Pick<RunSummary, 'status' | 'stoppedEarly'>>;

/** Rates count a pending row as not passed, which says little until the run has completed. */
const isUnfinished = ({ rows, status = 'completed' }: Counted): boolean => status !== 'completed' && rows.pending > 0;

export function scorerFigures(scorer: ScorerSummary, summary: Counted): ScorerFigures {
  const { rows, stoppedEarly } = summary;
  const { name, mean, ci95, passRate, scored, errors, skipped, p50 = null, p95, maxP95 } = scorer;
  const options = figuresOf(scorer);
  const common = { name, mean: formatFigure(mean, options), interval: formatInterval(ci95, options) };
  if (passRate === null) {
    const spread = `p50 ${formatFigure(p50, options)}, p95 ${formatFigure(p95, { ...options, threshold: maxP95 })}`;
    return { ...common, passed: p50 === null ? '–' : spread, hasMisses: false };
  }
  const passes = Math.round(passRate * (stoppedEarly ? scored + errors : rows.total - skipped));
  const isPartial = isUnfinished(summary);
  const counted = isPartial || stoppedEarly ? scored + errors : rows.total - skipped;
  return {
    ...common,
    passed: `${formatCount(passes)} of ${formatCount(counted)}${isPartial ? ' so far' : ''}`,
    passRate: counted === 0 ? undefined : formatShare(passes / counted, scorer.minPassRate ?? 1),
    hasMisses: passes < scored + errors,
  };
}

export function scorerView(scorer: ScorerSummary, summary: GatedSummary, config?: ScorerConfig): ScorerView {
  const { kind, scored, errors, skipped, minPassRate, maxMean, maxP95 } = scorer;
  const { threshold = 1, direction = 'neutral' } = config ?? {};
  const figures = scorerFigures(scorer, summary);
  const { mean, interval, passed, passRate } = figures;
  let headline: ScorerView['headline'] = { figure: mean, of: 'mean' };
  if (minPassRate !== null && passRate !== undefined) headline = { figure: passRate, of: 'passed' };
  if (maxP95 !== undefined && maxMean === undefined)
    headline = { figure: formatFigure(scorer.p95, { ...figuresOf(scorer), threshold: maxP95 }), of: 'p95' };
  const mark = threshold === 1 ? '' : ` at ${formatFigure(threshold)} or more`;
  const { pairwise } = scorer;
  const details = [
    pairwise !== undefined &&
      `won ${formatCount(pairwise.wins)}, lost ${formatCount(pairwise.losses)}, tied ${formatCount(pairwise.ties)}`,
    passRate !== undefined && `passed in ${passed}${mark}${headline.of === 'passed' ? '' : ` (${passRate})`}`,
    scorer.mean !== null && `mean ${mean}${scorer.ci95 === null ? '' : ` (95%: ${interval})`}`,
    kind === 'metric' && scored > 0 && passed,
    kind === 'metric' && `${formatCount(scored)} measured`,
    kind === 'metric' && direction !== 'neutral' && `${direction} is better`,
    errors > 0 && plural(errors, 'error'),
    skipped > 0 && `${formatCount(skipped)} skipped`,
  ];
  return {
    ...figures,
    gate:
      scorer.alpha !== undefined
        ? PAIRWISE_GATE
        : minPassRate === null
          ? limitsText(scorer)
          : `≥ ${formatGate(minPassRate)}`,
    standing: standingOf(scorer, summary),
    headline,
    details: details.filter((detail) => detail !== false),
    errors: formatCount(errors),
    skipped: formatCount(skipped),
  };
}

function limitsText(metric: ScorerSummary): string | undefined {
  const limits = Object.entries({ mean: metric.maxMean, p95: metric.maxP95 }).flatMap(([figure, limit]) =>
    limit === undefined ? [] : `${figure} ≤ ${formatFigure(limit, { ...figuresOf(metric), threshold: limit })}`,
  );
  return hasLimits(metric) ? limits.join(', ') : undefined;
}

function standingOf(scorer: ScorerSummary, summary: GatedSummary): ScorerView['standing'] {
  const { name, kind, mean, passRate, minPassRate } = scorer;
  const gate = minPassRate === null ? limitsText(scorer) : `${formatGate(minPassRate)} gate`;
  const { stoppedEarly } = summary;
  // A run that failed early has left its other gates open.
  const isCompleted = summary.status === 'completed' && (stoppedEarly?.outcome ?? 'passed') === 'passed';
  if (stoppedEarly?.outcome === 'regressed' && stoppedEarly.scorer === name) return { tone: 'bad', text: 'regressed' };
  if (scorersAtFault({ ...summary, comparison: undefined }).includes(name))
    return { tone: 'bad', text: `misses ${gate ?? 'its gate'}` };
  if (isCompleted && summary.stoppedEarly === undefined && scorer.alpha !== undefined && passRate !== null)
    return { tone: 'good', text: pairwiseResult(scorer) };
  if (scorersAtFault(summary).includes(name)) return { tone: 'bad', text: 'regressed' };
  if (isCompleted && mayBeChance(scorer, summary))
    return { tone: 'neutral', text: `too few ${unitOf(summary)}s to test ${gate ?? 'its gate'}` };
  if (gate === undefined || (passRate ?? mean) === null) return { tone: 'neutral', text: kind };
  return isCompleted ? { tone: 'good', text: `meets ${gate}` } : { tone: 'neutral', text: gate };
}

export const passedCell = ({ passed, passRate }: ScorerFigures): string =>
  passRate === undefined ? passed : `${passed} (${passRate})`;

export const scorerTable = (scorers: ScorerView[]): TextTable => ({
  header: ['Scorer', 'Mean', '95% interval', 'Passed', 'Gate', 'Errors', 'Skipped'],
  lines: scorers.map((scorer) => {
    const { name, mean, interval, gate = '–', errors, skipped } = scorer;
    return [quoted(name, 40), mean, interval, passedCell(scorer), gate, errors, skipped];
  }),
});

function pairwiseResult(judge: ScorerSummary): string {
  const { alpha = DEFAULT_ALPHA } = judge;
  if (missedPairwise({ ...judge, alpha }).length > 0) return 'worse';
  return hasWon(judge, alpha) ? 'better' : 'no significant difference';
}

/** How the rows did by each pairwise judge, with the signs of its bias for a position and for length. */
export function pairwiseTable(scorers: ScorerSummary[] = []): (TextTable & { title: string }) | undefined {
  const lines = scorers.flatMap((judge): TextTable['lines'] => {
    if (judge.pairwise === undefined) return [];
    const { wins, losses, ties, inconsistent, longerWon, p } = judge.pairwise;
    const among = (count: number, all: number): string => `${formatCount(count)} of ${formatCount(all)}`;
    const biases = [among(inconsistent, wins + losses + ties), among(longerWon, wins + losses)];
    const counts = [wins, losses, ties].map((count) => formatCount(count));
    return [[quoted(judge.name, 40), ...counts, formatP(p, 6), pairwiseResult(judge), ...biases]];
  });
  const header = ['Pairwise judge', 'Wins', 'Losses', 'Ties', 'p', 'Result', 'Orders disagreed', 'Longer won'];
  return lines.length === 0 ? undefined : { title: 'Wins and losses', header, lines };
}

/** Each scorer's pass@k and pass^k. Past a few trials, it has round values of k and the last. */
export function passChanceTable(summary: RunSummary): TextTable | undefined {
  const { trials, scorers } = summary;
  const chanced = scorers.filter(({ passAt }) => passAt !== undefined);
  if (trials === undefined || chanced.length === 0 || isUnfinished(summary)) return undefined;
  const sizes = [...(trials <= 6 ? [1, 2, 3, 4, 5] : [1, 2, 5, 10, 20, 50]).filter((k) => k < trials), trials];
  const cells = (chances: (number | null)[] = []) => sizes.map((k) => formatFigure(chances[k - 1]));
  return {
    header: ['Chance in k trials', ...sizes.map((k) => `k = ${k}`)],
    lines: chanced.flatMap(({ name, passAt, passAll }): TextTable['lines'] => [
      [({ quote }) => `${quote(name, 40)}: any passes (pass@k)`, ...cells(passAt)],
      [({ quote }) => `${quote(name, 40)}: all pass (pass^k)`, ...cells(passAll)],
    ]),
  };
}
