import { MAX_ROWS, tooManyRows } from '../datasets/read-rows';
import type { Row } from '../datasets/row';
import type { RowStatus } from '../steps/summary';
import type { RunReader } from './reader';
import type { RowResult } from './row-result';

/**
 * Repeats each row, so that every trial is a row of the run with checkpoints and retries of its own. The trials of a
 * row lie side by side: the one at `index` is trial `index % trials`.
 */
export const withTrials = (rows: AsyncIterable<Row>, trials = 1): AsyncIterable<Row> =>
  trials === 1 ? rows : repeat(rows, trials);

async function* repeat(rows: AsyncIterable<Row>, trials: number): AsyncIterable<Row> {
  for await (const row of rows) {
    if ((row.index + 1) * trials > MAX_ROWS) throw tooManyRows(trials);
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

/** Reads the rows whose first trials lie at these indexes. */
export function readTrials(run: RunReader, firstIndexes: number[]): AsyncIterable<TrialsOf<RowResult>> {
  const { trials: length = 1 } = run.summary;
  return byRow(run.rowsAt(firstIndexes.flatMap((first) => Array.from({ length }, (_, trial) => first + trial))));
}

/** The statuses from the one that most needs a look to the one that least does. */
export const BY_URGENCY: readonly RowStatus[] = ['error', 'failed', 'passed', 'skipped', 'pending'];

/** The trial that stands for its row where there is room for only one. */
export const mostUrgent = <Trial extends { status: RowStatus }>({ trials }: TrialsOf<Trial>): Trial =>
  trials.reduce((first, trial) =>
    BY_URGENCY.indexOf(trial.status) < BY_URGENCY.indexOf(first.status) ? trial : first,
  );

/** Whether some of a row's trials passed and others did not. */
export const isFlaky = (trials: readonly { status: RowStatus }[]): boolean =>
  trials.some(({ status }) => status === 'passed') &&
  trials.some(({ status }) => status === 'failed' || status === 'error');

/** As in `q7`, or `q7, trial 2`. */
export const rowName = ({ id, trial }: Pick<Row, 'id' | 'trial'>): string =>
  trial === undefined ? id : `${id}, trial ${trial}`;
