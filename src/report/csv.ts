import { stringify } from 'csv-stringify/sync';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { asText } from '../text/json';
import { plain, withoutCiCommands } from '../text/text';

/** Text is always quoted, so that a spreadsheet which splits at semicolons cannot start a cell inside it. */
export const csvLine = (cells: (string | number | undefined)[]): string =>
  stringify([cells.map((cell) => (typeof cell === 'string' ? inert(printable(cell)) : cell))], {
    quoted_string: true,
    escape_formulas: true,
    eof: false,
  });

const printable = (text: string): string => withoutCiCommands(plain(text));

/** Some spreadsheets trim a cell before they look for a formula. */
const inert = (text: string): string => (/^\s+[=+@-]/.test(text) ? `'${text}` : text);

/** What a reader of a table may get for a text that was written as a cell: with or without its escape, and trimmed. */
export function writtenForms(text: string): string[] {
  const safe = printable(text);
  const mayBeEscaped = /^\W/.test(safe);
  return [text, ...[safe, ...(mayBeEscaped ? [`'${safe}`] : [])].map((form) => form.trim())];
}

export function csvHeader({ config: { scorers }, summary }: RunReader): string {
  const trial = summary.trials === undefined ? [] : ['trial'];
  const scores = scorers.flatMap(({ name }) => [`${name} score`, `${name} status`, `${name} reason`]);
  return csvLine([
    'id',
    'index',
    ...trial,
    'status',
    'input',
    'output',
    'expectedOutput',
    'error',
    ...scores,
    'metadata',
    // Last, so that the other columns keep their places.
    ...scorers.map(({ name }) => `${name} label`),
  ]);
}

export function csvRow(row: RowResult): string {
  const { id, index, trial, status, input, output, expectedOutput, error, trace, scores, metadata } = row;
  return csvLine([
    id,
    index,
    ...(trial === undefined ? [] : [trial]),
    status,
    csvCell(input),
    trace && csvCell(output),
    csvCell(expectedOutput),
    error,
    ...scores.flatMap(({ score, status, reason, error }) => [score, status, error ?? reason]),
    asText(metadata),
    ...scores.map(({ label }) => label),
  ]);
}

export const csvCell = (value: unknown): string | number | undefined =>
  typeof value === 'number' || value === undefined ? value : asText(value);
