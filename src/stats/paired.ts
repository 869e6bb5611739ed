import { normalTails } from './distributions';
import { type Interval, ScoreDistribution, tInterval, within } from './interval';
import { mcnemar } from './mcnemar';

export interface PairedComparison {
  pairs: number;
  /** The mean of candidate − base; 0 with no pairs. */
  delta: number;
  /**
   * The paired t interval of `delta`, with pairs − 1 degrees of freedom. Null under 2 pairs, and when all have
   * the same difference: with no spread to go by, it would have no width and claim certainty.
   */
  ci95: Interval | null;
  /** Pairs in which the candidate is higher. */
  higher: number;
  lower: number;
  test: 'mcnemar' | 'sign-flip';
  /** Two-sided; 1 when no pair differs. */
  p: number;
}

/** Values this close, relative to their size, differ by rounding alone, as 0.1 + 0.2 and 0.3 do. */
const ROUNDING = 1e-13;
/** The same for sums, in which rounding adds up. */
const ROUNDING_OF_SUMS = 1e-10;
/** Up to so many differences, every choice of signs is counted. */
const MAX_EXACT = 20;

/** Two runs' values for the same rows, in constant memory. */
export class PairedSample {
  private readonly sums = { base: 0, candidate: 0, differences: 0, squares: 0 };
  private readonly spread = new ScoreDistribution();
  private higher = 0;
  private lower = 0;
  /** Of the differences that are not 0. */
  private readonly sizes = { first: [] as number[], least: Infinity, most: 0 };

  /** @param kind A score lies between 0 and 1, which bounds its change and sets the scale of its rounding. */
  constructor(private readonly kind: 'score' | 'metric' = 'metric') {}

  get pairs(): number {
    return this.spread.count;
  }

  add(base: number, candidate: number): void {
    const { sums, sizes } = this;
    const scale = Math.max(Math.abs(base), Math.abs(candidate), this.kind === 'score' ? 1 : 0);
    if (!Number.isFinite(scale)) throw new RangeError('Paired values must be finite numbers');
    const size = Math.abs(candidate - base);
    const difference = size <= ROUNDING * scale ? 0 : candidate - base;
    sums.base += base;
    sums.candidate += candidate;
    this.spread.add(difference);
    if (difference === 0) return;

    if (difference > 0) this.higher++;
    else this.lower++;
    sums.differences += difference;
    sums.squares += difference ** 2;
    sizes.least = Math.min(sizes.least, size);
    sizes.most = Math.max(sizes.most, size);
    if (sizes.first.length < MAX_EXACT) sizes.first.push(size);
  }

  /** Null with no pairs. */
  meanOf(side: 'base' | 'candidate'): number | null {
    return this.pairs === 0 ? null : this.sums[side] / this.pairs;
  }

  /**
   * The paired sign-flip test on the mean. With no real change a difference is as likely to have either sign, so p is
   * the share of all choices of signs whose sum is at least as far from 0 as the observed one. For differences of one
   * size that is the exact McNemar test. Too many others to count take z = Σd / √Σd².
   */
  compare(): PairedComparison {
    const { pairs, higher, lower, sums, sizes } = this;
    const tolerance = ROUNDING_OF_SUMS * sizes.most;
    const total = Math.abs(sums.differences) <= tolerance ? 0 : sums.differences;
    const delta = pairs === 0 ? 0 : total / pairs;
    const hasSpread =
      ![0, pairs].includes(higher) || ![0, pairs].includes(lower) || sizes.most - sizes.least > tolerance;
    const interval = hasSpread ? tInterval(delta, this.spread.standardError, pairs) : null;
    const figures = { pairs, delta, ci95: this.kind === 'score' ? within(interval, -1, 1) : interval, higher, lower };

    if (sizes.most - sizes.least <= tolerance) return { ...figures, test: 'mcnemar', p: mcnemar(higher, lower) };
    const p =
      higher + lower <= MAX_EXACT || total === 0
        ? shareOfSumsBeyond(sizes.first, Math.abs(total) - tolerance)
        : normalTails(total / Math.sqrt(sums.squares));
    return { ...figures, test: 'sign-flip', p };
  }
}

/** Joins the sums of two halves, which takes 2 × 2¹⁰ sums in place of 2²⁰: a leaderboard makes thousands of tests. */
function shareOfSumsBeyond(sizes: number[], distance: number): number {
  if (distance <= 0) return 1;
  const half = Math.floor(sizes.length / 2);
  const [left, right] = [signedSums(sizes.slice(0, half)), signedSums(sizes.slice(half))];
  let above = 0;
  let short = right.length;
  for (const sum of left) {
    while (short > 0 && sum + (right[short - 1] ?? 0) >= distance) short--;
    above += right.length - short;
  }
  // As many sums lie as far below 0.
  return (2 * above) / 2 ** sizes.length;
}

/** The sum for each choice of signs, in ascending order. */
const signedSums = (sizes: number[]): Float64Array =>
  Float64Array.from(sizes.reduce((sums, size) => sums.flatMap((sum) => [sum - size, sum + size]), [0])).sort();
