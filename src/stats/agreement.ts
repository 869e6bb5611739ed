import { type Interval, wilson } from './interval';

/** A judge's verdicts against people's, with pass as the positive class: `fp` is a row that only the judge passes. */
export interface Confusion {
  tp: number;
  fn: number;
  fp: number;
  tn: number;
}

export interface Rate {
  rate: number;
  ci95: Interval;
}

/** A judge's score of a row, and whether people pass the row. */
export interface Rated {
  score: number;
  peoplePass: boolean;
}

export function confusionOf(rows: readonly Rated[], threshold: number): Confusion {
  const confusion = { tp: 0, fn: 0, fp: 0, tn: 0 };
  for (const { score, peoplePass } of rows) {
    if (score >= threshold) confusion[peoplePass ? 'tp' : 'fp']++;
    else confusion[peoplePass ? 'fn' : 'tn']++;
  }
  return confusion;
}

const rateOf = (hits: number, misses: number): Rate | null =>
  hits + misses === 0 ? null : { rate: hits / (hits + misses), ci95: wilson(hits, hits + misses) };

/** The share of people's passes that the judge passes too. */
export const truePositiveRate = ({ tp, fn }: Confusion): Rate | null => rateOf(tp, fn);

/** The share of people's fails that the judge fails too. */
export const trueNegativeRate = ({ tn, fp }: Confusion): Rate | null => rateOf(tn, fp);

/**
 * Cohen's (po − pe) / (1 − pe), where po is the share of rows on which both agree and pe what chance would give.
 * It is multiplied out, so that only its last step rounds. Null when pe = 1: both gave one verdict throughout.
 */
export function kappaOf({ tp, fn, fp, tn }: Confusion): number | null {
  const room = (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn);
  return room === 0 ? null : (2 * (tp * tn - fn * fp)) / room;
}

export interface BestThreshold {
  threshold: number;
  kappa: number;
}

/**
 * The threshold with the highest kappa, which is `current` unless another beats it. Plain agreement would not do: where
 * most rows are good, it favours passing them all. Null unless people passed some rows and failed others.
 */
export function bestThreshold(rows: readonly Rated[], current: number): BestThreshold | null {
  const confusion = confusionOf(rows, -Infinity);
  if (confusion.tp === 0 || confusion.fp === 0) return null;
  let best = { threshold: current, kappa: kappaOf(confusionOf(rows, current)) ?? 0 };
  const rising = rows.toSorted((a, b) => a.score - b.score);
  for (const [position, { score, peoplePass }] of rising.entries()) {
    confusion[peoplePass ? 'tp' : 'fp']--;
    confusion[peoplePass ? 'fn' : 'tn']++;
    const next = rising[position + 1]?.score ?? score;
    const kappa = kappaOf(confusion) ?? 0;
    if (next > score && kappa > best.kappa) best = { threshold: shortestUpTo(next, score), kappa };
  }
  return best;
}

/** A number in (above, most] that is easy to type. Rounding to the nearest would turn 2/3 into one that it misses. */
function shortestUpTo(most: number, above: number): number {
  const roundedDown = [100, 1000, 1e6].map((scale) => Math.floor(most * scale + 1e-9) / scale);
  return roundedDown.find((value) => value > above && value <= most) ?? most;
}
