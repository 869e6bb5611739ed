import { type Dialect, Kysely, Migrator, PostgresDialect, sql } from 'kysely';
import { EvalsError, evalsError, messageOf } from '../common/errors';
import { isRecord } from '../common/json';
import { redact } from '../common/secrets';
import { type Engine, migrations } from './migrations';
import { sqlite } from './sqlite';
import type { Tables } from './tables';

export type Database = Kysely<Tables>;

const storeErrors = new WeakSet<object>();

/** Tells the store's own errors from a provider's, which can carry the same network codes. */
export function isStoreError(error: unknown): boolean {
  return isRecord(error) && storeErrors.has(error);
}

function markStoreError(error: unknown): void {
  if (isRecord(error)) storeErrors.add(error);
}

/** Opens and migrates the store at a `postgres://` URL or a SQLite file's path. */
export async function openDatabase(location: string): Promise<Database> {
  const engine: Engine = /^postgres(ql)?:\/\//.test(location) ? 'postgres' : 'sqlite';
  if (engine === 'sqlite' && /^[a-z][a-z0-9+]+:\/\//i.test(location)) {
    throw evalsError(
      'InvalidInput',
      `The store must be a postgres:// URL or a file's path, not ${location.split(':')[0] ?? ''}://.`,
    );
  }
  const db = new Kysely<Tables>({
    dialect: engine === 'postgres' ? await postgres(location) : sqlite(location),
    log: (event) => {
      if (event.level === 'error') markStoreError(event.error);
    },
  });
  try {
    await migrate(db, engine);
    return db;
  } catch (error) {
    await db.destroy();
    if (EvalsError.is(error)) throw error;
    throw evalsError(
      'StoreUnavailable',
      redact(`Cannot open the store at ${location.replace(/\?.*/, '')}: ${messageOf(error)}`),
    );
  }
}

async function postgres(connectionString: string): Promise<Dialect> {
  const pg = await import('pg');
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString,
    types,
    connectionTimeoutMillis: 10_000,
    query_timeout: 120_000,
    keepAlive: true,
  });
  // A lost connection also fails the query that uses it, and is handled there. Unheard, these events end the process.
  pool.on('error', markStoreError);
  pool.on('connect', (client) => client.on('error', markStoreError));
  return new PostgresDialect({
    pool: {
      connect: () =>
        pool.connect().catch((error: unknown) => {
          markStoreError(error);
          throw error;
        }),
      end: () => pool.end(),
    },
  });
}

async function migrate(db: Database, engine: Engine): Promise<void> {
  const known = migrations(engine);
  const migrateOn = async (connection: Database): Promise<void> => {
    const migrator = new Migrator({
      db: connection,
      provider: { getMigrations: () => Promise.resolve(known) },
      migrationTableName: 'evals_migrations',
      migrationLockTableName: 'evals_migrations_lock',
    });
    const { error } = await migrator.migrateToLatest();
    if (error === undefined) return;
    const unknown = /previously executed migration (\S+) is missing/.exec(messageOf(error))?.[1];
    if (unknown === undefined) throw new Error(messageOf(error), { cause: error });
    throw evalsError(
      'StoreTooNew',
      `The store was written by a newer temporal-evals: it has migration ${unknown}, which this version does not know. Upgrade temporal-evals.`,
    );
  };

  // Kysely's migrator takes a lock on PostgreSQL but none on SQLite, where a write transaction serves as one.
  if (engine === 'postgres') return migrateOn(db);
  await sql`begin immediate`.execute(db);
  await migrateOn(db);
  await sql`commit`.execute(db);
}
