import { tQuantile } from './distributions';

export type Interval = [low: number, high: number];

/** The 97.5th percentile of the standard normal distribution. */
export const Z = 1.959963984540054;

/** The mean of a stream of values and its 95% interval, in constant memory. */
export class ScoreDistribution {
  private size = 0;
  private ones = 0;
  private binary = true;
  private hasNegatives = false;
  // Welford's method, which keeps its digits where a sum of squares would cancel.
  private runningMean = 0;
  private squaredDeviations = 0;

  add(value: number): void {
    if (!Number.isFinite(value)) throw new RangeError(`A score must be a finite number (got ${value})`);
    this.size++;
    this.hasNegatives ||= value < 0;
    if (value === 1) this.ones++;
    else if (value !== 0) this.binary = false;
    const deviation = value - this.runningMean;
    this.runningMean += deviation / this.size;
    this.squaredDeviations += deviation * (value - this.runningMean);
  }

  get count(): number {
    return this.size;
  }

  get mean(): number | null {
    if (this.size === 0) return null;
    return this.binary ? this.ones / this.size : this.runningMean;
  }

  /** The sample standard deviation (n − 1) over √n. Null under 2 values. */
  get standardError(): number | null {
    return this.size < 2 ? null : Math.sqrt(this.squaredDeviations / (this.size - 1) / this.size);
  }

  /** Wilson's interval for scores that are all 0 or 1, and otherwise the t interval. */
  ci95(kind: 'score' | 'metric' = 'score'): Interval | null {
    return kind === 'score' && this.binary && this.size > 0 ? wilson(this.ones, this.size) : this.tInterval(kind);
  }

  /**
   * Mean ± t × standard error with n − 1 degrees of freedom, from 2 values on. A score's stays within 0 and 1. A metric
   * with no value under 0 is taken to be an amount, such as a cost, so its interval stops at 0.
   */
  tInterval(kind: 'score' | 'metric'): Interval | null {
    const interval = tInterval(this.mean ?? 0, this.standardError, this.size);
    return within(interval, this.hasNegatives ? -Infinity : 0, kind === 'score' ? 1 : Infinity);
  }
}

export const within = (interval: Interval | null, least: number, most: number): Interval | null =>
  interval && [Math.max(least, interval[0]), Math.min(most, interval[1])];

/** Mean ± t × standard error, where t is the 97.5th percentile of Student's t with count − 1 degrees of freedom. */
export function tInterval(mean: number, standardError: number | null, count: number): Interval | null {
  if (standardError === null || !Number.isFinite(standardError)) return null;
  const margin = tQuantile(0.975, count - 1) * standardError;
  return [mean - margin, mean + margin];
}

/**
 * (k + z²/2 ± z √(k (n − k) / n + z²/4)) / (n + z²) for k successes in n trials. Unlike mean ± z × standard error,
 * it keeps a width when every row passes or every row fails.
 */
export function wilson(successes: number, trials: number): Interval {
  const centre = (successes + Z ** 2 / 2) / (trials + Z ** 2);
  const margin = (Z * Math.sqrt((successes * (trials - successes)) / trials + Z ** 2 / 4)) / (trials + Z ** 2);
  return [successes === 0 ? 0 : centre - margin, successes === trials ? 1 : centre + margin];
}
