import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { storeLost } from './store-errors';

/** Holds the latest commits, until they are folded into the file itself. */
export const logOf = (file: string): string => `${file}-wal`;

/** Writing also needs the folder, where the log is made. */
export function isReadOnly(file: string): boolean {
  if (!existsSync(file)) return false;
  try {
    accessSync(file, constants.W_OK);
    if (!existsSync(logOf(file))) accessSync(dirname(file), constants.W_OK);
    return false;
  } catch {
    return true;
  }
}

/**
 * Gives a check that throws once an open store's path no longer leads to it. SQLite itself would go on writing to a
 * deleted file, and report success for results that nobody can ever read.
 */
export function watchPlace(file: string): () => void {
  const opened = [file, logOf(file)]
    .filter((path) => existsSync(path))
    .map((path) => ({ path, ino: statSync(path).ino }));
  return () => {
    for (const { path, ino } of opened) {
      const now = statSync(path, { throwIfNoEntry: false });
      if (now === undefined) throw storeLost(file, path === file ? 'was deleted' : 'lost its -wal file');
      if (now.ino !== ino) throw storeLost(file, 'was replaced');
      if (path === file && now.size === 0) throw storeLost(file, 'was emptied');
    }
  };
}
