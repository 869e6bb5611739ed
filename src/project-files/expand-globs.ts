import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { invalidInput } from '../errors/errors';

/** Replaces each glob among `names` with the files that it matches, sorted. A file that comes twice is listed once. */
export async function expandGlobs(names: readonly string[]): Promise<string[]> {
  const files = new Map<string, string>();
  for (const name of names) {
    for (const file of existsSync(name) ? [name] : await matchesOf(name)) files.set(resolve(file), file);
  }
  return [...files.values()];
}

async function matchesOf(pattern: string): Promise<string[]> {
  const { glob, isDynamicPattern } = await import('tinyglobby');
  // The caller says best that a plain name is missing.
  if (!isDynamicPattern(pattern)) return [pattern];

  // Searching from the pattern's fixed start skips node_modules also when that start is outside the working folder.
  const segments = pattern.split('/');
  const fixed = segments.findIndex((_, at) => !existsSync(`${segments.slice(0, at + 1).join('/')}/`));
  const start = segments
    .slice(0, fixed)
    .map((segment) => `${segment}/`)
    .join('');
  const options = { cwd: resolve(start), expandDirectories: false, ignore: ['**/node_modules/**'] };
  const matches = await glob(pattern.slice(start.length), options);
  if (matches.length === 0) throw invalidInput(`No file matches ${pattern}.`);
  return matches.sort().map((match) => start + match);
}
