import { existsSync, readFileSync } from 'node:fs';
import { query } from './postgres';

/** Every byte of a SQLite store's files, or every value in a PostgreSQL store's tables. */
export async function storeText(location) {
  if (!location.startsWith('postgres')) {
    const files = ['', '-wal', '-shm'].map((ending) => location + ending).filter((file) => existsSync(file));
    return files.map((file) => readFileSync(file, 'latin1')).join('\n');
  }
  const texts = [];
  for (const { tablename } of await query(location, `select tablename from pg_tables where schemaname = 'public'`))
    for (const row of await query(location, `select * from ${tablename}`)) texts.push(...Object.values(row));
  return texts.join('\n');
}
