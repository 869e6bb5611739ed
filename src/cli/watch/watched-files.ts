import { readdirSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { messageOf } from '../../errors/errors';
import { warnOnce } from '../../errors/warn';

const MODULE = /\.([cm]?[jt]sx?|json)$/;
const SETTLE_MS = 20;

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Text that changes when a file does or, for a folder, when one of the modules in it does. */
function stampOf(path: string): string {
  const stats = statOf(path);
  if (stats?.isFile()) return `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
  if (!stats?.isDirectory()) return '';
  const modules = readdirSync(path).filter((name) => MODULE.test(name));
  return modules.map((name) => `${name} ${statOf(join(path, name))?.mtimeMs}`).join();
}

/** The files that a round of `run --watch` depends on. */
export class WatchedFiles {
  /** Each has its stamp from when the round began or, if it is new, from when the round read it. */
  private readonly watched = new Map<string, { stamp: string; watcher: FSWatcher }>();
  private readonly read = new Set<string>();
  /** To watch a file that the rounds themselves write would start round after round, and pay for each. */
  private readonly written = new Set<string>();
  private folders: string[] = [];
  private beganAt = 0;

  /** @param onChange Called once a changed file has come to rest, so that it is not read while it is half written. */
  constructor(private readonly onChange: () => void) {}

  get size(): number {
    return this.watched.size - this.folders.length;
  }

  /** Whether a file is no longer as the round read it, though its event may be yet to come. */
  get hasChanged(): boolean {
    return [...this.watched].some(([path, { stamp }]) => stampOf(path) !== stamp);
  }

  beginRound(): void {
    for (const folder of this.folders.splice(0)) this.drop(folder);
    for (const path of [...this.watched.keys()]) this.watch(path);
    this.read.clear();
    this.beganAt = Date.now();
  }

  add(path: string): void {
    this.read.add(path);
    if (this.watched.has(path) || this.written.has(path)) return;
    // Another process that the round started may have written it.
    const { mtimeMs = 0 } = statOf(path) ?? {};
    if (mtimeMs <= this.beganAt || mtimeMs >= Date.now() + 1) this.watch(path);
  }

  noteWritten(path: string): void {
    this.written.add(path);
    this.drop(path);
  }

  /** A round whose definitions did not load has read only some files, and may lack one that is yet to be written. */
  endRound({ hasLoaded }: { hasLoaded: boolean }): void {
    const paths = [...this.watched.keys()];
    if (hasLoaded) {
      for (const path of paths) if (!this.read.has(path)) this.drop(path);
      return;
    }
    this.folders = [...new Set(paths.map((path) => dirname(path)))];
    for (const folder of this.folders) this.watch(folder);
  }

  close(): void {
    for (const path of [...this.watched.keys()]) this.drop(path);
  }

  private watch(path: string): void {
    this.drop(path);
    const stamp = stampOf(path);
    const check = (earlier?: string): void => {
      const now = stampOf(path);
      if (now === stamp || this.watched.get(path)?.watcher !== watcher) return;
      if (now === earlier) this.onChange();
      else setTimeout(check, SETTLE_MS, now).unref();
    };
    // `ready` covers a save between the stamp and the start of the watching.
    const watcher = watch(path, { depth: 0, ignoreInitial: true })
      .on('ready', () => check())
      .on('all', () => check())
      .on('error', (error) => warnOnce(`a file cannot be watched: ${messageOf(error)}`));
    this.watched.set(path, { stamp, watcher });
  }

  private drop(path: string): void {
    void this.watched.get(path)?.watcher.close();
    this.watched.delete(path);
  }
}
