import type { JsonRow, RowInput } from './row';

export interface ReadContext {
  /** The folder that relative paths start from. */
  baseDir: string;
  signal: AbortSignal;
}

export interface PlacedRow<Data = unknown> {
  row: Data;
  /** Where the row is, for messages. It ends with a number, as in `support.csv line 7`. */
  place: string;
}

/** Rows kept elsewhere, such as in a file. Every call of `read` starts from the first row. */
export interface DatasetSource<Data extends RowInput> {
  read(context: ReadContext): AsyncIterable<PlacedRow<Data>>;
}

export type Dataset<Data extends RowInput = JsonRow> = Iterable<Data> | AsyncIterable<Data> | DatasetSource<Data>;

/** A registered symbol, so that it survives two copies of this package in one process. */
export const FILE_SOURCE = Symbol.for('temporal-evals.file');

/** What a dataset from `fromFile` can tell without giving its rows. */
export interface FileSource {
  /** The file's absolute path, given the definition's folder. */
  pathFrom(baseDir: string): string;
  /** A quick check, which may miss. The count of the rows as they are read has the last word. */
  hasMoreRows(limit: number, context: ReadContext): Promise<boolean>;
}

export function fileSourceOf(dataset: unknown): FileSource | undefined {
  return (dataset as { [FILE_SOURCE]?: FileSource } | undefined)?.[FILE_SOURCE];
}
