import { ScoreDistribution } from '../stats/interval';
import type { RowStatus, RunSummary, ScorerSummary } from '../steps/summary';
import { sumUsage } from '../steps/usage';
import type { ScorerConfig } from './config';
import type { RowHead } from './row-head';

export type Totals = Pick<RunSummary, 'rows' | 'scorers' | 'usage' | 'errors'>;

const MAX_CAUSES = 20;

const noRows = (): Record<RowStatus, number> => ({ passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 });

const isScore = (status: RowStatus): boolean => status === 'passed' || status === 'failed';

/** Counts rows one at a time, in memory that does not grow with them. */
export class Tally {
  private readonly scorers;
  private readonly rows = noRows();
  private added = 0;
  private persisted = 0;
  private usage = sumUsage([]);
  private readonly causes = new Map<string, Totals['errors'][number]>();

  constructor(scorers: ScorerConfig[]) {
    this.scorers = scorers.map((config) => ({ config, counts: noRows(), scores: new ScoreDistribution() }));
  }

  /** @param delivered Whether the run's backend has the row. */
  add({ index, status, cause, scores: heads, usage }: RowHead, delivered = true): void {
    this.added++;
    this.rows[status]++;
    this.usage = sumUsage([this.usage, usage]);
    this.countError(index, cause);

    // With no scorer but metrics, an output is all that it takes to pass.
    let hasScore = isScore(status);
    for (const [position, { config, counts, scores }] of this.scorers.entries()) {
      const head = heads[position] ?? { status: 'pending' };
      counts[head.status]++;
      if (head.score !== undefined) scores.add(head.score);
      this.countError(index, head.cause, config.name);
      hasScore ||= config.kind !== 'metric' && isScore(head.status);
    }
    if (hasScore && delivered) this.persisted++;
  }

  /** @param total Rows that were never added are pending. */
  totals(total = this.added): Totals {
    const { passed, failed, error, skipped } = this.rows;
    const pending = total - passed - failed - error - skipped;
    return {
      rows: { total, passed, failed, error, skipped, pending, persisted: this.persisted },
      scorers: this.scorers.map(({ config, counts, scores }): ScorerSummary => {
        const isMetric = config.kind === 'metric';
        const notSkipped = total - counts.skipped;
        return {
          name: config.name,
          kind: config.kind,
          scored: scores.count,
          errors: counts.error,
          skipped: counts.skipped,
          mean: scores.mean,
          ci95: scores.ci95(isMetric ? 'metric' : 'score'),
          passRate: isMetric || notSkipped === 0 ? null : counts.passed / notSkipped,
          minPassRate: isMetric ? null : (config.minPassRate ?? 1),
        };
      }),
      usage: this.usage,
      errors: [...this.causes.values()].sort((a, b) => b.count - a.count).slice(0, MAX_CAUSES),
    };
  }

  private countError(index: number, cause: string | undefined, scorer?: string): void {
    if (cause === undefined) return;
    const id = JSON.stringify([cause, scorer]);
    const entry = this.causes.get(id) ?? {
      cause,
      ...(scorer !== undefined && { scorer }),
      count: 0,
      firstIndex: index,
    };
    entry.count++;
    this.causes.set(id, entry);
  }
}
