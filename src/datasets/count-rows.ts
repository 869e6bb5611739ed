import { stat } from 'node:fs/promises';
import { type Dataset, type DatasetSource, fileSourceOf, type ReadContext } from './dataset';
import type { RowInput } from './row';

/** A larger file would hold up a run that was meant to be quick. */
const MAX_COUNTED_BYTES = 5 * 1024 * 1024;

/** The number of rows in an array or a small file. Other datasets may be slow, paid for or readable only once. */
export async function countRowsQuickly(dataset: Dataset<RowInput>, context: ReadContext): Promise<number | undefined> {
  if (Array.isArray(dataset)) return dataset.length;
  const path = fileSourceOf(dataset)?.pathFrom(context.baseDir);
  if (path === undefined) return undefined;
  try {
    const file = await stat(path);
    if (!file.isFile() || file.size > MAX_COUNTED_BYTES) return undefined;
    const rows = (dataset as DatasetSource<RowInput>).read(context)[Symbol.asyncIterator]();
    let count = 0;
    while ((await rows.next()).done !== true) count++;
    return count;
  } catch {
    // A bad row beyond the limit is no fault of this run.
    return undefined;
  }
}
