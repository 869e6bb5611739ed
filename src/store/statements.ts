// Statements that run for every few rows of a run. Building one each time would take longer than the database takes to run it.
import { CompiledQuery } from 'kysely';
import type { Database } from './database';
import type { Tables } from './tables';
import { isSqlite } from './vacuum';

/** Runs SQL that has a `?` for each value, and none elsewhere. */
export async function execute<Row>(db: Database, text: string, values: unknown[]): Promise<Row[]> {
  let count = 0;
  const query = CompiledQuery.raw(isSqlite(db) ? text : text.replaceAll('?', () => `$${++count}`), values);
  return (await db.executeQuery<Row>(query)).rows;
}

export const placeholders = (count: number): string => `(${'?, '.repeat(count - 1)}?)`;

/** @param rows At least one, all with the same columns. */
export function insert<Table extends keyof Tables, Returned>(
  db: Database,
  table: Table,
  rows: Tables[Table][],
  ending = '',
): Promise<Returned[]> {
  const columns = Object.keys(rows[0] ?? {}) as (keyof Tables[Table] & string)[];
  const values = [];
  for (const row of rows) for (const column of columns) values.push(row[column]);
  const tuple = placeholders(columns.length);
  const tuples = `${tuple}, `.repeat(rows.length - 1) + tuple;
  return execute(db, `insert into ${table} (${columns.join(', ')}) values ${tuples} ${ending}`, values);
}
