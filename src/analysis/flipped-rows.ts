import { isFailure } from '../errors/errors';
import type { RunReader } from '../runs/reader';
import type { NamedHead } from '../runs/row-head';
import { byRow, type TrialsOf } from '../runs/trials';
import { pairRows } from './pairing';

export interface Flips {
  /** The rows that flipped each way, each as the later run's first trial that shows it. */
  worse: NamedHead[];
  better: NamedHead[];
  added: number;
  removed: number;
}

const firstMiss = ({ trials }: TrialsOf<NamedHead>): NamedHead | undefined =>
  trials.find(({ status }) => status === 'failed' || status === 'error');

/**
 * The rows that pass in one run and not in the other. Unlike a comparison this tests and gates nothing, so the runs'
 * scorers may differ.
 */
export async function findFlips(earlier: RunReader, later: RunReader): Promise<Flips> {
  const worse: NamedHead[] = [];
  const better: NamedHead[] = [];
  let paired = 0;
  await pairRows(byRow(earlier.heads()), byRow(later.heads()), 0, (was, is) => {
    paired++;
    const [missed, misses] = [firstMiss(was), firstMiss(is)];
    // A run that stopped early says nothing of the rows that it did not reach.
    const wasFinished = was.trials.every(({ status }) => status !== 'pending');
    if (wasFinished && missed === undefined && misses !== undefined) worse.push(misses);
    if (missed !== undefined && is.trials.every(({ status }) => status === 'passed')) better.push(is.trials[0]);
  }).catch((error: unknown) => {
    // With no pair at all, every row is new.
    if (!isFailure(error, 'NotComparable')) throw error;
  });
  const unpaired = ({ summary: { rows, trials = 1 } }: RunReader): number => rows.total / trials - paired;
  return { worse, better, added: unpaired(later), removed: unpaired(earlier) };
}
