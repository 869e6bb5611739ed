import { problemAt, quoteName } from './messages';
import { parseDataJson } from './parse-data-json';
import { parsePython, PythonSyntaxError } from './parse-python';

/** Reads the text of a `json` column, as JSON or as Python prints its values. A blank cell counts as absent. */
export function parseCell(cell: unknown, column: string, place: string): unknown {
  if (typeof cell !== 'string') return cell;
  if (cell.trim() === '') return undefined;
  // A spreadsheet saves the cell `true` as `TRUE`.
  const value = parseDataJson(cell === 'TRUE' || cell === 'FALSE' ? cell.toLowerCase() : cell);
  if (value !== undefined) return value;
  try {
    return parsePython(cell);
  } catch (error) {
    if (!(error instanceof PythonSyntaxError)) throw error;
    throw problemAt(place, `column ${quoteName(column)} is not valid JSON or a Python value: ${error.message}`);
  }
}
