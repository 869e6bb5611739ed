import { type Database, openDatabase } from './database';

export interface DatabaseHold {
  db: Database;
  release: () => Promise<void>;
}

const shared = new Map<string, { opened: Promise<Database>; holders: number }>();

/**
 * Opens a database once per process, for all who hold it. SQLite waits for a lock by blocking the thread, so a
 * second connection would keep the first from ever ending its transaction.
 */
export async function holdDatabase(location: string): Promise<DatabaseHold> {
  const entry = shared.get(location) ?? { opened: openDatabase(location), holders: 0 };
  shared.set(location, entry);
  entry.holders++;
  const db = await entry.opened.catch((error: unknown) => {
    shared.delete(location);
    throw error;
  });
  let released = false;
  return {
    db,
    async release() {
      if (released) return;
      released = true;
      if (--entry.holders > 0) return;
      shared.delete(location);
      await db.destroy();
    },
  };
}
