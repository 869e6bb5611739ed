import type { FileRecord } from './columns';
import { problemAt, quoteName } from './messages';
import { loosely, missingColumns, type WantedColumn } from './names';
import { NO_QUOTES_HINT, type TableRow } from './table-rows';

/** A spreadsheet may save all of its 1,048,576 rows, however few are used. */
const MAX_SKIPPED_ROWS = 2_000_000;

export const isBlank = (cell: string): boolean => cell.trim() === '';

/**
 * Streams the rows under a table's header, some at a time, leaving out blank rows and repeats of the header.
 *
 * @param givenHeader The names of the columns, if the first row does not hold them.
 */
export async function* readTableRecords(
  batches: AsyncIterable<Iterable<TableRow>>,
  required: readonly WantedColumn[],
  givenHeader: readonly string[] | undefined,
): AsyncIterable<Iterable<FileRecord>> {
  const headerName = givenHeader === undefined ? 'the header' : 'the columns option';
  let header = givenHeader;
  let names = givenHeader ?? [];
  let skipped = 0;
  let mayBeTitle = givenHeader !== undefined && required.length > 1;

  function* recordsOf(rows: Iterable<TableRow>): Iterable<FileRecord> {
    for (const row of rows) {
      const isEmpty = row.cells.every(isBlank) && !row.faults?.size;
      if (
        isEmpty ||
        isCodeFence(row.cells, header) ||
        repeatsHeader(row.cells, header ?? [], givenHeader !== undefined)
      ) {
        if (++skipped > MAX_SKIPPED_ROWS)
          throw problemAt(row.place, 'there are more blank rows than the limit of 2,000,000');
      } else if (header === undefined) {
        header = row.cells.map((cell) => cell.trim());
        names = nameColumns(header, row.place);
      } else {
        if (mayBeTitle) refuseTitle(row);
        mayBeTitle = false;
        checkWidth(row, header, required, headerName);
        // A column with no name counts only where it holds something.
        const cells = header.map((name, at) =>
          name === '' && isBlank(row.cells[at] ?? '') ? undefined : (row.cells[at] ?? ''),
        );
        yield { names, cells, place: row.place, faults: row.faults };
      }
    }
  }
  for await (const rows of batches) yield recordsOf(rows);
}

function nameColumns(header: readonly string[], place: string): string[] {
  const names = new Set<string>();
  for (const [position, cell] of header.entries()) {
    const name = cell === '' ? `column ${position + 1}` : cell;
    if (names.has(name)) throw problemAt(place, `two columns are named ${quoteName(name)}. Rename one`);
    names.add(name);
  }
  return [...names];
}

/** With no header to look for, a title above the rows would pass for the first of them. */
function refuseTitle({ cells, place }: TableRow): void {
  if (cells.filter((cell) => !isBlank(cell)).length !== 1) return;
  throw problemAt(
    place,
    'the first row has only one cell with text. If it is a title, remove it. ' +
      'Otherwise check the delimiter, or give the file a header in place of the columns option',
  );
}

/** What ends a table that was copied from a chat. The line that opens it passes for a title. */
const isCodeFence = (cells: readonly string[], header: readonly string[] = []): boolean =>
  header.length > 1 && cells.length === 1 && cells[0]?.trim() === '```';

/** As when files are joined. With one column, such a row may as well be data. */
function repeatsHeader(cells: readonly string[], header: readonly string[], ignoreSpelling: boolean): boolean {
  const matches = (cell: string, name: string): boolean =>
    ignoreSpelling ? loosely(cell) === loosely(name) : cell.trim() === name;
  return header.length > 1 && header.every((name, position) => matches(cells[position] ?? '', name));
}

/** Some tools leave off a row's empty last cells, but a row that lacks a mapped column is more likely broken. */
function fitsHeader(cells: string[], header: readonly string[], required: readonly WantedColumn[]): boolean {
  return cells.length >= header.length
    ? cells.slice(header.length).every(isBlank)
    : missingColumns(required, header.slice(0, cells.length)).length === 0;
}

function checkWidth(
  { cells, place, unquoted }: TableRow,
  header: readonly string[],
  required: readonly WantedColumn[],
  headerName: string,
): void {
  const fits = (row: string[]): boolean => fitsHeader(row, header, required);
  if (unquoted?.every((row) => row.length <= header.length && fits(row))) {
    throw problemAt(
      place,
      'a quote here may enclose one cell, or be text that joins several cells or rows. ' +
        `${NO_QUOTES_HINT}. If it does quote cells, set quotes: true in fromFile`,
    );
  }
  if (fits(cells)) return;
  throw problemAt(
    place,
    `the row has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'} but ${headerName} has ${header.length}. ` +
      'A cell that holds the delimiter or a line break must be in double quotes' +
      (cells.length < header.length && cells.some((cell) => /[\t\n,;|]/.test(cell)) ? `. ${NO_QUOTES_HINT}` : ''),
  );
}
