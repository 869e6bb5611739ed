import { readdirSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

const MODULE = /\.([cm]?[jt]sx?|json)$/;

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

/**
 * The files that a round of `run --watch` depends on. They are polled, which also works for a file that is missing,
 * one that an editor replaces, and one on a container's mount.
 */
export class WatchedFiles {
  /** Each as it was when the round began or, if it is new, when the round read it. */
  private stamps = new Map<string, string>();
  private readonly read = new Set<string>();
  private folders: string[] = [];
  private beganAt = 0;
  private lastSeen = '';

  get size(): number {
    return this.stamps.size - this.folders.length;
  }

  beginRound(): void {
    for (const folder of this.folders.splice(0)) this.stamps.delete(folder);
    this.stamps = new Map([...this.stamps.keys()].map((path) => [path, stampOf(path)]));
    this.read.clear();
    this.beganAt = Date.now();
  }

  add(path: string): void {
    this.read.add(path);
    if (this.stamps.has(path)) return;
    // To watch a file that the round itself writes would start round after round, and pay for each.
    const { mtimeMs = 0 } = statOf(path) ?? {};
    const isProduct = mtimeMs > this.beganAt && mtimeMs < Date.now() + 1;
    if (!isProduct) this.stamps.set(path, stampOf(path));
  }

  /** A round whose definitions did not load has read only some files, and may lack one that is yet to be written. */
  endRound({ hasLoaded }: { hasLoaded: boolean }): void {
    const paths = [...this.stamps.keys()];
    if (hasLoaded) {
      for (const path of paths) if (!this.read.has(path)) this.stamps.delete(path);
      return;
    }
    this.folders = [...new Set(paths.map((path) => dirname(path)))];
    for (const folder of this.folders) this.stamps.set(folder, stampOf(folder));
  }

  /** A change counts once two calls have seen the same, so that a file is not read while it is half written. */
  hasChanged(): boolean {
    const now = [...this.stamps.keys()].map(stampOf).join('\n');
    const isSettled = now === this.lastSeen;
    this.lastSeen = now;
    return isSettled && now !== [...this.stamps.values()].join('\n');
  }
}
