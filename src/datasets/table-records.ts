import { missingColumns, type FileRecord } from './columns';
import { problemAt, quoteName } from './messages';
import { findHeader } from './table-header';
import { readTableRows, type TableRow } from './table-rows';
import type { TextFile } from './text-file';

const isBlank = (cell: string): boolean => cell.trim() === '';

/** Streams the rows under the header of a CSV or TSV file, leaving out blank rows and repeats of the header. */
export async function* readTableRecords(
  file: TextFile,
  required: readonly string[],
  delimiters: readonly string[],
): AsyncIterable<FileRecord> {
  let header: string[] | undefined;
  let names: string[] = [];
  for await (const row of readTableRows(file, (head) => findHeader(file.name, head, delimiters, required))) {
    if (row.cells.every(isBlank)) continue;
    if (header === undefined) {
      header = row.cells.map((cell) => cell.trim());
      names = nameColumns(header, row.place);
    } else if (!repeatsHeader(row.cells, header)) {
      checkWidth(row, header, required);
      // A column with no name counts only where it holds something.
      const cells = header.map((name, at) =>
        name === '' && isBlank(row.cells[at] ?? '') ? undefined : (row.cells[at] ?? ''),
      );
      yield { names, cells, place: row.place };
    }
  }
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

/** As when files are joined. With one column, such a row may as well be data. */
function repeatsHeader(cells: readonly string[], header: readonly string[]): boolean {
  return header.length > 1 && header.every((name, position) => cells[position]?.trim() === name);
}

/** Some tools leave off a row's empty last cells, but a row that lacks a mapped column is more likely broken. */
function checkWidth({ cells, place }: TableRow, header: readonly string[], required: readonly string[]): void {
  if (cells.length === header.length) return;
  const fits =
    cells.length > header.length
      ? cells.slice(header.length).every(isBlank)
      : missingColumns(required, header.slice(0, cells.length)).length === 0;
  if (fits) return;
  throw problemAt(
    place,
    `the row has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'} but the header has ${header.length}. ` +
      'A cell that holds the delimiter or a line break must be in double quotes',
  );
}
