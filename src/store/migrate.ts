import { type Kysely, type Migration, sql } from 'kysely';
import { evalsError } from '../errors/errors';
import { type Engine, migrations } from './migrations';
import type { Tables } from './tables';

/** Any number serves, as long as every version takes the same one. */
const ADVISORY_LOCK = 7_310_583_739;

/**
 * Runs the migrations that a store lacks, in one transaction. A store that lacks none is only read.
 *
 * Kysely's migrator is not used because it always writes, looks for its tables in every schema, and takes a lock that
 * belongs to the session, which a pooler in transaction mode never gives back.
 */
export async function migrate(db: Kysely<Tables>, engine: Engine): Promise<void> {
  if ((await findPending(db, engine)).length === 0) return;

  await db.connection().execute(async (connection) => {
    await sql
      .raw(engine === 'postgres' ? 'begin isolation level read committed' : 'begin immediate')
      .execute(connection);
    // No rollback follows a failure, since the caller then closes the database.
    if (engine === 'postgres') await sql`select pg_advisory_xact_lock(${sql.lit(ADVISORY_LOCK)})`.execute(connection);
    if (!(await hasLedger(connection, engine))) {
      await sql`create table evals_migrations (
        name varchar(255) not null primary key, "timestamp" varchar(255) not null)`.execute(connection);
    }
    // Another process may have migrated while this one waited for the lock.
    for (const [name, migration] of await findPending(connection, engine)) {
      await migration.up(connection);
      await sql`insert into evals_migrations values (${name}, ${new Date().toISOString()})`.execute(connection);
    }
    await sql`commit`.execute(connection);
  });
}

async function findPending(db: Kysely<Tables>, engine: Engine): Promise<[string, Migration][]> {
  const known = migrations(engine);
  const done = await readLedger(db, engine);
  const unknown = done.find((name) => !(name in known));
  if (unknown !== undefined) {
    throw evalsError(
      'StoreTooNew',
      `The store was written by a newer temporal-evals: it has migration ${unknown}, which this version does not know. Upgrade temporal-evals.`,
    );
  }
  return Object.entries(known).filter(([name]) => !done.includes(name));
}

/** The names of the migrations that have run. */
async function readLedger(db: Kysely<Tables>, engine: Engine): Promise<string[]> {
  if (!(await hasLedger(db, engine))) return [];
  const { rows } = await sql<{ name: string }>`select name from evals_migrations`.execute(db);
  return rows.map(({ name }) => name);
}

async function hasLedger(db: Kysely<Tables>, engine: Engine): Promise<boolean> {
  // PostgreSQL's `to_regclass` reads a cache, which can miss a table that was made while this transaction waited.
  const query =
    engine === 'postgres'
      ? sql`select 1 from pg_tables where tablename = 'evals_migrations' and schemaname = any (current_schemas(false))`
      : sql`select 1 from sqlite_master where name = 'evals_migrations'`;
  return (await query.execute(db)).rows.length > 0;
}
