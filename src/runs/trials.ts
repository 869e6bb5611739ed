import type { Row } from '../datasets/row';
import type { RowStatus } from '../steps/summary';

/**
 * Repeats each row, so that every trial is a row of the run with checkpoints and retries of its own. The trials of a
 * row lie side by side: the one at `index` is trial `index % trials`.
 */
export async function* withTrials(rows: AsyncIterable<Row>, trials: number): AsyncIterable<Row> {
  for await (const row of rows) {
    for (let trial = 0; trial < trials; trial++) yield { ...row, index: row.index * trials + trial, trial };
  }
}

/** A row of the dataset with its trials, of which a run with no `trials` has one. */
export interface TrialsOf<Trial> {
  id: string;
  trials: [Trial, ...Trial[]];
}

/** Gathers a run's trials, in their order, into the dataset's rows. */
export async function* byRow<Trial extends { id: string }>(
  trials: AsyncIterable<Trial> | Iterable<Trial>,
): AsyncIterable<TrialsOf<Trial>> {
  let row: TrialsOf<Trial> | undefined;
  for await (const trial of trials) {
    if (row?.id === trial.id) {
      row.trials.push(trial);
      continue;
    }
    if (row !== undefined) yield row;
    row = { id: trial.id, trials: [trial] };
  }
  if (row !== undefined) yield row;
}

/** Whether some of a row's trials passed and others did not. */
export const isFlaky = (trials: readonly { status: RowStatus }[]): boolean =>
  trials.some(({ status }) => status === 'passed') &&
  trials.some(({ status }) => status === 'failed' || status === 'error');

/** As in `q7`, or `q7, trial 2`. */
export const rowName = ({ id, trial }: Pick<Row, 'id' | 'trial'>): string =>
  trial === undefined ? id : `${id}, trial ${trial}`;
