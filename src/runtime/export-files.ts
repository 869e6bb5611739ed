import { createWriteStream, existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { EvalsError, evalsError, invalidInput, messageOf } from '../common/errors';
import { checkBundleFolder, checkWritableFolder } from '../bundle/bundle-folder';
import { EVIDENCE, MANIFEST, REPORT, ROWS, SUMMARY } from '../bundle/format';
import { hasManifest, isFolder } from '../bundle/load-bundle';

/** Refuses, before any work is paid for, a file that could not be written afterwards. */
export async function checkOutputFiles(
  files: Record<string, string | undefined>,
  bundles: string[] = [],
): Promise<void> {
  const taken = bundles.flatMap((dir) =>
    [MANIFEST, ROWS, SUMMARY, EVIDENCE, REPORT, '.'].map((part) => resolve(dir, part)),
  );
  for (const [flag, file] of Object.entries(files)) {
    if (file === undefined) continue;
    const path = resolve(file);
    if (isFolder(path)) throw invalidInput(`--${flag} takes a file, and ${path} is a folder.`);
    if (taken.includes(path)) throw invalidInput(`--${flag} names ${path}, which another output takes.`);
    if (!existsSync(path)) await checkWritableFolder(dirname(path));
    taken.push(path);
  }
}

/** Checks and gives each key's bundle folder: `dir` itself for a single evaluation, and else `dir/<key>`. */
export async function bundleFolders(dir: string, keys: string[]): Promise<Map<string, string>> {
  if (dir === '') throw invalidInput('A bundle needs the path of a folder.');
  if (keys.length > 1 && hasManifest(dir)) {
    throw invalidInput(
      `${resolve(dir)} is one run's bundle, and several evaluations need a folder each. Name another folder, or delete it.`,
    );
  }
  const folders = new Map(
    keys.map((key) => {
      // One evaluation of several that is run alone goes back to its own folder.
      const isOwn = keys.length > 1 || (!hasManifest(dir) && hasManifest(join(dir, key)));
      return [key, resolve(dir, isOwn ? key : '')];
    }),
  );
  for (const folder of folders.values()) await checkBundleFolder(folder);
  return folders;
}

export async function writeOutputFile(file: string, content: AsyncIterable<string> | string[]): Promise<void> {
  const path = resolve(file);
  try {
    await mkdir(dirname(path), { recursive: true });
    await pipeline(content, createWriteStream(path));
  } catch (error) {
    throw EvalsError.is(error) ? error : evalsError('CannotWrite', `Cannot write ${path}: ${messageOf(error)}`);
  }
}
