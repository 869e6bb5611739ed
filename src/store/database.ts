import { Kysely } from 'kysely';
import { EvalsError, evalsError, messageOf } from '../errors/errors';
import { redact } from '../errors/secrets';
import { migrate } from './migrate';
import type { Engine } from './migrations';
import { adviceOnOpening, postgres } from './postgres';
import { sqlite } from './sqlite';
import { markStoreError, storeAt } from './store-errors';
import type { Tables } from './tables';

export { isStoreError } from './store-errors';

export type Database = Kysely<Tables>;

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
    const advice = engine === 'postgres' ? adviceOnOpening(error) : undefined;
    const message = `Cannot open the ${storeAt(location)}: ${redact(messageOf(error))}`;
    throw evalsError('StoreUnavailable', advice === undefined ? message : `${message}. ${advice}`);
  }
}
