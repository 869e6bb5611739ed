import type { CellObject } from '@e965/xlsx';
import type { DataFile } from './data-file';
import { listNames, problemAt, quoteName } from './messages';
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
  required: readonly string[],
  { sheet: wanted, columns }: SheetOptions,
): Promise<Iterable<TableRow>> {
  const sheet = await openSheet(file, wanted);
  return rowsOf(sheet, `${file.name} sheet ${quoteName(sheet.name)}`, required, columns);
}

function* rowsOf(
  sheet: Sheet,
  name: string,
  required: readonly string[],
  columns: SheetOptions['columns'],
): Iterable<TableRow> {
  const textsOf = (cells: Cells = []): string[] => Array.from(cells, (cell) => textOf(cell, sheet.date1904));
  const isUsed = (cell: CellObject | undefined): boolean =>
    faultOf(cell) !== undefined || !isBlank(textOf(cell, sheet.date1904));
  const used = sheet.rows.flatMap((cells, index) => (cells?.some(isUsed) ? [index] : []));
  const hints =
    sheet.others.length === 0
      ? []
      : [`The sheet option of fromFile can choose another sheet: ${listNames(sheet.others)}`];
  if (used.length === 0) throw problemAt(name, ['it is empty', ...hints].join('. '));

  function* texts(): Iterable<string[]> {
    for (const index of used) yield textsOf(sheet.rows[index]);
  }
  const indexes = columns === undefined ? used.slice(findHeaderRow(name, texts(), required, hints)) : used;
  const headerIndex = columns === undefined ? (indexes[0] ?? -1) : -1;
  const width = columns?.length ?? widthOf(sheet, indexes, isUsed);
  const withMerged = mergeFiller(sheet, headerIndex);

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
