import type { ScorerConfig } from '../../runs/config';
import type { RowResult } from '../../runs/row-result';
import { readTrials, type TrialsOf } from '../../runs/trials';
import type { ScoreSheet } from './score-sheet';

/** How the runs did on a row, from what most needs a look to what least does. `open` is a row that none has judged. */
export const AGREEMENTS = ['split', 'failed', 'passed', 'open'] as const;
export type Agreement = (typeof AGREEMENTS)[number];

/** A row of the dataset across the runs. */
export interface SharedRow {
  place: number;
  agreement: Agreement;
  /** The scorers that pass it in some runs and not in others. */
  disputed: string[];
  /** Whether each run passes it. */
  passes: (boolean | undefined)[];
}

const isSplit = (passes: (boolean | undefined)[]): boolean => passes.includes(true) && passes.includes(false);

/** The rows of several runs, lined up by id. */
export class SideBySide {
  private readonly voters;
  private readonly judging;

  constructor(
    private readonly sheets: ScoreSheet[],
    scorers: ScorerConfig[],
    readonly total: number,
  ) {
    // A run with nothing but errors, as from a wrong key, would make every row a disagreement.
    this.voters = sheets.filter(({ run: { summary } }) => summary.rows.error < summary.rows.total);
    this.judging = scorers
      .filter(({ kind }) => kind !== 'metric')
      .map((scorer) => ({ name: scorer.name, columns: this.voters.map((sheet) => sheet.columnOf(scorer)) }));
  }

  /** Counts every row, and chooses at most so many. Those on which the runs disagree are chosen first. */
  choose(most: number): { counts: Record<Agreement, number>; rows: SharedRow[] } {
    const counts = { split: 0, failed: 0, passed: 0, open: 0 };
    const first: SharedRow[] = [];
    for (let place = 0; place < this.total; place++) {
      const row = this.rowAt(place);
      if (++counts[row.agreement] <= most) first.push(row);
    }
    const urgency = ({ agreement }: SharedRow): number => AGREEMENTS.indexOf(agreement);
    const chosen = first.sort((a, b) => urgency(a) - urgency(b)).slice(0, most);
    return { counts, rows: chosen.sort((a, b) => a.place - b.place) };
  }

  /** Streams those of these rows that the run at a position has, with their text. */
  async *read(position: number, rows: SharedRow[]): AsyncIterable<[SharedRow, TrialsOf<RowResult>]> {
    const sheet = this.sheets[position];
    if (sheet === undefined) return;
    const byIndex = new Map(rows.map((row) => [sheet.indexes[row.place], row]));
    const indexes = [...byIndex.keys()].filter((index) => index !== undefined);
    for await (const own of readTrials(sheet.run, indexes)) {
      const row = byIndex.get(own.trials[0].index);
      if (row !== undefined) yield [row, own];
    }
  }

  private rowAt(place: number): SharedRow {
    const passes = this.sheets.map((sheet) => sheet.passes[place]);
    const votes = this.voters.map((sheet) => sheet.passes[place]);
    const disputed = this.judging
      .filter(({ columns }) => isSplit(columns.map((column) => column?.passes[place])))
      .map(({ name }) => name);
    const unanimous = votes.includes(false) ? 'failed' : votes.includes(true) ? 'passed' : 'open';
    return { place, passes, disputed, agreement: isSplit(votes) || disputed.length > 0 ? 'split' : unanimous };
  }
}
