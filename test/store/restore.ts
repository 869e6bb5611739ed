import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { tempFolder } from '../support/folders';
import { newPostgresDatabase, query } from '../support/postgres';

export const readFixture = (name) => readFileSync(join(__dirname, 'fixtures', name), 'utf8');

export function restoreSqlite(dump) {
  const file = join(tempFolder(), 'evals.db');
  const database = new DatabaseSync(file);
  database.exec(dump);
  database.close();
  return file;
}

export async function restorePostgres(dump) {
  const url = await newPostgresDatabase();
  await query(url, dump);
  return url;
}
