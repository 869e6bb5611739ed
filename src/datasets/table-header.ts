import { parse } from 'csv-parse/sync';
import { listNames, problemAt } from './messages';
import { missingColumns, type WantedColumn } from './names';
import { unknownColumns } from './unknown-columns';

/** How many lines with text may come before the header. */
const MAX_TITLE_LINES = 20;
/** How many rows show the delimiter of a file with no header. */
const SAMPLE_ROWS = 20;
const LENIENT = { relax_quotes: true, skip_records_with_error: true };
const NO_HEADER_HINT = 'If the file has no header, name its columns in the columns option of fromFile';

export interface Header {
  /** Where the header starts in the text, or among a sheet's rows. */
  offset: number;
  delimiter: string;
  /** It is typed as in `id, input`, so the spaces after delimiters are layout in the rows too. */
  spaced: boolean;
}

/** How the cells of a text file may be written. */
interface Dialect {
  delimiters: readonly string[];
  quote: boolean;
}

interface Reading extends Header {
  names: string[];
  missing: WantedColumn[];
}

/**
 * Finds the header and the delimiter together: the first line that some delimiter splits into the
 * required columns. Nothing is guessed from the data, so commas in the cells of a `;` file do no harm.
 */
export function findHeader(
  fileName: string,
  head: string,
  { delimiters, quote }: Dialect,
  required: readonly WantedColumn[],
): Header {
  function* lines(): Iterable<Reading> {
    for (const { index } of [...head.matchAll(/^.*?[^\s,;|"]/gm)].slice(0, MAX_TITLE_LINES + 1)) {
      yield delimiters.map((delimiter) => readLine(head, index, { delimiter, quote }, required)).reduce(betterSplit);
    }
  }
  return chooseHeader(fileName, lines(), required);
}

/** The position of the header among rows that are already split into cells, as a sheet's are. */
export function findHeaderRow(
  fileName: string,
  rows: Iterable<string[]>,
  required: readonly WantedColumn[],
  hints: string[],
): number {
  const lines: Reading[] = [];
  for (const cells of rows) {
    const names = namesIn(cells);
    lines.push({ offset: lines.length, delimiter: '', spaced: false, names, missing: missingColumns(required, names) });
    if (lines.length > MAX_TITLE_LINES) break;
  }
  return chooseHeader(fileName, lines, required, hints).offset;
}

/** For a file with no header: the delimiter that splits the most of its first rows into `width` cells. */
export function findDelimiter(fileName: string, head: string, { delimiters, quote }: Dialect, width: number): Header {
  const lines = head.split('\n', SAMPLE_ROWS).filter((line) => line.trim() !== '');
  const spacedWith = (delimiter: string): boolean => lines.every((line) => isSpaced(line, delimiter));
  const fits = (width === 1 ? delimiters.slice(0, 1) : delimiters).map((delimiter) => {
    const sample = { to: SAMPLE_ROWS, relax_column_count: true, skip_empty_lines: true };
    const rows = parse(head, { ...LENIENT, ...sample, delimiter, quote, ltrim: spacedWith(delimiter) });
    const isSplit = (cells: string[]): boolean => cells.length >= width && namesIn(cells.slice(width)).length === 0;
    return { delimiter, count: rows.filter(isSplit).length };
  });
  const most = Math.max(...fits.map(({ count }) => count));
  const best = fits.filter(({ count }) => count === most).map(({ delimiter }) => delimiter);
  // Commas and semicolons are common inside cells, and tabs are not.
  const [delimiter = ',', ...rivals] = most > 0 && best.includes('\t') ? ['\t'] : best;
  if (most > 0 && rivals.length > 0) {
    throw problemAt(
      fileName,
      `any of ${listNames(best)} could separate the cells. Set the delimiter option of fromFile`,
    );
  }
  return { offset: 0, delimiter, spaced: spacedWith(delimiter) };
}

function chooseHeader(
  fileName: string,
  lines: Iterable<Reading>,
  required: readonly WantedColumn[],
  hints: string[] = [],
): Header {
  const above: Reading[] = [];
  for (const line of lines) {
    if (line.missing.length === 0) {
      // One name alone may be a cell of the data, and taking it for the header would drop the rows above.
      const rival = required.length === 1 ? above.find((other) => couldBeHeaderOf(other, line)) : undefined;
      if (rival === undefined) return line;
      throw unknownColumns(
        fileName,
        required,
        rival.names,
        'If that line is a title, remove it or map a second column',
      );
    }
    above.push(line);
  }
  const closest = above.length === 0 ? undefined : above.reduce(likelierHeader);
  throw unknownColumns(fileName, closest?.missing ?? required, closest?.names ?? [], ...hints, NO_HEADER_HINT);
}

const namesIn = (cells: string[]): string[] => cells.map((cell) => cell.trim()).filter((name) => name !== '');

function readLine(
  head: string,
  offset: number,
  { delimiter, quote }: { delimiter: string; quote: boolean },
  required: readonly WantedColumn[],
): Reading {
  const text = head.slice(offset);
  const ltrim = !/\s/.test(delimiter);
  const [cells = []] = parse(text, { ...LENIENT, delimiter, quote, ltrim, to: 1 });
  const names = namesIn(cells);
  const spaced = isSpaced(text.split('\n', 1).join(), delimiter);
  return { offset, delimiter, spaced, names, missing: missingColumns(required, names) };
}

function isSpaced(line: string, delimiter: string): boolean {
  const later = line.split(delimiter).slice(1);
  return (
    !/\s/.test(delimiter) && later.length > 0 && later.every((part) => part.startsWith(' ') && !part.endsWith(' '))
  );
}

/** The most required columns, then the most columns. */
const betterSplit = (a: Reading, b: Reading): Reading =>
  (a.missing.length - b.missing.length || b.names.length - a.names.length) > 0 ? b : a;

/** The most required columns, then the first line that is not a one-cell title. */
const likelierHeader = (a: Reading, b: Reading): Reading =>
  a.missing.length === b.missing.length && a.names.length > 1 ? a : betterSplit(a, b);

const couldBeHeaderOf = (upper: Reading, row: Reading): boolean =>
  row.names.length > 1 &&
  upper.names.length >= row.names.length &&
  upper.delimiter === row.delimiter &&
  (row.spaced || !upper.spaced);
