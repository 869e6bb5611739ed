import type { RowHead } from '../../runs/row-head';
import { NumberList } from '../../stats/number-list';
import type { RunSummary } from '../../steps/summary';
import { causeName, causesOf } from './row-tags';

/** What a run's page shows beyond its summary. It is gathered from the head of every row. */
export class RunFigures {
  private readonly scores: NumberList[];
  private readonly errorCounts = new Map<string, number>();

  constructor(private readonly summary: RunSummary) {
    this.scores = summary.scorers.map(() => new NumberList(summary.rows.total));
  }

  add(head: RowHead): void {
    for (const [position, { score }] of head.scores.entries())
      if (score !== undefined) this.scores[position]?.push(score);
    for (const name of causesOf(head, this.summary)) this.errorCounts.set(name, (this.errorCounts.get(name) ?? 0) + 1);
  }

  scoresOf(scorer: string): Float64Array {
    return this.scores[this.summary.scorers.findIndex(({ name }) => name === scorer)]?.values ?? new Float64Array();
  }

  /** The causes that are too rare for the summary, and the errors that they account for. */
  otherCauses(): { causes: number; errors: number } {
    const listed = this.summary.errors.map(causeName);
    const counts = [...this.errorCounts].flatMap(([name, count]) => (listed.includes(name) ? [] : count));
    return { causes: counts.length, errors: counts.reduce((sum, count) => sum + count, 0) };
  }
}
