import { stat } from 'node:fs/promises';
import { requiredColumns, type FileRecord } from './columns';
import { GZIP_EXTENSION } from './data-file';
import { headerColumns, pathLifter } from './dotted-paths';
import { formatOf, type FileOptions } from './file-options';
import { readJsonRecords, splitJson } from './json-records';
import { missingColumns } from './names';
import { findDelimiter, findHeader, type Header } from './table-header';
import { readTableRecords } from './table-records';
import { readTableRows, type TableRow } from './table-rows';
import { countOf, readText, type TextFile } from './text-file';
import { nestingHints, unknownColumns } from './unknown-columns';

const DELIMITERS = { csv: [',', ';', '\t', '|'], tsv: ['\t', ',', ';', '|'] };

/** Streams the records of a file in any format, with a column for each dotted path that the options map. */
export async function* readRecords(file: TextFile, options: FileOptions): AsyncIterable<FileRecord> {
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
async function requireColumns(file: TextFile, options: FileOptions, first: FileRecord): Promise<void> {
  let missing = missingColumns(requiredColumns(options), first.names);
  if (missing.length === 0) return;
  const lift = pathLifter(options);
  for await (const record of readFormat(file, options)) {
    missing = missingColumns(missing, lift(record).names);
    if (missing.length === 0) return;
  }
  throw unknownColumns(file.name, missing, first.names, ...nestingHints(first));
}

function readFormat(file: TextFile, options: FileOptions): AsyncIterable<FileRecord> {
  const format = formatOf(file.path, options);
  if (format === 'json' || format === 'jsonl') return readJsonRecords(file, options.rows);

  const { columns, delimiter } = options;
  const required = headerColumns(options);
  if (columns !== undefined) {
    const missing = missingColumns(required, columns);
    if (missing.length > 0) throw unknownColumns(`The columns option for ${file.name}`, missing, columns);
  }
  if (format === 'xlsx') return readTableRecords(readWorkbook(file, required, options), required, columns);

  const delimiters = delimiter === undefined ? DELIMITERS[format] : [delimiter];
  const locate = (head: string): Header =>
    columns === undefined
      ? findHeader(file.name, head, delimiters, required)
      : findDelimiter(file.name, head, delimiters, columns.length);
  return readTableRecords(readTableRows(file, locate), required, columns);
}

async function* readWorkbook(file: TextFile, required: string[], options: FileOptions): AsyncIterable<TableRow> {
  const { readSheetRows } = await import('./sheet-rows');
  yield* readSheetRows(file, required, options);
}

/** Whether the file has more than `limit` rows. Each test is dearer than the one before, and most files stop at the first. */
export async function hasMoreRows(limit: number, file: TextFile, options: FileOptions): Promise<boolean> {
  const format = formatOf(file.path, options);
  // A pipe can be read only once, and the reader says best why a file cannot be opened.
  const stats = await stat(file.path).catch(() => undefined);
  if (format === 'xlsx' || !stats?.isFile()) return false;
  if (stats.size <= 2 * limit && !GZIP_EXTENSION.test(file.path)) return false;

  if (format === 'json' || format === 'jsonl') {
    return (
      (await sumExceeds(limit, readText(file), (text) => countOf('{', text))) &&
      sumExceeds(limit, splitJson(file, options.rows), (texts) => [...texts].length)
    );
  }
  const headerLines = options.columns === undefined ? 1 : 0;
  return (
    (await sumExceeds(limit + headerLines, readText(file), (text) => countOf('\n', text))) &&
    sumExceeds(limit, readFormat(file, options), () => 1)
  );
}

async function sumExceeds<Item>(
  limit: number,
  items: AsyncIterable<Item>,
  count: (item: Item) => number,
): Promise<boolean> {
  let sum = 0;
  for await (const item of items) {
    sum += count(item);
    if (sum > limit) return true;
  }
  return false;
}
