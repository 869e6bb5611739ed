import { stringify } from 'csv-stringify/sync';
import { EvalsError } from '../errors/errors';
import { asText, type Json, type JsonObject } from '../text/json';
import type { FileRecord } from './columns';
import { DELIMITERS } from './file-records';
import { problemAt, quoteName } from './messages';
import { findName, loosely } from './names';
import { parseCell } from './parse-cell';
import type { Draft } from './revise-file';
import type { Row } from './row';
import { findHeader } from './table-header';
import { readTableRows } from './table-rows';
import type { TextFile } from './text-file';

/** Adds rows to a dataset file, laid out as those that it has. */
interface RowWriter {
  hasIds: boolean;
  write(row: Row, place: string): Promise<void>;
  /** What must follow the last row. */
  ending: string;
}

const FIELDS = ['id', 'input', 'expectedOutput', 'variables', 'metadata'] as const;
/** What an exported trace's metadata tells of production. A column such as `output` may mean the right answer. */
const PROVENANCE = new Set(['traceId', 'sessionId', 'traceIds', 'input', 'output', 'scores']);
const USE_JSON_LINES = 'A JSON Lines file can hold it';
const FORMULA = /^\s*(?:[=@]|[+-](?![\d.,]*$))/;

/** The list or object that a cell holds as text, if it does. */
export function jsonIn(cell: unknown): Json | undefined {
  if (typeof cell !== 'string' || !/^\s*[[{]/.test(cell)) return undefined;
  try {
    return parseCell(cell, '', '') as Json;
  } catch (error) {
    if (EvalsError.is(error)) return undefined;
    throw error;
  }
}

/** What the rows of a file show of its columns. */
export class FileColumns {
  rows = 0;
  private textInputs = 0;
  /** The first spelling of each name, by its loose form. */
  private readonly spellings = new Map<string, string>();
  /** For a table's columns that are not blank throughout. */
  private readonly kinds = new Map<string, 'text' | 'json'>();
  private lastNames?: readonly string[];

  constructor(readonly isTable: boolean) {}

  add({ names, cells }: FileRecord, input: Json): void {
    const { isTable } = this;
    this.rows++;
    if (typeof input === 'string' && !(isTable && jsonIn(input) !== undefined)) this.textInputs++;
    if (names !== this.lastNames) for (const name of names) this.spellings.set(loosely(name), this.spelling(name));
    this.lastNames = names;
    for (const [position, name] of isTable ? names.entries() : []) {
      const cell = asText(cells[position] ?? '');
      if (cell.trim() !== '' && this.kinds.get(name) !== 'text')
        this.kinds.set(name, jsonIn(cell) === undefined ? 'text' : 'json');
    }
  }

  get holdsQuestions(): boolean {
    return this.textInputs > 0 || (this.isTable && this.rows === 0);
  }

  spelling(name: string): string {
    return this.spellings.get(loosely(name)) ?? name;
  }

  kindOf(name: string): 'text' | 'json' | undefined {
    return this.kinds.get(name);
  }
}

export function jsonWriter(format: 'json' | 'jsonl', draft: Draft, columns: FileColumns): RowWriter {
  const { head, tail, lineEnd } = draft;
  const objectOf = (row: Row) => Object.fromEntries(FIELDS.map((field) => [columns.spelling(field), row[field]]));
  const isNewArray = format === 'json' && head.trim() === '';
  if (!isNewArray && !head.trimStart().startsWith('[')) {
    const addLine = lineAdder(draft);
    return { hasIds: true, ending: '', write: (row) => addLine(JSON.stringify(objectOf(row))) };
  }

  const [, beforeRow = `${lineEnd}  `, beforeKey = ''] = /^\s*\[(\s*)\{(\s*)/.exec(head) ?? [];
  const indentOf = (space: string): string => space.split(/[\r\n]/).at(-1) ?? '';
  const step = /[\r\n]/.test(beforeKey) ? indentOf(beforeKey).slice(indentOf(beforeRow).length) : '';
  const upToLastRow = tail.trimEnd().slice(0, -1).trimEnd().replace(/,$/, '');
  const closing = isNewArray ? '' : tail.slice(upToLastRow.length);
  let written = 0;
  return {
    hasIds: true,
    ending: columns.rows === 0 ? `${lineEnd}]${lineEnd}` : closing.replace(',', ''),
    async write(row) {
      if (written === 0) await (isNewArray ? draft.append('[') : draft.cut(closing));
      const text = JSON.stringify(objectOf(row), null, step).replaceAll('\n', lineEnd + indentOf(beforeRow));
      await draft.append(`${columns.rows + written++ > 0 ? ',' : ''}${beforeRow}${text}`);
    },
  };
}

function lineAdder(draft: Draft): (line: string) => Promise<void> {
  const { lineEnd } = draft;
  let lead = /[^\r\n]$/.test(draft.tail) ? lineEnd : '';
  return async (line) => {
    await draft.append(lead + line + lineEnd);
    lead = '';
  };
}

export async function tableWriter(
  file: TextFile,
  format: 'csv' | 'tsv',
  draft: Draft,
  columns: FileColumns,
): Promise<RowWriter> {
  const found = await readHeader(file, format);
  const { delimiter } = found;
  let { names } = found;
  const addLine = lineAdder(draft);
  return {
    hasIds: names === undefined || findName('id', names, file.name) !== -1,
    ending: '',
    async write(row, place) {
      if (names === undefined) {
        names = ['id', 'input', 'expectedOutput', ...(row.variables ? ['variables'] : []), ...ownKeys(row)];
        await addLine(
          lineOf(
            names.map((name) => cellOf(name, name, 'text', place)),
            delimiter,
          ),
        );
      }
      await addLine(lineOf(cellsOf(row, names, columns, place), delimiter));
    },
  };
}

async function readHeader(file: TextFile, format: 'csv' | 'tsv'): Promise<{ delimiter: string; names?: string[] }> {
  let delimiter = format === 'csv' ? ',' : '\t';
  const locate = (head: string) => {
    const header = findHeader(file.name, head, { delimiters: DELIMITERS[format], quote: true }, ['input']);
    delimiter = header.delimiter;
    return header;
  };
  for await (const rows of readTableRows(file, locate, undefined))
    for (const { cells } of rows) return { delimiter, names: cells.map((cell) => cell.trim()) };
  return { delimiter };
}

/** The keys of a row's metadata that a task or a scorer may depend on. */
function ownKeys({ id, metadata }: Row): string[] {
  const isOfTrace = metadata.traceId === id || (metadata.sessionId === id && 'traceIds' in metadata);
  return Object.keys(metadata).filter((key) => !(isOfTrace && PROVENANCE.has(key)));
}

function cellsOf(row: Row, names: string[], columns: FileColumns, place: string): string[] {
  const cells = names.map(() => '');
  const fieldPositions = FIELDS.map((field) => findName(field, names, place));
  const put = (name: string, position: number, value: Json | undefined, kind?: 'json'): void => {
    const column = names[position];
    if (value === undefined || value === '') return;
    if (column === undefined) throw problemAt(place, `it has no column ${quoteName(name)}. Add one to its header`);
    cells[position] = cellOf(value, column, kind ?? columns.kindOf(column), place);
  };
  const [id = -1, input = -1, expectedOutput = -1, variables = -1, metadata = -1] = fieldPositions;
  if (id !== -1) put('id', id, row.id);
  put('input', input, row.input);
  put('expectedOutput', expectedOutput, row.expectedOutput);
  put('variables', variables, row.variables, 'json');

  const holdsRest = metadata !== -1 && columns.kindOf(names[metadata] ?? '') !== 'text';
  const own = new Set(ownKeys(row));
  const rest: JsonObject = {};
  for (const [key, value] of Object.entries(row.metadata)) {
    const named = own.has(key) || key === 'traceId' ? findName(key, names, place) : -1;
    const position = fieldPositions.includes(named) && (holdsRest || named !== metadata) ? -1 : named;
    if (position === -1 && holdsRest) rest[key] = value;
    else if (position !== -1 || own.has(key)) put(key, position, value ?? undefined);
  }
  if (Object.keys(rest).length > 0) put('metadata', metadata, rest, 'json');
  return cells;
}

/** Refuses a value that would not be read back as it is. */
function cellOf(value: Json, column: string, kind: 'text' | 'json' | undefined, place: string): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  const refusal = (problem: string) => problemAt(place, `column ${quoteName(column)} ${problem}. ${USE_JSON_LINES}`);
  if (typeof value === 'object' && kind !== 'json')
    throw refusal(`holds text, and this row has ${Array.isArray(value) ? 'a list or a conversation' : 'JSON'} there`);
  if (typeof value === 'string' && kind === 'json' && jsonIn(value) === undefined)
    throw refusal('holds JSON, and this row has text there');
  // The usual apostrophe before a formula would become part of the test.
  if (typeof value === 'string' && FORMULA.test(text))
    throw refusal(`would start with "${text.trim().charAt(0)}", which a spreadsheet runs as a formula`);
  return text;
}

/** Many tools read TSV with no quoting, so there a cell is quoted only if it must be. */
function lineOf(cells: string[], delimiter: string): string {
  const quoted = (cell: string): string =>
    stringify([[cell]], { delimiter, eof: false, quoted_match: /^\s|[,;|\t\r\n]/ });
  return cells.map((cell) => (delimiter === '\t' && !/^"|[\t\r\n]/.test(cell) ? cell : quoted(cell))).join(delimiter);
}
