import { ScoreDistribution } from '../stats/interval';
import type { RowStatus, RunSummary, ScorerSummary } from '../steps/summary';
import type { ScorerConfig } from './config';
import { type ResultHead, scoreSlot, type Slots, TASK_SLOT } from './result';
import { rowJudge, scoreStatus } from './row-status';

export type Totals = Pick<RunSummary, 'rows' | 'scorers' | 'usage' | 'errors'>;

const MAX_CAUSES = 20;

const noRows = (): Record<RowStatus, number> => ({ passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 });

/** Counts a run's rows one at a time, in memory that does not grow with them. Rows never added are pending. */
export class Tally {
  private readonly judge;
  private readonly scorers;
  private readonly rows = noRows();
  private persisted = 0;
  private readonly usage = { inputTokens: 0, outputTokens: 0 };
  private readonly causes = new Map<string, Totals['errors'][number]>();

  constructor(
    scorers: ScorerConfig[],
    private readonly total: number,
  ) {
    this.judge = rowJudge(scorers);
    this.scorers = scorers.map((config) => ({
      config,
      slot: scoreSlot(config),
      counts: noRows(),
      scores: new ScoreDistribution(),
    }));
  }

  /** @param delivered Whether the run's backend has the row. */
  add(index: number, slots: Slots<ResultHead>, delivered: boolean): void {
    const { status, scored } = this.judge(slots);
    this.rows[status]++;
    if (scored && delivered) this.persisted++;

    for (const { usage } of slots.values()) {
      this.usage.inputTokens += usage.inputTokens;
      this.usage.outputTokens += usage.outputTokens;
    }
    const task = slots.get(TASK_SLOT);
    this.countError(index, task);
    for (const { config, slot, counts, scores } of this.scorers) {
      const result = slots.get(slot);
      counts[scoreStatus(config, task, result)]++;
      if (task?.state !== 'done') continue;
      if (result?.state === 'done' && result.score !== null) scores.add(result.score);
      this.countError(index, result, config.name);
    }
  }

  totals(): Totals {
    const { passed, failed, error, skipped } = this.rows;
    const pending = this.total - passed - failed - error - skipped;
    return {
      rows: { total: this.total, passed, failed, error, skipped, pending, persisted: this.persisted },
      scorers: this.scorers.map(({ config, counts, scores }): ScorerSummary => {
        const isMetric = config.kind === 'metric';
        const notSkipped = this.total - counts.skipped;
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
      usage: { ...this.usage },
      errors: [...this.causes.values()].sort((a, b) => b.count - a.count).slice(0, MAX_CAUSES),
    };
  }

  private countError(index: number, result: ResultHead | undefined, scorer?: string): void {
    if (result?.state !== 'error') return;
    const cause = result.cause ?? 'unknown';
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
