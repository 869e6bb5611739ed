import { NumberList } from '../stats/number-list';
import { percentiles } from '../stats/percentiles';
import { PassChances, TrialDistribution } from '../stats/trials';
import { DEFAULT_ALPHA, type ScorerSummary } from '../steps/summary';
import type { ScorerConfig } from './config';
import { PairwiseTally } from './pairwise';
import type { ScoreHead } from './row-head';

/** Counts one scorer's results, a row with all its trials at a time. */
export class ScorerTally {
  private readonly counts = { passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 };
  private readonly scores = new TrialDistribution();
  private readonly chances = new PassChances();
  /** A metric's percentiles need every value. */
  private readonly measured = new NumberList();
  private readonly pairwise = new PairwiseTally();

  constructor(
    private readonly config: ScorerConfig,
    private readonly trials: number,
  ) {}

  /** @param heads A trial that has none is pending. */
  addRow(heads: readonly (ScoreHead | undefined)[]): void {
    const { counts } = this;
    const { passed, skipped } = counts;
    const scores: number[] = [];
    for (const head of heads) {
      counts[head?.status ?? 'pending']++;
      if (head?.score !== undefined) scores.push(head.score);
    }
    this.scores.addRow(scores);
    if (this.config.against !== undefined) this.pairwise.addRow(heads);
    this.chances.add(this.trials - (counts.skipped - skipped), counts.passed - passed);
    if (this.config.kind === 'metric') for (const score of scores) this.measured.push(score);
  }

  /**
   * @param total The number of all trials.
   * @param unseenRows The rows that were never added, which are pending.
   */
  summary(total: number, unseenRows: number): ScorerSummary {
    const { config, counts, scores } = this;
    const { name, kind, maxMean, maxP95, minPassRate = 1 } = config;
    const common = {
      name,
      kind,
      scored: scores.count,
      errors: counts.error,
      skipped: counts.skipped,
      mean: scores.mean,
    };
    if (kind === 'metric') {
      const [p50 = null, p95 = null] = percentiles(this.measured.values, [0.5, 0.95]);
      const gates = { ...(maxMean !== undefined && { maxMean }), ...(maxP95 !== undefined && { maxP95 }) };
      return { ...common, ci95: scores.ci95('metric'), passRate: null, minPassRate: null, p50, p95, ...gates };
    }
    const notSkipped = total - counts.skipped;
    const passRate = notSkipped === 0 ? null : counts.passed / notSkipped;
    const chances = this.trials > 1 && this.passChances(unseenRows);
    const summary = { ...common, ci95: scores.ci95('score'), passRate, minPassRate, ...chances };
    if (config.against === undefined) return summary;
    const gate = config.minPassRate === undefined && { minPassRate: null, alpha: DEFAULT_ALPHA };
    return { ...summary, pairwise: this.pairwise.summary(), ...gate };
  }

  private passChances(unseenRows: number): Pick<ScorerSummary, 'passAt' | 'passAll'> {
    this.chances.add(this.trials, 0, unseenRows);
    const sizes = Array.from({ length: this.trials }, (_, position) => position + 1);
    return { passAt: sizes.map((k) => this.chances.anyOf(k)), passAll: sizes.map((k) => this.chances.allOf(k)) };
  }
}
