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
