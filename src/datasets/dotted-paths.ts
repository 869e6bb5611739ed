import { isRecord } from '../text/json';
import { requiredColumns, type Columns, type FileRecord } from './columns';
import { findName, loosely, shareNames } from './names';
import { parseCell } from './parse-cell';

interface Found {
  /** The keys from the outside in, as the file spells them. */
  keys: string[];
  value: unknown;
}

/** The columns that a table's header must have. A path into a `json` column needs only that column. */
export function headerColumns(columns: Columns): string[] {
  const starts = (columns.json ?? []).map((name) => `${loosely(name)}.`);
  const isPath = (name: string): boolean => starts.some((start) => loosely(name).startsWith(start));
  return requiredColumns(columns).filter((name) => !isPath(name));
}

/**
 * Makes the function that moves each mapped path, such as `item.question`, out of its cell and into a column
 * of that name. What is left of the cell stays. A column that really has the name is left alone.
 */
export function pathLifter(columns: Columns): (record: FileRecord) => FileRecord {
  const paths = requiredColumns(columns).filter((name) => name.includes('.'));
  if (paths.length === 0) return (record) => record;
  const mapped = new Set(requiredColumns({ ...columns, json: [] }));
  let shared: readonly string[] = [];

  return (record) => {
    const { names, place } = record;
    const nested = paths.filter((path) => findName(path, names, place) === -1);
    if (nested.length === 0) return record;

    const jsonPositions = new Set(columns.json?.map((name) => findName(name, names, place)));
    const cells = names.map((name, at) =>
      jsonPositions.has(at) ? opened(record.cells[at], name, place) : record.cells[at],
    );
    const whole = Object.fromEntries(names.map((name, at) => [name, cells[at]]));
    const usedWhole = new Set([...mapped].map((name) => findName(name, names, place)));
    const lifted: string[] = [];
    for (const path of nested) {
      const found = follow(whole, path, place);
      if (found === undefined) continue;
      const [column = '', ...keys] = found.keys;
      const position = names.indexOf(column);
      if (!usedWhole.has(position)) cells[position] = without(cells[position], keys);
      lifted.push(path);
      cells.push(found.value);
    }
    shared = shareNames(shared, [...names, ...lifted]);
    return { ...record, names: shared, cells, firstLifted: names.length };
  };
}

/** A `json` cell, parsed if a path can lead into it. Any other stays text, to be parsed once with the rest of the row. */
function opened(cell: unknown, column: string, place: string): unknown {
  const value = parseCell(cell, column, place);
  return typeof value === 'object' ? value : cell;
}

/** Keys may hold dots themselves, so the longest key that starts the path is tried first. */
function follow(value: unknown, path: string, place: string): Found | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const names = Object.keys(value);
  for (let end = path.length; end > 0; end = path.lastIndexOf('.', end - 1)) {
    const start = path.slice(0, end);
    const key = Array.isArray(value) ? names[names.indexOf(start)] : names[findName(start, names, place)];
    if (key === undefined) continue;
    const child: unknown = Reflect.get(value, key);
    const found = end === path.length ? { keys: [], value: child } : follow(child, path.slice(end + 1), place);
    if (found !== undefined) return { keys: [key, ...found.keys], value: found.value };
  }
  return undefined;
}

/** A copy that lacks what the keys lead to, or `undefined` if nothing is left. A list stays whole, to keep its order. */
function without(value: unknown, [key, ...deeper]: string[]): unknown {
  if (key === undefined) return undefined;
  if (!isRecord(value)) return value;
  const entries = Object.entries({ ...value, [key]: without(value[key], deeper) });
  const left = entries.filter(([, child]) => child !== undefined);
  return left.length === 0 ? undefined : Object.fromEntries(left);
}
