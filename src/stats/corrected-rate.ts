import type { Confusion, Rate } from './agreement';
import { type Interval, Z } from './interval';

/** How many rows a judge scored, and how many of them it passed. */
export interface JudgeCounts {
  scored: number;
  passed: number;
}

const clamp = (share: number): number => Math.min(1, Math.max(0, share));

const around = (centre: number, standardError: number): Interval => [
  clamp(centre - Z * standardError),
  clamp(centre + Z * standardError),
];

/** A share with one hit and one miss added, so that it keeps a variance when all are hits. */
function smoothed(hits: number, misses: number) {
  const size = hits + misses + 2;
  const share = (hits + 1) / size;
  return { share, variance: (share * (1 - share)) / size };
}

/**
 * The share of the scored rows that people would pass, from a random sample of those same rows. The judge passes a
 * share w, people pass a share a of its passes and b of its fails, and the rate is w·a + (1 − w)·b. The interval takes
 * a and b smoothed, with SE² = w²·var(a) + (1 − w)²·var(b) + (a − b)²·w(1 − w) / scored.
 *
 * Null when the judge gave a verdict that the sample lacks.
 */
export function stratified({ tp, fn, fp, tn }: Confusion, { scored, passed }: JudgeCounts): Rate | null {
  if (scored === 0 || (passed > 0 && tp + fp === 0) || (passed < scored && fn + tn === 0)) return null;
  const w = passed / scored;
  const rate = (w * tp) / Math.max(1, tp + fp) + ((1 - w) * fn) / Math.max(1, fn + tn);
  const [a, b] = [smoothed(tp, fp), smoothed(fn, tn)];
  const variance = w ** 2 * a.variance + (1 - w) ** 2 * b.variance + ((a.share - b.share) ** 2 * w * (1 - w)) / scored;
  return { rate: clamp(rate), ci95: around(w * a.share + (1 - w) * b.share, Math.sqrt(variance)) };
}

/**
 * The same share, from a sample of other rows on which the judge has the same TPR and TNR. Where it passes a share p,
 * Rogan and Gladen's estimate is (p + TNR − 1) / (TPR + TNR − 1). The interval is that of Lee et al., arXiv:2511.21140.
 *
 * Null when a rate is unknown, or when the judge is no better than chance: TPR + TNR ≤ 1, plain or smoothed.
 */
export function roganGladen({ tp, fn, fp, tn }: Confusion, { scored, passed }: JudgeCounts): Rate | null {
  const [positive, negative] = [smoothed(tp, fn), smoothed(tn, fp)];
  const skill = positive.share + negative.share - 1;
  if (scored === 0 || tp * tn <= fn * fp || skill <= 0) return null;
  const [tpr, tnr] = [tp / (tp + fn), tn / (tn + fp)];

  const size = scored + Z ** 2;
  const p = (passed + Z ** 2 / 2) / size;
  const t = (p + negative.share - 1) / skill;
  const centre = t + 2 * Z ** 2 * (t * positive.variance - (1 - t) * negative.variance);
  const variance = (p * (1 - p)) / size + (1 - t) ** 2 * negative.variance + t ** 2 * positive.variance;
  return {
    rate: clamp((passed / scored + tnr - 1) / (tpr + tnr - 1)),
    ci95: around(centre, Math.sqrt(variance) / skill),
  };
}
