import { isRecord, MAX_DEPTH } from '../text/json';
import { splitConversation } from './conversation';
import type { PlacedRow } from './dataset';
import { problemAt, quoteName } from './messages';
import { findName } from './names';
import { parseCell } from './parse-cell';
import { nestingHints, unknownColumns } from './unknown-columns';

/**
 * Which columns of a file, or keys of its JSON objects, make a row. Case, spaces, `_` and `-` in names do not matter.
 * A dotted path such as `item.question` reaches into an object.
 */
export interface Columns {
  /** The column that pairs rows across runs. A row with none gets a hash of its input and variables. */
  id?: string;
  /** Default: the column named `input`. Only then are `id`, `expectedOutput` and `variables` found by name too. */
  input?: string;
  expectedOutput?: string;
  /** In place of `input`, a column of chat messages. Its final reply is expected, and the messages before it are the input. */
  conversation?: string;
  /** Fills `{{name}}`: one column that holds a JSON object, or a list of columns that are one variable each. */
  variables?: string | readonly string[];
  /** Columns whose text is parsed as JSON, or as Python prints its values. Default: none, so every cell stays text. */
  json?: readonly string[];
}

/** One record of a file. Records with the same columns share one `names` array. */
export interface FileRecord {
  names: readonly string[];
  cells: readonly unknown[];
  place: string;
  /** Why a cell has no usable value, by position. It matters only in a mapped column. */
  faults?: ReadonlyMap<number, string>;
  /** The position from which the columns come from dotted paths. */
  firstLifted?: number;
}

const inputColumn = ({ input, conversation }: Columns): string => input ?? conversation ?? 'input';

/** The columns that a file must have. */
export function requiredColumns(columns: Columns): string[] {
  const { id, expectedOutput, variables, json } = columns;
  return [
    ...new Set([inputColumn(columns), id, expectedOutput, variables, json].flat().filter((name) => name !== undefined)),
  ];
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
  isConversation: boolean;
  expectedOutput: number;
  variables: number | [name: string, position: number][];
  metadata: number;
  json: Set<number>;
  mapped: Set<number>;
  unmapped: [name: string, position: number][];
}

function locate(columns: Columns, record: FileRecord): Layout {
  const { names, place } = record;
  const find = (name: string): number => findName(name, names, place);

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

  const input = find(inputColumn(columns));
  if (input === -1) throw unknownColumns(place, [inputColumn(columns)], names, ...nestingHints(record));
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
  const isConversation = columns.conversation !== undefined;
  if (isConversation) json.add(input);
  json.delete(-1);
  const unmapped = names.flatMap((name, position): [string, number][] =>
    mapped.has(position) ? [] : [[name, position]],
  );
  return { names, input, isConversation, ...fields, json, mapped, unmapped };
}

function toRow(layout: Layout, record: FileRecord): Record<string, unknown> {
  const { names, cells, place } = record;
  const column = (position: number): string => `column ${quoteName(names[position] ?? '')}`;
  for (const [position, fault] of record.faults ?? []) {
    if (layout.mapped.has(position)) throw problemAt(place, `${column(position)} ${fault}`);
  }

  const valueAt = (position: number): unknown => {
    const cell = position === -1 ? undefined : cells[position];
    return layout.json.has(position) ? parseCell(cell, names[position] ?? '', place) : cell;
  };
  const pick = (positions: [string, number][]): [string, unknown][] =>
    positions
      .map(([name, position]): [string, unknown] => [name, valueAt(position)])
      .filter(([, value]) => value !== undefined);

  const gather = (positions: [string, number][]): unknown => {
    let variables: unknown = {};
    for (const [name, position] of positions) {
      const value = valueAt(position);
      const keys = position >= (record.firstLifted ?? Infinity) ? name.split('.') : [name];
      if (value !== undefined) variables = nest(variables, keys, value);
    }
    return variables;
  };

  const given = valueAt(layout.input);
  if (given === null) throw problemAt(place, `input is missing: ${column(layout.input)} is null or NaN`);
  if (given === undefined || (typeof given === 'string' && given.trim() === '')) {
    throw problemAt(place, `input is missing: ${column(layout.input)} is empty`);
  }
  const chat = layout.isConversation ? splitConversation(given, column(layout.input), place) : undefined;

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
    input: chat?.input ?? given,
    expectedOutput: layout.expectedOutput === -1 ? chat?.reply : valueAt(layout.expectedOutput),
    variables: typeof layout.variables === 'number' ? valueAt(layout.variables) : gather(layout.variables),
    metadata: nullInfinities({ ...(isRecord(own) && own), ...Object.fromEntries(metadata) }),
  };
}

/** In metadata, Python's `Infinity` is null as its `NaN` is. In what a task or a scorer works on, it is refused. */
function nullInfinities<Value extends object>(value: Value, depth = 0): Value {
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const child: unknown = Reflect.get(value, key);
    if (child === Infinity || child === -Infinity) Reflect.set(value, key, null);
    else if (typeof child === 'object' && child !== null && depth < MAX_DEPTH) nullInfinities(child, depth + 1);
  }
  return value;
}

/** Adds a value under a path, so that the variable `item.city` fills `{{item.city}}`. */
function nest(target: unknown, [key, ...deeper]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const object = isRecord(target) ? target : {};
  return { ...object, [key]: nest(object[key], deeper, value) };
}
