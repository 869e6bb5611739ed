import { isRecord } from '../common/json';
import type { PlacedRow } from './dataset';
import { listNames, problemAt, quoteName } from './messages';
import { parseJson } from './parse-json';

/** Which columns of a file, or keys of its JSON objects, make a row. Case, spaces, `_` and `-` in names do not matter. */
export interface Columns {
  /** The column that pairs rows across runs. A row with none gets a hash of its input and variables. */
  id?: string;
  /** Default: the column named `input`. Only then are `id`, `expectedOutput` and `variables` found by name too. */
  input?: string;
  expectedOutput?: string;
  /** Fills `{{name}}`: one column that holds a JSON object, or a list of columns that are one variable each. */
  variables?: string | readonly string[];
  /** Columns whose text is parsed as JSON. Default: none, so every cell stays text. */
  json?: readonly string[];
}

/** One record of a file. Records with the same columns share one `names` array. */
export interface FileRecord {
  names: readonly string[];
  cells: readonly unknown[];
  place: string;
}

/** The columns that a file must have. */
export function requiredColumns({ id, input = 'input', expectedOutput, variables, json }: Columns): string[] {
  return [...new Set([input, id, expectedOutput, variables, json].flat().filter((name) => name !== undefined))];
}

const loosely = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_\p{Cf}-]/gu, '');

export function missingColumns(wanted: readonly string[], names: readonly string[]): string[] {
  const present = new Set(names.map(loosely));
  return wanted.filter((name) => !present.has(loosely(name)));
}

export function unknownColumns(
  place: string,
  missing: readonly string[],
  found: readonly string[],
  ...hints: string[]
): Error {
  if (missing.includes('input'))
    hints.push(`Say which column is the input, as in fromFile(path, { input: 'question' })`);
  const problem = `there is no column ${listNames(missing)}. Columns found: ${listNames(found)}`;
  return problemAt(place, [problem, ...hints].join('. '));
}

/** Makes the function that turns records into rows. */
export function rowMapper(columns: Columns): (record: FileRecord) => PlacedRow {
  let layout: Layout | undefined;
  return (record) => {
    if (layout?.names !== record.names) layout = locate(columns, record);
    return { row: toRow(layout, record), place: record.place };
  };
}

/** Positions in a record; -1 for a column that it lacks. */
interface Layout {
  names: readonly string[];
  id: number;
  input: number;
  expectedOutput: number;
  variables: number | [name: string, position: number][];
  metadata: number;
  json: Set<number>;
  unmapped: [name: string, position: number][];
}

function locate(columns: Columns, { names, place }: FileRecord): Layout {
  const looseNames = names.map(loosely);
  const find = (name: string): number => {
    const exact = names.includes(name);
    const [list, key] = exact ? [names, name] : [looseNames, loosely(name)];
    if (list.indexOf(key) === list.lastIndexOf(key)) return list.indexOf(key);
    const matches = names.filter((_, position) => list[position] === key);
    throw problemAt(place, `${quoteName(name)} could mean any of the columns ${listNames(matches)}. Spell it exactly`);
  };

  const mapped = new Set(requiredColumns({ ...columns, json: [] }).map(find));
  const findUnmapped = (name: string): number => {
    const position = find(name);
    if (mapped.has(position)) return -1;
    mapped.add(position);
    return position;
  };
  const field = (name: string, column: string | undefined): number => {
    if (column !== undefined) return find(column);
    return columns.input === undefined ? findUnmapped(name) : -1;
  };

  const input = find(columns.input ?? 'input');
  if (input === -1) throw unknownColumns(place, [columns.input ?? 'input'], names);
  const fields = {
    id: field('id', columns.id),
    expectedOutput: field('expectedOutput', columns.expectedOutput),
    variables:
      typeof columns.variables === 'object'
        ? columns.variables.map((name): [string, number] => [name, find(name)])
        : field('variables', columns.variables),
    metadata: findUnmapped('metadata'),
  };
  const json = new Set(columns.json?.map(find));
  if (typeof fields.variables === 'number') json.add(fields.variables);
  json.delete(-1);
  const unmapped = names.flatMap((name, position): [string, number][] =>
    mapped.has(position) ? [] : [[name, position]],
  );
  return { names, input, ...fields, json, unmapped };
}

function toRow(layout: Layout, { names, cells, place }: FileRecord): Record<string, unknown> {
  const column = (position: number): string => `column ${quoteName(names[position] ?? '')}`;
  const valueAt = (position: number): unknown => {
    const cell = position === -1 ? undefined : cells[position];
    if (typeof cell !== 'string' || !layout.json.has(position)) return cell;
    if (cell.trim() === '') return undefined;
    const value = parseJson(cell);
    if (value === undefined) throw problemAt(place, `${column(position)} is not valid JSON`);
    return value;
  };
  const pick = (positions: [string, number][]): [string, unknown][] =>
    positions
      .map(([name, position]): [string, unknown] => [name, valueAt(position)])
      .filter(([, value]) => value !== undefined);

  const input = valueAt(layout.input) ?? '';
  if (typeof input === 'string' && input.trim() === '') {
    throw problemAt(place, `input is missing: ${column(layout.input)} is empty`);
  }

  const metadata = pick(layout.unmapped);
  const own = valueAt(layout.metadata) ?? undefined;
  if (isRecord(own)) {
    const clash = metadata.find(([name, value]) => Object.hasOwn(own, name) && own[name] !== value);
    if (clash) throw problemAt(place, `${quoteName(clash[0])} is both a column and a key of metadata. Rename one`);
  } else if (own !== undefined) {
    metadata.push([names[layout.metadata] ?? 'metadata', own]);
  }

  const id = valueAt(layout.id);
  return {
    id: typeof id === 'string' ? id.trim() || undefined : id,
    input,
    expectedOutput: valueAt(layout.expectedOutput),
    variables:
      typeof layout.variables === 'number' ? valueAt(layout.variables) : Object.fromEntries(pick(layout.variables)),
    metadata: isRecord(own) ? { ...own, ...Object.fromEntries(metadata) } : Object.fromEntries(metadata),
  };
}
