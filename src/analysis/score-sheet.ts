import type { RowResult, ScoreResult } from '../runs/row-result';
import type { RunReader } from '../runs/run';

/** All that a comparison needs of a run. */
export type ComparableRun = Pick<RunReader, 'config' | 'summary' | 'rows'>;

/** A score, or why there is none. */
export type Mark = number | 'error' | 'pending' | 'skipped';

/** A run's scores without its rows' data, which is little enough to hold in memory. */
export interface ScoreSheet {
  run: ComparableRun;
  /** By row id, in the order of the run's scorers. */
  marks: Map<string, Mark[]>;
}

export async function readScoreSheet(run: ComparableRun): Promise<ScoreSheet> {
  const marks = new Map<string, Mark[]>();
  const marksOf = ({ scores }: RowResult): Mark[] =>
    run.config.scorers.map(({ name }) => markOf(scores.find((score) => score.name === name)));
  for await (const row of run.rows()) marks.set(row.id, marksOf(row));
  return { run, marks };
}

function markOf(result: ScoreResult | undefined): Mark {
  if (result?.status === 'error' || result?.status === 'skipped') return result.status;
  return result?.score ?? 'pending';
}
