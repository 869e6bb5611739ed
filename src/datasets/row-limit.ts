import { stat } from 'node:fs/promises';
import { GZIP_EXTENSION } from './data-file';
import { formatOf, type FileOptions } from './file-options';
import { readTable } from './file-records';
import { splitJson } from './json-records';
import { countLineEnds, countOf, readText, type TextFile } from './text-file';

/** Whether the file has more than `limit` rows. Each test costs more than the one before, and most files stop at the first. */
export async function hasMoreRows(limit: number, file: TextFile, options: FileOptions): Promise<boolean> {
  const format = formatOf(file.path, options);
  // A pipe can be read only once, and the reader says best why a file cannot be opened.
  const stats = await stat(file.path).catch(() => undefined);
  if (format === 'xlsx' || !stats?.isFile()) return false;
  // A row takes at least a character and a line end.
  if (stats.size <= 2 * limit && !GZIP_EXTENSION.test(file.path)) return false;

  if (format === 'json' || format === 'jsonl') {
    return (
      (await sumExceeds(limit, readText(file), (text) => countOf('{', text))) &&
      sumExceeds(limit, splitJson(file, options.rows), (texts) => [...texts].length)
    );
  }
  const headerLines = options.columns === undefined ? 1 : 0;
  return (
    (await hasMoreLines(limit + headerLines, file)) &&
    sumExceeds(limit, readTable(file, format, options), (records) => [...records].length)
  );
}

async function hasMoreLines(limit: number, file: TextFile): Promise<boolean> {
  let endedLines = 0;
  for await (const text of readText(file)) {
    endedLines += countLineEnds(text);
    const openLines = text === '' || text.endsWith('\n') ? 0 : 1;
    if (endedLines + openLines > limit) return true;
  }
  return false;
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
