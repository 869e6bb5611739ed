import type { RunReader } from '../runs/reader';
import type { NamedHead } from '../runs/row-head';
import { Tally } from '../runs/tally';
import type { TrialsOf } from '../runs/trials';
import type { Comparison } from '../steps/comparison';
import { type Column, marksOf } from './column';

type Row = TrialsOf<NamedHead>;

/** For one of the candidate's scorers. */
interface Coverage {
  column?: Column;
  /** The rows that the baseline has a score for, and those that are new to it. */
  covered: number;
  added: number;
  /** The trials that are in the tally only because they are new to another scorer. */
  masked: number;
}

/** Counts the candidate's rows of which the baseline says nothing: those that it lacks, or has no score for. */
export class NewRows {
  private readonly tally;
  private readonly coverage: Coverage[];
  private readonly failedIds: string[] = [];
  private unscored = 0;

  constructor({ config, summary }: RunReader, columns: Column[]) {
    this.tally = new Tally(config.scorers, summary.trials);
    this.coverage = config.scorers.map((scorer) => {
      const column = columns.find((one) => one.scorer === scorer && !one.isMetric);
      return { column, covered: 0, added: 0, masked: 0 };
    });
  }

  /** @param base The baseline's row, if it has one. */
  add(row: Row, base?: Row): void {
    const isNewTo = this.coverage.map((coverage, position) => {
      const { column } = coverage;
      const isCovered =
        base !== undefined &&
        (column === undefined || marksOf(base, column.positions.base).some((mark) => typeof mark === 'number'));
      const isNew = !isCovered && marksOf(row, position).some((mark) => mark !== 'skipped');
      if (isCovered) coverage.covered++;
      if (isNew) coverage.added++;
      return isNew || base === undefined;
    });
    if (base !== undefined && !isNewTo.includes(true)) return;

    if (base !== undefined) this.unscored++;
    for (const [position, coverage] of this.coverage.entries())
      if (!isNewTo[position]) coverage.masked += row.trials.length;
    for (const head of row.trials)
      this.tally.add({
        ...head,
        scores: head.scores.map((score, at) => (isNewTo[at] ? score : { status: 'skipped' })),
      });
    if (row.trials.some(({ status }) => status === 'failed' || status === 'error')) this.failedIds.push(row.id);
  }

  /** A scorer's own gate applies to its new rows when they are so many that the comparison says little of the run. */
  totals(minPaired: number): Comparison['newRows'] {
    const { rows: counts, scorers: summaries } = this.tally.totals();
    const { persisted, ...rows } = counts;
    if (rows.total === 0) return undefined;
    const scorers = summaries.map((scorer, position) => {
      const { covered = 0, added = 0, masked = 0 } = this.coverage[position] ?? {};
      const isGated = covered / (covered + added) < minPaired;
      return { ...scorer, skipped: scorer.skipped - masked, minPassRate: isGated ? scorer.minPassRate : null };
    });
    return { rows, scorers, failedIds: this.failedIds, ...(this.unscored > 0 && { unscored: this.unscored }) };
  }
}
