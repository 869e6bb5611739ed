import { isRecord } from '../text/json';
import { asMessages } from './conversation';
import { listNames, problemAt, quoteName } from './messages';
import type { WantedColumn } from './names';

export function unknownColumns(
  place: string,
  missing: readonly WantedColumn[],
  found: readonly string[],
  ...hints: string[]
): Error {
  if (missing.includes('input')) {
    hints.unshift(`Say which column is the input, as in fromFile(path, { input: 'question' })`);
  }
  const usualNames = missing.flatMap((column) => [column].flat().slice(0, 1));
  for (const column of missing.toReversed())
    if (typeof column !== 'string')
      hints.unshift(`Rename the column that holds the ${column[0]} to one of ${listNames(column)}`);
  const problem = `there is no column ${listNames(usualNames)}. Columns found: ${listNames(found)}`;
  return problemAt(place, [problem, ...hints].join('. '));
}

export const rowsHint = (key: string): string =>
  `If the rows are the list under ${quoteName(key)}, set the rows option of fromFile to that key`;

/** Names the options that reach what is nested in a record. */
export function nestingHints({ names, cells }: { names: readonly string[]; cells: readonly unknown[] }): string[] {
  const hints = names.flatMap((name, position) => {
    const cell = cells[position];
    if (asMessages(cell) !== undefined) {
      return `To split the chat in ${quoteName(name)}, set the conversation option of fromFile to that key`;
    }
    if (Array.isArray(cell)) return isRecord(cell[0]) ? rowsHint(name) : [];
    if (!isRecord(cell)) return [];
    const list = Object.keys(cell).find((key) => Array.isArray(cell[key]) && isRecord(cell[key][0]));
    const paths = `A dotted path reaches inside, as in ${listNames(Object.keys(cell).map((key) => `${name}.${key}`))}`;
    return list === undefined ? paths : [paths, rowsHint(`${name}.${list}`)];
  });
  return hints.slice(0, 3);
}
