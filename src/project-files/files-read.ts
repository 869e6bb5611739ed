// Ties a cached result to the project's files that its work read, which the code's version does not cover.
import { AsyncLocalStorage } from 'node:async_hooks';
import { hash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { noteSourceFile, observeFiles } from './source-files';

/** Each file's fingerprint, by its path from the working folder, so that it holds in another checkout too. */
type Files = Record<string, string>;

interface WithFiles<Value> {
  value: Value;
  files: Files;
}

/** A larger file, such as an index, is seldom read whole. */
const MAX_HASHED_BYTES = 8 * 1024 * 1024;

/** For the work in progress. A file that it writes is its own, and has no fingerprint. */
const filesOfWork = new AsyncLocalStorage<Map<string, string | undefined>>();

function fingerprintOf(name: string): string {
  try {
    const { size, mtimeMs } = statSync(name);
    noteSourceFile(resolve(name));
    // A pipe has no size, and reading it would take its content from the work.
    if (size === 0) return 'empty';
    return size > MAX_HASHED_BYTES ? `${size} ${mtimeMs}` : hash('sha256', readFileSync(name));
  } catch {
    return 'unreadable';
  }
}

/** The two halves of a purchase: `pay` notes the files that the work reads, and `accept` throws once one has changed. */
export function watchingFiles<Value>(work: () => Value | Promise<Value>, check: (value: Value) => Value) {
  const outer = filesOfWork.getStore();
  let fresh: WithFiles<Value> | undefined;

  async function pay(): Promise<WithFiles<Value>> {
    const seen = new Map<string, string | undefined>();
    const stop = observeFiles(({ path, isWrite }) => {
      if (filesOfWork.getStore() !== seen) return;
      const name = relative('.', path);
      if (name.startsWith(`..${sep}`) || isAbsolute(name)) return;
      if (isWrite) seen.set(name, undefined);
      else if (!seen.has(name)) seen.set(name, fingerprintOf(name));
    });
    try {
      const value = await filesOfWork.run(seen, work);
      const read = [...seen].filter((file): file is [string, string] => file[1] !== undefined);
      return (fresh = { value, files: Object.fromEntries(read) });
    } finally {
      stop();
    }
  }

  function accept(bought: WithFiles<Value>): Value {
    const files = Object.entries(bought.files);
    if (bought !== fresh && files.some(([name, fingerprint]) => fingerprintOf(name) !== fingerprint))
      throw new Error('A file that the work read has changed.');
    // Cached work around this depends on them too.
    for (const [name, fingerprint] of files) if (outer?.has(name) === false) outer.set(name, fingerprint);
    return check(bought.value);
  }

  return { pay, accept };
}
