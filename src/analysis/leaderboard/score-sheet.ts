import type { ScorerConfig } from '../../runs/config';
import type { RunReader } from '../../runs/reader';
import { headOfRow, type Mark } from '../../runs/row-head';
import type { RowResult } from '../../runs/row-result';
import { byRow, type TrialsOf } from '../../runs/trials';
import { ScoreDistribution } from '../../stats/interval';
import { TrialDistribution } from '../../stats/trials';
import { totalTokens } from '../../steps/usage';
import { marksOf, passes, type Standing, standingOf } from '../column';
import { isSameScorer } from '../comparable';

/** Gives each row id a place, so that the sheets of several runs line up. */
export class RowPlaces {
  private readonly byId = new Map<string, number>();

  get size(): number {
    return this.byId.size;
  }

  of(id: string): number {
    const place = this.byId.get(id) ?? this.byId.size;
    this.byId.set(id, place);
    return place;
  }
}

/** One scorer's results in one run. The lists go by the rows' places, and have gaps. */
export interface SheetColumn {
  distribution: TrialDistribution;
  /** Of every trial, at its index in the run, so this one has no gaps. */
  marks: Mark[];
  passes: (boolean | undefined)[];
}

/** A run's scores without its text. With it, a run is read once however many others it is tested against. */
export class ScoreSheet {
  /** The index of each row's first trial, by the row's place. */
  readonly indexes: (number | undefined)[] = [];
  /** Whether most of a row's trials passed. A row that is pending or skipped has no entry. */
  readonly passes: (boolean | undefined)[] = [];
  /** Of each output, as its first call took and cost, so that a reused reply looks neither faster nor cheaper. */
  readonly latencies: number[] = [];
  readonly costs = new ScoreDistribution();
  readonly tokens = new ScoreDistribution();
  private readonly columns: SheetColumn[];
  private rows = 0;

  private constructor(readonly run: RunReader) {
    this.columns = run.config.scorers.map(() => ({ distribution: new TrialDistribution(), marks: [], passes: [] }));
  }

  static async read(run: RunReader, places: RowPlaces): Promise<ScoreSheet> {
    const sheet = new ScoreSheet(run);
    for await (const row of byRow(run.rows())) sheet.add(row, places.of(row.id));
    return sheet;
  }

  get rowCount(): number {
    return this.rows;
  }

  columnOf(scorer: ScorerConfig): SheetColumn | undefined {
    return this.columns[this.run.config.scorers.findIndex((own) => isSameScorer(own, scorer))];
  }

  get trials(): number {
    return this.run.summary.trials ?? 1;
  }

  /** By the rows' places: how each did on a scorer in its first trials. */
  standingsOn(scorer: ScorerConfig, trials: number): (Standing | undefined)[] {
    const { marks = [] } = this.columnOf(scorer) ?? {};
    return this.indexes.map((index = 0) => standingOf(marks.slice(index, index + trials), scorer));
  }

  countSharedRows(other: ScoreSheet): number {
    return this.indexes.filter((_, place) => other.indexes[place] !== undefined).length;
  }

  private add({ trials }: TrialsOf<RowResult>, place: number): void {
    const { scorers } = this.run.config;
    const heads = { trials: trials.map((trial) => headOfRow(trial, scorers)) };
    this.rows++;
    this.indexes[place] = trials[0].index;
    const ended = trials.filter(({ status }) => status !== 'pending' && status !== 'skipped');
    if (ended.length > 0)
      this.passes[place] = ended.filter(({ status }) => status === 'passed').length > ended.length / 2;

    for (const [position, scorer] of scorers.entries()) {
      const [column, marks] = [this.columns[position], marksOf(heads, position)];
      if (column === undefined) continue;
      const standing = standingOf(marks, scorer);
      column.marks.push(...marks);
      column.distribution.addRow(standing.values);
      if (ended.length > 0 && standing.values.length > 0) column.passes[place] = passes(standing);
    }
    for (const { trace } of trials) {
      if (trace === undefined) continue;
      if (trace.latencyMs !== null) this.latencies.push(trace.latencyMs);
      if (trace.cost !== undefined) this.costs.add(trace.cost);
      if (trace.usage !== null) this.tokens.add(totalTokens(trace.usage));
    }
  }
}
