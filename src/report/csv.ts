import { stringify } from 'csv-stringify/sync';
import { asText } from '../common/json';
import { plain } from '../common/text';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';

/** Text is always quoted, so that a spreadsheet which splits at semicolons cannot start a cell inside it. */
const line = (cells: (string | number | undefined)[]): string =>
  stringify([cells.map((cell) => (typeof cell === 'string' ? inert(plain(cell)) : cell))], {
    quoted_string: true,
    escape_formulas: true,
    eof: false,
  });

/** Some spreadsheets trim a cell before they look for a formula. */
const inert = (text: string): string => (/^\s+[=+@-]/.test(text) ? `'${text}` : text);

export function csvHeader({ config: { scorers }, summary }: RunReader): string {
  const trial = summary.trials === undefined ? [] : ['trial'];
  const scores = scorers.flatMap(({ name }) => [`${name} score`, `${name} status`, `${name} reason`]);
  return line(['id', 'index', ...trial, 'status', 'input', 'output', 'expectedOutput', 'error', ...scores, 'metadata']);
}

export function csvRow(row: RowResult): string {
  const { id, index, trial, status, input, output, expectedOutput, error, trace, scores, metadata } = row;
  return line([
    id,
    index,
    ...(trial === undefined ? [] : [trial]),
    status,
    cell(input),
    trace && cell(output),
    cell(expectedOutput),
    error,
    ...scores.flatMap(({ score, status, reason, error }) => [score, status, error ?? reason]),
    asText(metadata),
  ]);
}

const cell = (value: unknown): string | number | undefined =>
  typeof value === 'number' || value === undefined ? value : asText(value);
