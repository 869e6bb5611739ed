import { formatCount, formatShare, plural } from '../common/text';
import type { RunSummary, ScorerSummary } from '../steps/summary';
import { figuresOf, formatFigure } from './wording';

/** As in `≥ 90%` or `p95 ≤ 2 s`. */
export function gateText(scorer: ScorerSummary): string {
  const { minPassRate, maxMean, maxP95 } = scorer;
  if (minPassRate !== null) return `≥ ${formatShare(minPassRate)}`;
  const limits = Object.entries({ mean: maxMean, p95: maxP95 }).flatMap(([figure, limit]) =>
    limit === undefined ? [] : `${figure} ≤ ${formatFigure(limit, { ...figuresOf(scorer), threshold: limit })}`,
  );
  return limits.join(', ') || '–';
}

/** A metric's spread, as in `p50 410 ms, p95 1.2 s`. */
export function percentilesText(scorer: ScorerSummary): string | undefined {
  const { p50 = null, p95, maxP95 } = scorer;
  if (p50 === null) return undefined;
  const figures = figuresOf(scorer);
  return `p50 ${formatFigure(p50, figures)}, p95 ${formatFigure(p95, { ...figures, threshold: maxP95 })}`;
}

/** As in `50 rows × 4 trials; 26 rows are flaky`. */
export function trialsText({
  rows,
  trials,
  flaky = 0,
}: Pick<RunSummary, 'rows' | 'trials' | 'flaky'>): string | undefined {
  if (trials === undefined) return undefined;
  const verb = flaky === 1 ? 'is' : 'are';
  const howMany = flaky === 0 ? 'no row is' : `${plural(flaky, 'row')} ${verb}`;
  return `${plural(rows.total / trials, 'row')} × ${formatCount(trials)} trials; ${howMany} flaky`;
}

/** The table of each scorer's pass@k and pass^k. Past a few trials, it has round values of k and the last. */
export function passChanceTable({ trials, scorers }: RunSummary): { header: string[]; lines: string[][] } | undefined {
  const chanced = scorers.filter(({ passAt }) => passAt !== undefined);
  if (trials === undefined || chanced.length === 0) return undefined;
  const sizes = [...(trials <= 6 ? [1, 2, 3, 4, 5] : [1, 2, 5, 10, 20, 50]).filter((k) => k < trials), trials];
  const cells = (chances: (number | null)[] = []) => sizes.map((k) => formatFigure(chances[k - 1]));
  return {
    header: ['Chance in k trials', ...sizes.map((k) => `k = ${k}`)],
    lines: chanced.flatMap(({ name, passAt, passAll }) => [
      [`${name}: any passes (pass@k)`, ...cells(passAt)],
      [`${name}: all pass (pass^k)`, ...cells(passAll)],
    ]),
  };
}
