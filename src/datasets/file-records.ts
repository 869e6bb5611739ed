import { requiredColumns, type FileRecord } from './columns';
import { headerColumns, pathLifter } from './dotted-paths';
import { formatOf, type FileOptions } from './file-options';
import { readJsonRecords } from './json-records';
import { missingColumns, type WantedColumn } from './names';
import { findDelimiter, findHeader, type Header } from './table-header';
import { readTableRecords } from './table-records';
import { readTableRows, type TableRow } from './table-rows';
import type { TextFile } from './text-file';
import { nestingHints, unknownColumns } from './unknown-columns';

interface RecordOptions extends FileOptions {
  /** The columns that the file must have. Default: those that the options map. */
  required?: readonly WantedColumn[];
}

export const DELIMITERS = { csv: [',', ';', '\t', '|'], tsv: ['\t', ',', ';', '|'] };

/** Streams the records of a file in any format, with a column for each dotted path that the options map. */
export async function* readRecords(file: TextFile, options: RecordOptions): AsyncIterable<FileRecord> {
  const lift = pathLifter(options);
  let checked = false;
  for await (const found of readFormat(file, options)) {
    const record = lift(found);
    if (!checked) await requireColumns(file, options, record);
    checked = true;
    yield record;
  }
}

/** Some rows may lack a key, but one that no row has is a mistake in the mapping. */
async function requireColumns(file: TextFile, options: RecordOptions, first: FileRecord): Promise<void> {
  let missing = missingColumns(options.required ?? requiredColumns(options), first.names);
  if (missing.length === 0) return;
  const lift = pathLifter(options);
  for await (const record of readFormat(file, options)) {
    missing = missingColumns(missing, lift(record).names);
    if (missing.length === 0) return;
  }
  throw unknownColumns(file.name, missing, first.names, ...nestingHints(first));
}

function readFormat(file: TextFile, options: RecordOptions): AsyncIterable<FileRecord> {
  const format = formatOf(file.path, options);
  return format === 'json' || format === 'jsonl'
    ? readJsonRecords(file, options.rows)
    : oneByOne(readTable(file, format, options));
}

async function* oneByOne(batches: AsyncIterable<Iterable<FileRecord>>): AsyncIterable<FileRecord> {
  for await (const records of batches) for (const record of records) yield record;
}

/** Streams a table's records some at a time, since awaiting each one costs more than parsing it. */
export function readTable(
  file: TextFile,
  format: 'csv' | 'tsv' | 'xlsx',
  options: RecordOptions,
): AsyncIterable<Iterable<FileRecord>> {
  const { columns, delimiter, quotes, required = headerColumns(options) } = options;
  if (columns !== undefined) {
    const missing = missingColumns(required, columns);
    if (missing.length > 0) throw unknownColumns(`The columns option for ${file.name}`, missing, columns);
  }
  if (format === 'xlsx') return readTableRecords(readWorkbook(file, required, options), required, columns);

  const dialect = { delimiters: delimiter === undefined ? DELIMITERS[format] : [delimiter], quote: quotes !== false };
  const locate = (head: string): Header =>
    columns === undefined
      ? findHeader(file.name, head, dialect, required)
      : findDelimiter(file.name, head, dialect, columns.length);
  return readTableRecords(readTableRows(file, locate, quotes), required, columns);
}

async function* readWorkbook(
  file: TextFile,
  required: readonly WantedColumn[],
  options: RecordOptions,
): AsyncIterable<Iterable<TableRow>> {
  const { readSheetRows } = await import('./sheet-rows');
  yield await readSheetRows(file, required, options);
}
