import { sql, SqliteAdapter } from 'kysely';
import type { Database } from './database';

export const isSqlite = (db: Database): boolean => db.getExecutor().adapter instanceof SqliteAdapter;

/**
 * Rewrites a SQLite store and empties its log, so that neither file has the bytes of anything that was deleted. Writers
 * wait meanwhile. It throws if another connection keeps writing or reading for longer than the lock's timeout.
 */
export async function vacuum(db: Database): Promise<void> {
  await sql`vacuum`.execute(db);
  const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
  if (rows[0]?.busy !== 0) throw new Error('another process is still reading its -wal file');
}
