import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { type Dialect, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import { isRecord } from '../common/json';

const MAX_PREPARED = 200;

/** SQLite's own words for the faults that callers tell apart. The driver gives a query's error no other mark. */
const CODES = new Map([
  ['database is locked', 'SQLITE_BUSY'],
  ['database table is locked', 'SQLITE_LOCKED'],
  ['locking protocol', 'SQLITE_PROTOCOL'],
]);

export function sqlite(file: string): Dialect {
  return new SqliteDialect({
    async database() {
      mkdirSync(dirname(file), { recursive: true });
      const database = new DatabaseSync(file, { timeout: 5000 });
      await switchToWal(database);
      database.exec('pragma synchronous = normal');
      // Each fold of the log into the file syncs the disk, and by default a fast run would make one every 30 commits.
      database.exec('pragma wal_autocheckpoint = 8000');
      return forKysely(database);
    },
  });
}

/** Switching a new file to WAL does not wait for a lock, so processes that start together must try again. */
async function switchToWal(database: DatabaseSyncInstance): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      withCode(() => database.exec('pragma journal_mode = wal'));
      return;
    } catch (error) {
      if (tries === 100 || !isRecord(error) || error.code !== 'SQLITE_BUSY') throw error;
      await sleep(50);
    }
  }
}

/** Kysely prepares every statement anew, which for a batch of checkpoints costs as much as running it. */
function forKysely(database: DatabaseSyncInstance): SqliteDatabase {
  const prepared = new Map<string, SqliteStatement>();
  return {
    close: () => database.close(),
    prepare(text) {
      if (prepared.size >= MAX_PREPARED) prepared.clear();
      const statement = prepared.get(text) ?? prepare(database, text);
      prepared.set(text, statement);
      return statement;
    },
  };
}

function prepare(database: DatabaseSyncInstance, text: string): SqliteStatement {
  const statement = withCode(() => database.prepare(text));
  return {
    reader: statement.columns().length > 0,
    all: (values) => withCode((): unknown[] => statement.all(...values)),
    run: (values) => withCode(() => statement.run(...values)),
    iterate: (values) => statement.iterate(...values),
  };
}

function withCode<Value>(call: () => Value): Value {
  try {
    return call();
  } catch (error) {
    if (isRecord(error)) error.code = error.sqliteCodeName ?? CODES.get(String(error.message)) ?? 'SQLITE_ERROR';
    throw error;
  }
}
