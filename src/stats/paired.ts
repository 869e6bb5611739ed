import { tTails } from './distributions';
import { tInterval, ScoreDistribution, type Interval } from './interval';
import { mcnemar } from './mcnemar';
import { NumberList } from './number-list';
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

/** Two runs' values for the same rows. Of each pair it keeps only the difference, and only if there is one. */
export class PairedSample {
  private pairs = 0;
  private readonly sums = { base: 0, candidate: 0 };
  private largest = 0;
  private isBinary = true;
  private readonly differences = new NumberList();

  add(base: number, candidate: number): void {
    this.largest = Math.max(this.largest, Math.abs(base), Math.abs(candidate));
    if (!Number.isFinite(this.largest)) throw new RangeError('Paired values must be finite numbers');
    this.pairs++;
    this.sums.base += base;
    this.sums.candidate += candidate;
    this.isBinary &&= (base === 0 || base === 1) && (candidate === 0 || candidate === 1);
    if (candidate !== base) this.differences.push(candidate - base);
  }

  /** Null with no pairs. */
  meanOf(side: 'base' | 'candidate'): number | null {
    return this.pairs === 0 ? null : this.sums[side] / this.pairs;
  }

  /**
   * Values that are all 0 or 1 get the exact McNemar test, and any others Wilcoxon's signed-rank test.
   *
   * @param areMeans Whether either run's values are means of trials. They get the paired t test, because their
   * differences are skewed when the numbers of trials differ, which Wilcoxon's test takes for a change.
   */
  compare(areMeans = false): PairedComparison {
    const { pairs } = this;
    const { values: differences } = this.differences;
    const tolerance = ROUNDING * this.largest;
    const denoise = (value: number): number => (Math.abs(value) <= tolerance ? 0 : value);
    const spread = new ScoreDistribution();
    let total = 0;
    let higher = 0;
    let lower = 0;
    for (let position = 0; position < pairs; position++) {
      const difference = denoise(differences[position] ?? 0);
      spread.add(difference);
      total += difference;
      if (difference > 0) higher++;
      if (difference < 0) lower++;
    }

    const delta = pairs === 0 ? 0 : denoise(total) / pairs;
    const test = areMeans ? 'paired-t' : this.isBinary ? 'mcnemar' : 'wilcoxon';
    const { statistic, p } = {
      mcnemar: () => ({ statistic: higher - lower, p: mcnemar(higher, lower) }),
      wilcoxon: () => wilcoxon(differences, tolerance),
      'paired-t': () => ({ statistic: delta, p: pairedT(delta, denoise(spread.standardError ?? 0), pairs) }),
    }[test]();
    const ci95 = tInterval(delta, spread.standardError, pairs);
    return { pairs, delta, ci95, higher, lower, test, p, shift: Math.sign(statistic) as -1 | 0 | 1 };
  }
}

function pairedT(delta: number, standardError: number, pairs: number): number {
  if (delta === 0) return 1;
  // When all pairs differ alike, t would call even two of them certain. By chance they all go one way this often.
  return standardError === 0 ? 2 / 2 ** pairs : tTails(delta / standardError, pairs - 1);
}
