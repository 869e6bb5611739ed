import { parse } from 'csv-parse/sync';
import { missingColumns, unknownColumns } from './columns';

/** How many lines with text may come before the header. */
const MAX_TITLE_LINES = 20;

export interface Header {
  delimiter: string;
  /** Where the header starts in the text. */
  offset: number;
}

interface Candidate extends Header {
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
  const lines: Candidate[] = [];
  for (const offset of lineStarts(head)) {
    const line = best(delimiters.map((delimiter) => split(head, { delimiter, offset }, required)));
    if (line.names.length === 0) continue;
    // One name alone may be a cell of the data, unless all the lines above are too narrow to be a header.
    const mayBeData =
      required.length === 1 &&
      lines.some(
        (above) => above.names.length >= line.names.length && (line.names.length > 1 || above.missing.length === 0),
      );
    if (line.missing.length === 0 && mayBeData) break;
    // A line with a single cell may be a title that happens to be the column's name, so the search goes on.
    if (line.missing.length === 0 && line.names.length > 1) return line;
    if (lines.push(line) > MAX_TITLE_LINES) break;
  }
  const closest = lines.length === 0 ? undefined : likeliestHeader(lines);
  if (closest?.missing.length === 0) return closest;
  throw unknownColumns(fileName, closest?.missing ?? required, closest?.names ?? []);
}

function* lineStarts(text: string): Iterable<number> {
  for (const match of text.matchAll(/(?<![^\n])[^\n]*/g)) {
    if (/[^\s,;]/.test(match[0])) yield match.index;
  }
}

function split(head: string, { delimiter, offset }: Header, required: readonly string[]): Candidate {
  const options = { delimiter, to: 1, relax_quotes: true, ltrim: !/\s/.test(delimiter), skip_records_with_error: true };
  const [cells = []] = parse(head.slice(offset), options);
  const names = cells.map((cell) => cell.trim()).filter((name) => name !== '');
  return { delimiter, offset, names, missing: missingColumns(required, names) };
}

/** The reading of one line with the most required columns, then the most columns. */
function best(readings: Candidate[]): Candidate {
  return readings.reduce((a, b) =>
    (a.missing.length - b.missing.length || b.names.length - a.names.length) > 0 ? b : a,
  );
}

/** The first line with the most required columns, or else the first that is not a one-cell title. */
function likeliestHeader(lines: Candidate[]): Candidate {
  const closest = lines.reduce((a, b) => (b.missing.length < a.missing.length ? b : a));
  const anyMatch = lines.some((line) => line.missing.length > closest.missing.length) || closest.missing.length === 0;
  return anyMatch ? closest : (lines.find((line) => line.names.length > 1) ?? closest);
}
