import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stackFiles } from './caller-file';

const OWN_FOLDER = resolve(__dirname, '..') + sep;

let listener: ((path: string) => void) | undefined;

/** Hears of each file that goes into a run, by its absolute path. */
export function onSourceFile(listen: (path: string) => void): void {
  listener = listen;
}

export const noteSourceFile = (path: string): void => listener?.(path);

/** Whether it is the user's own, and no library's. */
export const isProjectFile = (path: string): boolean =>
  !path.startsWith('node:') && !path.startsWith(OWN_FOLDER) && !path.includes(`${sep}node_modules${sep}`);

export interface FileUse {
  path: string;
  isWrite: boolean;
  /** The project's module whose work led to it. Absent when the stack does not tell, as for an ES module's import. */
  by?: string;
}

/** For each of Node's functions, the path that a call opens and whether it writes there. */
const OPENERS: Record<string, (args: unknown[]) => [path: unknown, isWrite: boolean]> = {
  readFile: ([path]) => [path, false],
  createReadStream: ([path]) => [path, false],
  open: ([path, flags]) => [path, typeof flags === 'string' && /[wa+]/.test(flags)],
  writeFile: ([path]) => [path, true],
  appendFile: ([path]) => [path, true],
  createWriteStream: ([path]) => [path, true],
  rename: ([, path]) => [path, true],
  copyFile: ([, path]) => [path, true],
  unlink: ([path]) => [path, true],
  rm: ([path]) => [path, true],
};

const observers = new Set<(use: FileUse) => void>();
let unwrap: (() => void) | undefined;

/**
 * Hears of each project file that the user's code is about to open, until the function that it gives is called. Node has
 * no event for that, so its own functions are wrapped meanwhile.
 */
export function observeFiles(hear: (use: FileUse) => void): () => void {
  if (observers.size === 0) unwrap = wrapOpeners();
  observers.add(hear);
  return () => {
    if (observers.delete(hear) && observers.size === 0) unwrap?.();
  };
}

/** A module may keep a wrapper that it got while loading, which then serves later observers too. */
function wrapOpeners(): () => void {
  const restorers: (() => void)[] = [];
  for (const [name, opened] of Object.entries(OPENERS)) {
    for (const [owner, method] of [
      [fs, name],
      [fs, `${name}Sync`],
      [fs.promises, name],
    ] as const) {
      const original: unknown = Reflect.get(owner, method);
      if (typeof original !== 'function') continue;
      const apply = (_target: unknown, self: unknown, args: unknown[]): unknown => {
        const use = observers.size > 0 ? useOf(...opened(args)) : undefined;
        if (use !== undefined) for (const hear of observers) hear(use);
        return Reflect.apply(original, self, args);
      };
      Reflect.set(owner, method, new Proxy(original, { apply }));
      restorers.push(() => Reflect.set(owner, method, original));
    }
  }
  syncBuiltinESMExports();
  return () => {
    for (const restore of restorers) restore();
    syncBuiltinESMExports();
  };
}

const isNodeLoader = (file: string): boolean => file.startsWith('node:internal/modules/');
const endsUsersWork = (file: string): boolean =>
  isNodeLoader(file) || file.startsWith(OWN_FOLDER) || file.includes(`${sep}node_modules${sep}jiti${sep}`);

function useOf(given: unknown, isWrite: boolean): FileUse | undefined {
  if (typeof given !== 'string' && !(given instanceof URL)) return undefined;
  const path = typeof given === 'string' ? resolve(given) : fileURLToPath(given);
  if (!isProjectFile(path)) return undefined;

  const callers = stackFiles(useOf).filter((file) => file !== __filename);
  const end = callers.findIndex(endsUsersWork);
  // The outermost, so that a helper which reads for several definitions does not tie them together.
  const by = callers.slice(0, end === -1 ? undefined : end).findLast(isProjectFile);
  if (by === undefined && isNodeLoader(callers[end] ?? '')) return { path, isWrite, by: callers.find(isProjectFile) };
  // The code behind a write is often off the stack, as for a stream.
  return by !== undefined || isWrite ? { path, isWrite, by } : undefined;
}
