import { setImmediate } from 'node:timers/promises';
import { invalidDataset, invalidInput } from '../errors/errors';
import { checkRow } from './check-row';
import { fileSourceOf, type Dataset, type DatasetSource, type PlacedRow, type ReadContext } from './dataset';
import { kindOf } from './messages';
import { iterateIn } from './read-context';
import type { Row, RowInput } from './row';
import { RowIds } from './row-ids';

export const MAX_ROWS = 1_000_000;
const ROWS_PER_TURN = 1000;

/** Iterators and streams that a read has begun. Reading one again would give only what is left of it. */
const begun = new WeakSet<object>();

interface ReadOptions extends ReadContext {
  /** Takes only the first rows. Default: all. */
  limit?: number;
  /** How often each row will count toward the limit on rows. Default: once. */
  trials?: number;
  /** Throws for a row that is well formed, but of no use to the caller. */
  check?: (row: Row, place: string) => void;
}

/**
 * Streams a dataset's rows, checked and with their ids, but with templates not yet rendered.
 * A row shares its values with the dataset, so serialise it before asking for the next.
 */
export async function* readRows(
  dataset: Dataset<RowInput>,
  { baseDir, signal, limit, trials = 1, check }: ReadOptions,
): AsyncIterable<Row> {
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 1)) {
    throw invalidInput(`limit must be a whole number of at least 1 (got ${limit})`);
  }
  signal.throwIfAborted();
  const most = Math.floor(MAX_ROWS / trials);
  if ((limit ?? Infinity) > most && (await isKnownLonger(most, dataset, { baseDir, signal })))
    throw tooManyRows(trials);

  const ids = new RowIds();
  let index = 0;
  for await (const { row, place } of placedRows(dataset, { baseDir, signal })) {
    signal.throwIfAborted();
    if (index === most) throw tooManyRows(trials);
    const checked = checkRow(row, index, place, ids);
    check?.(checked, place);
    yield checked;
    if (++index === limit) return;
    // Rows in memory never wait for I/O, which would starve heartbeats and hide a cancellation.
    if (index % ROWS_PER_TURN === 0) await setImmediate();
  }
  if (index === 0) throw invalidDataset('The dataset has no rows');
}

/** Refusing a dataset before its first row spares storing a million of them. */
async function isKnownLonger(most: number, dataset: Dataset<RowInput>, context: ReadContext): Promise<boolean> {
  if (Array.isArray(dataset)) return dataset.length > most;
  return (await fileSourceOf(dataset)?.hasMoreRows(most, context)) ?? false;
}

export function tooManyRows(trials: number): Error {
  const counted = trials === 1 ? '' : `, which counts each of a row's ${trials} trials`;
  return invalidDataset(`The dataset has more rows than the limit of 1,000,000${counted}`);
}

function placedRows(dataset: unknown, context: ReadContext): AsyncIterable<PlacedRow> {
  // Iterables come first, since a Node stream has a `read` method too. A file is both, and `read` gives its lines.
  if (fileSourceOf(dataset) === undefined) {
    if (hasMethod(dataset, Symbol.asyncIterator))
      return iterateIn(context, numbered(dataset as AsyncIterable<unknown>));
    if (hasMethod(dataset, Symbol.iterator)) return numbered(dataset as AsyncIterable<unknown>);
  }
  if (hasMethod(dataset, 'read')) return (dataset as DatasetSource<RowInput>).read(context);
  throw invalidDataset(
    `The dataset must be an array of rows, an iterable, fromFile(path) or a function that gives one, not ${kindOf(dataset)}`,
  );
}

async function* numbered(rows: AsyncIterable<unknown>): AsyncIterable<PlacedRow> {
  if (begun.has(rows)) {
    throw invalidDataset(
      'The dataset is an iterator or a stream that was already read, by an earlier attempt or run. ' +
        'Pass a function that makes a new one each time, as in dataset: () => rows()',
    );
  }
  if (['next', 'pipe', 'getReader'].some((method) => hasMethod(rows, method))) begun.add(rows);
  let count = 0;
  for await (const row of rows) yield { row, place: `Dataset row ${++count}` };
}

function hasMethod(value: unknown, name: PropertyKey): boolean {
  return typeof value === 'object' && value !== null && typeof Reflect.get(value, name) === 'function';
}
