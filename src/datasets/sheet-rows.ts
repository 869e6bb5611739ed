import type { CellObject } from '@e965/xlsx';
import type { DataFile } from './data-file';
import { listNames, problemAt, quoteName } from './messages';
import { missingColumns, type WantedColumn } from './names';
import { faultOf, textOf } from './sheet-cells';
import { findHeaderRow } from './table-header';
import { isBlank } from './table-records';
import type { TableRow } from './table-rows';
import { openSheet, type Sheet } from './workbook';

interface SheetOptions {
  sheet?: string;
  columns?: readonly string[];
}

type Cells = (CellObject | undefined)[];

/** Gives the rows of a workbook's sheet as text, from its header on. */
export async function readSheetRows(
  file: DataFile,
  required: readonly WantedColumn[],
  { sheet: wanted, columns }: SheetOptions,
): Promise<Iterable<TableRow>> {
  const sheet = await openSheet(file, wanted);
  return rowsOf(sheet, `${file.name} sheet ${quoteName(sheet.name)}`, required, columns);
}

function* rowsOf(
  sheet: Sheet,
  name: string,
  required: readonly WantedColumn[],
  columns: SheetOptions['columns'],
): Iterable<TableRow> {
  const textsOf = (cells: Cells = []): string[] => Array.from(cells, (cell) => textOf(cell, sheet.date1904));
  const isUsed = (cell: CellObject | undefined): boolean =>
    faultOf(cell) !== undefined || !isBlank(textOf(cell, sheet.date1904));
  const used = sheet.rows.flatMap((cells, index) => (cells?.some(isUsed) ? [index] : []));
  const hints =
    sheet.others.length === 0
      ? []
      : [
          `If the rows are in another sheet (${listNames(sheet.others)}), move it to the front. Or set the sheet option of fromFile`,
        ];
  if (used.length === 0) throw problemAt(name, ['it is empty', ...hints].join('. '));

  function* texts(): Iterable<string[]> {
    const withMerged = mergeFiller(sheet, -1);
    for (const index of used) yield textsOf(withMerged(index));
  }
  const first = columns === undefined ? used[findHeaderRow(name, texts(), required, hints)] : undefined;
  const header = first === undefined ? undefined : headerAt(sheet, first, required);
  const indexes = used.filter((index) => index > (header?.lastIndex ?? -1));
  const width = columns?.length ?? Math.max(header?.names.length ?? 0, widthOf(sheet, indexes, isUsed));
  const withMerged = mergeFiller(sheet, header?.lastIndex ?? -1);

  if (header !== undefined) {
    const cells = Array.from({ length: width }, (_, position) => header.names[position] ?? '');
    yield { cells, place: `${name} row ${header.lastIndex + 1}` };
  }
  for (const index of indexes) {
    const cells = withMerged(index);
    // A sheet stores no empty last cells, so a short row is not a broken one.
    cells.length = Math.max(width, cells.findLastIndex(isUsed) + 1);
    const faults = new Map<number, string>();
    cells.forEach((cell, position) => {
      const fault = faultOf(cell);
      if (fault !== undefined) faults.set(position, fault);
    });
    yield { cells: textsOf(cells), place: `${name} row ${index + 1}`, faults };
  }
}

const MAX_HEADER_ROWS = 5;

/**
 * The header whose row has the required columns. It takes in the rows that its merged cells span, unless they hold
 * data. A column is named by its lowest cell, and where that is not enough by those above it too, as in `Model A tone`.
 */
function headerAt(
  { rows, merges, date1904 }: Sheet,
  index: number,
  required: readonly WantedColumn[],
): { names: string[]; lastIndex: number } {
  const near = merges.filter(({ s, e }) => Math.abs(s.r - index) < MAX_HEADER_ROWS && e.r - s.r < MAX_HEADER_ROWS);
  const spanning = near.filter(({ s, e }) => s.r <= index && index <= e.r);
  const top = spanning.reduce((least, { s }) => Math.min(least, s.r), index);
  const bottom = spanning.reduce((most, { e }) => Math.max(most, e.r), index);
  const texts = Array.from({ length: bottom - top + 1 }, (_, down) =>
    Array.from(rows[top + down] ?? [], (cell) => textOf(cell, date1904).trim()),
  );
  const width = Math.max(...texts.map((row) => row.findLastIndex((text) => text !== '') + 1));
  const positions = Array.from({ length: width }, (_, position) => position);
  const partsOf = (position: number, last: number): string[] =>
    texts.slice(0, last - top + 1).flatMap((row) => row[position] || []);

  const isRequired = (name = ''): boolean => missingColumns(required, [name]).length < required.length;
  const mapped = positions.filter((position) => isRequired(partsOf(position, index).at(-1)));
  let lastIndex = index;
  while (lastIndex < bottom && mapped.every((position) => !texts[lastIndex + 1 - top]?.[position])) lastIndex++;

  const lowest = positions.map((position) => partsOf(position, lastIndex).at(-1) ?? '');
  for (const { s, e } of near.filter(({ s, e }) => s.r >= top && e.r < lastIndex)) {
    const row = texts[s.r - top] ?? [];
    for (let position = s.c + 1; position <= Math.min(e.c, width); position++) row[position] = row[s.c] ?? '';
  }
  const names = lowest.map((name, position) =>
    name === '' || lowest.indexOf(name) === lowest.lastIndexOf(name) ? name : partsOf(position, lastIndex).join(' '),
  );
  return { names, lastIndex };
}

function widthOf({ rows }: Sheet, indexes: number[], isUsed: (cell: CellObject | undefined) => boolean): number {
  return indexes.reduce((width, index) => Math.max(width, (rows[index]?.findLastIndex(isUsed) ?? -1) + 1), 0);
}

/**
 * Makes the function that gives a row's cells, for rows in order. A cell that is merged downwards
 * belongs to each row that it spans, unless it is part of the header.
 */
function mergeFiller({ rows, merges }: Sheet, headerIndex: number): (index: number) => Cells {
  const waiting = merges.filter(({ s, e }) => s.r > headerIndex && e.r > s.r).sort((a, b) => b.s.r - a.s.r);
  let open: typeof merges = [];
  return (index) => {
    while ((waiting.at(-1)?.s.r ?? Infinity) <= index) open.push(...waiting.splice(-1));
    open = open.filter(({ e }) => e.r >= index);
    const cells = rows[index]?.slice() ?? [];
    for (const { s: start } of open) cells[start.c] = rows[start.r]?.[start.c];
    return cells;
  };
}
