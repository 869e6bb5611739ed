import { tTails } from './distributions';
import { tInterval, ScoreDistribution, type Interval } from './interval';
import { mcnemar } from './mcnemar';
import { wilcoxon } from './wilcoxon';

export interface PairedComparison {
  pairs: number;
  /** The mean of candidate − base; 0 with no pairs. */
  delta: number;
  /** The paired t interval of `delta`, with pairs − 1 degrees of freedom. Null under 2 pairs. */
  ci95: Interval | null;
  /** Pairs in which the candidate is higher. */
  higher: number;
  lower: number;
  test: 'mcnemar' | 'wilcoxon' | 'paired-t';
  /** Two-sided; 1 when no pair differs. */
  p: number;
  /**
   * The way that the test's evidence points: 1 for a higher candidate, -1 for a lower one. Under Wilcoxon's test
   * it can oppose `delta`, when many pairs move a little one way and a few move far the other way.
   */
  shift: -1 | 0 | 1;
}

/** Values this close, relative to the largest one, differ by rounding alone, as 0.1 + 0.2 and 0.3 do. */
const ROUNDING = 1e-13;

/**
 * Compares two runs' values for the same rows, given in the same order. Values that are all 0 or 1 get the exact
 * McNemar test and any others Wilcoxon's signed-rank test.
 *
 * @param areMeans Whether either run's values are means of trials. They get the paired t test, because their
 * differences are skewed when the numbers of trials differ, which Wilcoxon's test takes for a change.
 */
export function comparePaired(
  base: readonly number[],
  candidate: readonly number[],
  areMeans = false,
): PairedComparison {
  const pairs = base.length;
  if (candidate.length !== pairs) throw new RangeError(`Cannot pair ${pairs} values with ${candidate.length}`);
  const values = base.concat(candidate);
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  if (!Number.isFinite(largest)) throw new RangeError('Paired values must be finite numbers');

  const tolerance = ROUNDING * largest;
  const denoise = (value: number): number => (Math.abs(value) <= tolerance ? 0 : value);
  const differences = candidate.map((value, position) => denoise(value - (base[position] ?? 0)));
  const spread = new ScoreDistribution();
  let total = 0;
  let higher = 0;
  let lower = 0;
  for (const difference of differences) {
    spread.add(difference);
    total += difference;
    if (difference > 0) higher++;
    if (difference < 0) lower++;
  }

  const delta = pairs === 0 ? 0 : denoise(total) / pairs;
  const binary = values.every((value) => value === 0 || value === 1);
  const test = areMeans ? 'paired-t' : binary ? 'mcnemar' : 'wilcoxon';
  const { statistic, p } = {
    mcnemar: () => ({ statistic: higher - lower, p: mcnemar(higher, lower) }),
    wilcoxon: () => wilcoxon(differences, tolerance),
    'paired-t': () => ({ statistic: delta, p: pairedT(delta, denoise(spread.standardError ?? 0), pairs) }),
  }[test]();
  const ci95 = tInterval(delta, spread.standardError, pairs);
  return { pairs, delta, ci95, higher, lower, test, p, shift: Math.sign(statistic) as -1 | 0 | 1 };
}

function pairedT(delta: number, standardError: number, pairs: number): number {
  if (delta === 0) return 1;
  // When all pairs differ alike, t would call even two of them certain. By chance they all go one way this often.
  return standardError === 0 ? 2 / 2 ** pairs : tTails(delta / standardError, pairs - 1);
}
