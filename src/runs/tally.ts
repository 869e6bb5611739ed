import type { RowStatus, RunSummary } from '../steps/summary';
import { sumUsage } from '../steps/usage';
import type { ScorerConfig } from './config';
import type { RowHead } from './row-head';
import { ScorerTally } from './scorer-tally';
import { isFlaky } from './trials';

export type Totals = Pick<RunSummary, 'rows' | 'scorers' | 'usage' | 'errors' | 'trials' | 'flaky'>;

const MAX_CAUSES = 20;

const isScore = (status: RowStatus): boolean => status === 'passed' || status === 'failed';

/** Counts a run's rows one at a time, in their order. With trials, each trial is added by itself. */
export class Tally {
  private readonly scorers: ScorerTally[];
  private readonly rows = { passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 };
  private added = 0;
  private persisted = 0;
  private usage = sumUsage([]);
  private readonly causes = new Map<string, Totals['errors'][number]>();
  /** The trials of the dataset's row that is being added. */
  private openRow: RowHead[] = [];
  private closedRows = 0;
  private flaky = 0;

  constructor(
    private readonly configs: ScorerConfig[],
    private readonly trials = 1,
  ) {
    this.scorers = configs.map((config) => new ScorerTally(config, trials));
  }

  /** @param delivered Whether the run's backend has the row. */
  add(head: RowHead, delivered = true): void {
    const { index, status, cause, scores, usage } = head;
    this.added++;
    this.rows[status]++;
    this.usage = sumUsage([this.usage, usage]);
    this.countError(index, cause);

    // With no scorer but metrics, an output is all that it takes to pass.
    let hasScore = isScore(status);
    for (const [position, { name, kind }] of this.configs.entries()) {
      const score = scores[position];
      this.countError(index, score?.cause, name);
      hasScore ||= kind !== 'metric' && score !== undefined && isScore(score.status);
    }
    if (hasScore && delivered) this.persisted++;

    const [first] = this.openRow;
    if (first !== undefined && this.rowOf(first) !== this.rowOf(head)) this.closeRow();
    this.openRow.push(head);
  }

  /** Ends the count. Of `total` rows, those that were never added are pending. */
  totals(total = this.added): Totals {
    const { trials } = this;
    if (this.openRow.length > 0) this.closeRow();
    const unseenRows = total / trials - this.closedRows;
    const { passed, failed, error, skipped } = this.rows;
    const pending = total - passed - failed - error - skipped;
    return {
      rows: { total, passed, failed, error, skipped, pending, persisted: this.persisted },
      ...(trials > 1 && { trials, flaky: this.flaky }),
      scorers: this.scorers.map((scorer) => scorer.summary(total, unseenRows)),
      usage: this.usage,
      errors: [...this.causes.values()].sort((a, b) => b.count - a.count).slice(0, MAX_CAUSES),
    };
  }

  private rowOf({ index }: RowHead): number {
    return Math.floor(index / this.trials);
  }

  private closeRow(): void {
    const { openRow } = this;
    for (const [position, scorer] of this.scorers.entries())
      scorer.addRow(openRow.map(({ scores }) => scores[position]));
    if (isFlaky(openRow)) this.flaky++;
    this.closedRows++;
    this.openRow = [];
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
