import { basename, dirname, resolve } from 'node:path';
import { z } from 'zod';
import { invalidDataset } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { callerFile } from '../project-files/caller-file';
import { noteSourceFile } from '../project-files/source-files';
import type { JsonObject } from '../text/json';
import type { ChatMessage } from './chat-message';
import { checkRow } from './check-row';
import { rowMapper } from './columns';
import { FILE_SOURCE, type DatasetSource, type FileSource, type PlacedRow, type ReadContext } from './dataset';
import { fileOptions, type FileOptions } from './file-options';
import { readRecords } from './file-records';
import { currentRead } from './read-context';
import type { RowInput } from './row';
import { RowIds } from './row-ids';
import { hasMoreRows } from './row-limit';
import type { TextFile } from './text-file';

/** A row whose cells are all text. State any other shape as in `fromFile<MyRow>(…)`. */
export interface TextRow {
  input: string;
  expectedOutput: string;
  metadata: Record<string, string>;
}

/** A row that the `conversation` option makes. A chat that ends with no reply has no expected output. */
interface ChatRow {
  input: ChatMessage[];
  expectedOutput?: string;
  metadata: JsonObject;
}

/** A dataset, which `for await` can also read. Each row then has the id that it has in the whole file. */
type FileDataset<Data extends RowInput> = DatasetSource<Data> & AsyncIterable<Data & { id: string }>;

/**
 * A dataset in a CSV, TSV, JSON Lines, JSON or `.xlsx` file, read when a run starts. A relative path starts
 * from the definition's file. Columns that are not mapped go to `metadata`.
 *
 * @example
 * fromFile('support.csv', { id: 'id', input: 'question', expectedOutput: 'answer' })
 */
export function fromFile<Data extends RowInput = ChatRow>(
  path: string,
  columns: FileOptions & { conversation: string },
): FileDataset<NoInfer<Data>>;
export function fromFile<Data extends RowInput = TextRow>(
  path: string,
  columns?: FileOptions,
): FileDataset<NoInfer<Data>>;
export function fromFile(path: string, columns: FileOptions = {}): FileDataset<RowInput> {
  parseOptions('fromFile', z.object({ path: z.string().min(1) }), { path });
  const options = parseOptions('fromFile', fileOptions, columns);
  const callerDir = dirname(callerFile(fromFile) ?? '.');

  function fileIn({ baseDir, signal }: ReadContext): TextFile {
    const file = { path: resolve(baseDir, path), name: basename(path), encoding: options.encoding, signal };
    noteSourceFile(file.path);
    return file;
  }
  const source: FileSource = {
    pathFrom: (baseDir) => resolve(baseDir, path),
    hasMoreRows: (limit, context) => hasMoreRows(limit, fileIn(context), options),
  };
  const dataset: FileDataset<RowInput> = {
    read: (context) => readFile(fileIn(context), options),
    [Symbol.asyncIterator]() {
      const { baseDir = callerDir, signal = new AbortController().signal } = currentRead.getStore() ?? {};
      return withIds(dataset.read({ baseDir, signal }));
    },
  };
  return Object.assign(dataset, { [FILE_SOURCE]: source });
}

async function* readFile(file: TextFile, options: FileOptions): AsyncIterable<PlacedRow<RowInput>> {
  const toRow = rowMapper(options);
  let empty = true;
  for await (const record of readRecords(file, options)) {
    empty = false;
    yield toRow(record) as PlacedRow<RowInput>;
  }
  if (empty) throw invalidDataset(`The dataset ${file.path} has no rows`);
}

async function* withIds(rows: AsyncIterable<PlacedRow>): AsyncGenerator<RowInput & { id: string }> {
  const ids = new RowIds();
  for await (const { row, place } of rows) {
    const { id, input, expectedOutput, variables, metadata } = checkRow(row, 0, place, ids);
    yield { id, input, expectedOutput, metadata, ...(variables && { variables }) };
  }
}
