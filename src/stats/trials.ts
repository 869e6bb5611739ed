import { type Interval, ScoreDistribution, wilson } from './interval';

/**
 * Scores that come in trials of rows. Trials of one row are not independent, so each row counts once, as its mean
 * (Miller, arXiv:2411.00640). Treating them as rows would give a 95% interval that covers about 80%.
 */
export class TrialDistribution {
  private readonly rowMeans = new ScoreDistribution();
  private trials = 0;
  private binary = true;

  addRow(scores: readonly number[]): void {
    if (scores.length === 0) return;
    this.rowMeans.add(meanOf(scores));
    this.trials += scores.length;
    this.binary &&= scores.every((score) => score === 0 || score === 1);
  }

  /** Of trials. */
  get count(): number {
    return this.trials;
  }

  get mean(): number | null {
    return this.rowMeans.mean;
  }

  /**
   * For scores that are all 0 or 1, Wilson's interval at the effective size m(1 − m) / SE²: the number of independent
   * scores that would give the same standard error. It lies between the numbers of rows and of trials. Other scores take
   * the t interval of the rows' means.
   */
  ci95(kind: 'score' | 'metric'): Interval | null {
    const { mean, standardError, count: rows } = this.rowMeans;
    if (mean === null || this.trials === rows) return this.rowMeans.ci95(kind);
    if (kind === 'metric' || !this.binary) return this.rowMeans.tInterval(kind);
    const variance = mean * (1 - mean);
    const effective = variance === 0 || standardError === null ? rows : variance / standardError ** 2;
    const size = Math.min(Math.max(effective, rows), this.trials);
    return wilson(mean * size, size);
  }
}

export const meanOf = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

/** The chances that any, and that all, of k trials of a row pass, for each k from 1, as means over rows. */
export class PassChances {
  /** How many rows had `[trials][passes]`. */
  private readonly rows: (number | undefined)[][] = [];

  add(trials: number, passes: number, rows = 1): void {
    const byPasses = (this.rows[trials] ??= []);
    byPasses[passes] = (byPasses[passes] ?? 0) + rows;
  }

  /** pass@k = 1 − C(n − c, k) / C(n, k), for c passes in n trials (Chen et al. 2021). */
  anyOf(k: number): number | null {
    return this.meanOverRows(k, (trials, passes) => 1 - chanceAllAmong(trials - passes, trials, k));
  }

  /** pass^k = C(c, k) / C(n, k) (Yao et al. 2024). */
  allOf(k: number): number | null {
    return this.meanOverRows(k, (trials, passes) => chanceAllAmong(passes, trials, k));
  }

  /**
   * Every k is of the same rows: those with any trial that counts. So there is no figure for a k that one of them has
   * too few trials for, since leaving that row out could make pass@k fall as k grows.
   */
  private meanOverRows(k: number, chance: (trials: number, passes: number) => number): number | null {
    let [sum, count] = [0, 0];
    for (let trials = 1; trials < this.rows.length; trials++) {
      for (const [passes, rows = 0] of this.rows[trials]?.entries() ?? []) {
        if (rows === 0) continue;
        if (trials < k) return null;
        sum += rows * chance(trials, passes);
        count += rows;
      }
    }
    return count === 0 ? null : sum / count;
  }
}

/** C(some, k) / C(all, k): the chance that k trials, drawn without replacement, all lie among `some` of them. */
function chanceAllAmong(some: number, all: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, some - drawn) / (all - drawn);
  return chance;
}
