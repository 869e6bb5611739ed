import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { type Dialect, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import { evalsError, messageOf } from '../errors/errors';
import { isRecord } from '../text/json';
import { isReadOnly, logOf, watchPlace } from './sqlite-file';
import { storeAt, storeDamaged } from './store-errors';

const MAX_PREPARED = 200;
const LOCK_TIMEOUT_MS = 5000;

/** SQLite's own words for the faults that callers tell apart. The driver gives a query's error no other mark. */
const CODES = new Map([
  ['database is locked', 'SQLITE_BUSY'],
  ['database table is locked', 'SQLITE_LOCKED'],
  ['locking protocol', 'SQLITE_PROTOCOL'],
]);
const DAMAGED = /^(database disk image is malformed|file is not a database|malformed database schema)/;
const UNWRITABLE = /^(attempt to write a readonly database|database or disk is full|disk I\/O error)/;

export function sqlite(location: string): Dialect {
  // A task may change the working folder.
  const file = location === ':memory:' ? location : resolve(location);
  return new SqliteDialect({
    async database() {
      const database = isReadOnly(file) ? openToRead(file) : await openToWrite(file);
      // The first read opens the log, which is then watched too.
      explained(file, () => database.exec('select 1 from sqlite_master'));
      return forKysely(database, file);
    },
  });
}

function openToRead(file: string): DatabaseSyncInstance {
  // Even a reader makes a log where there is none, unless it is told that the file cannot change.
  const options = existsSync(logOf(file)) ? '' : '?immutable=1';
  return new DatabaseSync(pathToFileURL(file).href + options, { readOnly: true, timeout: LOCK_TIMEOUT_MS });
}

async function openToWrite(file: string): Promise<DatabaseSyncInstance> {
  mkdirSync(dirname(file), { recursive: true });
  const database = new DatabaseSync(file, { timeout: LOCK_TIMEOUT_MS });
  await switchToWal(database, file);
  explained(file, () => database.exec('pragma synchronous = normal'));
  // Each fold of the log into the file syncs the disk, and by default a fast run would make one every 30 commits.
  database.exec('pragma wal_autocheckpoint = 8000');
  // Deleted text would otherwise stay in the file until its space is used again.
  database.exec('pragma secure_delete = on');
  return database;
}

/** Switching a new file to WAL does not wait for a lock, so processes that start together must try again. */
async function switchToWal(database: DatabaseSyncInstance, file: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      explained(file, () => database.exec('pragma journal_mode = wal'));
      return;
    } catch (error) {
      if (tries === 100 || !isRecord(error) || error.code !== 'SQLITE_BUSY') throw error;
      await sleep(50);
    }
  }
}

function forKysely(database: DatabaseSyncInstance, file: string): SqliteDatabase {
  const assertInPlace = watchPlace(file);
  /** One look at the file, as a transaction commits, does for all of its statements. */
  function execute<Value>(call: () => Value, isCommit = false): Value {
    if (isCommit || !database.isTransaction) assertInPlace();
    return explained(file, call);
  }

  function prepare(text: string): SqliteStatement {
    const statement = execute(() => database.prepare(text));
    // The driver takes twice as long to make a row an object as to make it a list.
    statement.setReturnArrays(true);
    const columns = statement.columns().map(({ name }) => name);
    const blank = Object.fromEntries(columns.map((name): [string, unknown] => [name, null]));
    function toRecord(row: unknown[]): Record<string, unknown> {
      const record = { ...blank };
      columns.forEach((name, position) => (record[name] = row[position]));
      return record;
    }
    return {
      reader: columns.length > 0,
      all: (values) => execute(() => (statement.all(...values) as unknown[][]).map(toRecord)),
      run: (values) => execute(() => statement.run(...values), text === 'commit'),
      *iterate(values) {
        for (const row of statement.iterate(...values)) yield toRecord(row as unknown[]);
      },
    };
  }

  // Kysely prepares every statement anew, which for a batch of checkpoints costs as much as running it.
  const prepared = new Map<string, SqliteStatement>();
  return {
    prepare(text) {
      if (prepared.size >= MAX_PREPARED) prepared.clear();
      const statement = prepared.get(text) ?? prepare(text);
      prepared.set(text, statement);
      return statement;
    },
    close() {
      try {
        execute(() => foldLog(database));
      } catch {
        // The commits are as safe in the log, and whoever used a lost or damaged store has been told so already.
      }
      database.close();
    },
  };
}

/**
 * Moves what this connection wrote into the file itself, so that a copy of that one file is whole. SQLite does so on
 * closing, but this driver puts the real close off until its statements are garbage-collected.
 */
function foldLog(database: DatabaseSyncInstance): void {
  const hasWritten = database.prepare('select 1 where total_changes() > 0').all().length > 0;
  if (hasWritten) database.exec('pragma busy_timeout = 0; pragma wal_checkpoint(truncate)');
}

/** Names the store in the faults that no retry can mend, and gives the others a code. */
function explained<Value>(file: string, call: () => Value): Value {
  try {
    return call();
  } catch (error) {
    const message = messageOf(error);
    if (DAMAGED.test(message)) throw storeDamaged(file, message);
    if (UNWRITABLE.test(message)) throw evalsError('CannotWrite', `Cannot use the ${storeAt(file)}: ${message}.`);
    if (isRecord(error)) error.code = error.sqliteCodeName ?? CODES.get(message) ?? 'SQLITE_ERROR';
    throw error;
  }
}
