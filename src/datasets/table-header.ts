import { parse } from 'csv-parse/sync';
import { missingColumns, unknownColumns } from './columns';

/** How many lines with text may come before the header. */
const MAX_TITLE_LINES = 20;

export interface Header {
  /** Where the header starts in the text. */
  offset: number;
  delimiter: string;
  /** It is typed as in `id, input`, so the spaces after delimiters are layout in the rows too. */
  spaced: boolean;
}

interface Reading extends Header {
  names: string[];
  missing: string[];
}

/**
 * Finds the header and the delimiter together: the first line that some delimiter splits into the
 * required columns. Nothing is guessed from the data, so commas in the cells of a `;` file do no harm.
 */
export function findHeader(
  fileName: string,
  head: string,
  delimiters: readonly string[],
  required: readonly string[],
): Header {
  const above: Reading[] = [];
  for (const { index } of [...head.matchAll(/^.*?[^\s,;|"]/gm)].slice(0, MAX_TITLE_LINES + 1)) {
    const line = delimiters.map((delimiter) => readLine(head, index, delimiter, required)).reduce(betterSplit);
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
  throw unknownColumns(fileName, closest?.missing ?? required, closest?.names ?? []);
}

function readLine(head: string, offset: number, delimiter: string, required: readonly string[]): Reading {
  const text = head.slice(offset);
  const ltrim = !/\s/.test(delimiter);
  const [cells = []] = parse(text, { delimiter, ltrim, to: 1, relax_quotes: true, skip_records_with_error: true });
  const names = cells.map((cell) => cell.trim()).filter((name) => name !== '');
  const later = text.split('\n', 1).join().split(delimiter).slice(1);
  const spaced = ltrim && later.length > 0 && later.every((part) => part.startsWith(' ') && !part.endsWith(' '));
  return { offset, delimiter, spaced, names, missing: missingColumns(required, names) };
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
