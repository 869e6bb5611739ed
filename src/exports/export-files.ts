import { createWriteStream, existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { checkBundleFolder, checkWritableFolder } from '../bundle/bundle-folder';
import { EVIDENCE, MANIFEST, REPORT, ROWS, SUMMARY } from '../bundle/format';
import { hasManifest, isFolder } from '../bundle/load-bundle';
import { type RunName, variantsIn } from '../client/open-run';
import { EvalsError, evalsError, invalidInput, messageOf } from '../errors/errors';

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

/** The page that compares an evaluation's variants, beside their bundles. */
export const INDEX = 'index.html';

/**
 * Checks and gives each run's bundle folder, by its id: `dir` itself for a single evaluation, `dir/<key>` for one of
 * several, and `dir/<key>/<variant>` for a variant.
 */
export async function bundleFolders(dir: string, runs: RunName[]): Promise<Map<string, string>> {
  if (dir === '') throw invalidInput('A bundle needs the path of a folder.');
  const needFolders = runs.length > 1 || runs.some(({ variant }) => variant !== undefined);
  if (needFolders) refuseBundle(dir);
  const folders = new Map<string, string>();
  for (const { id, key, variant } of runs) {
    // One evaluation of several that is run alone goes back to its own folder.
    const isOwn = needFolders || (!hasManifest(dir) && hasManifest(join(dir, key)));
    const folder = resolve(dir, isOwn ? key : '', variant?.slug ?? '');
    if (variant !== undefined) checkVariantsFolder(dirname(folder));
    await checkBundleFolder(folder);
    folders.set(id, folder);
  }
  return folders;
}

function refuseBundle(dir: string): void {
  if (!hasManifest(dir)) return;
  throw invalidInput(
    `${resolve(dir)} is one run's bundle, and several runs need a folder each. Name another folder, or delete it.`,
  );
}

function checkVariantsFolder(dir: string): void {
  refuseBundle(dir);
  if (existsSync(join(dir, INDEX)) && variantsIn(dir).length === 0)
    throw invalidInput(`${dir} has an ${INDEX} and no variants, so it is left as it is. Name a new or empty folder.`);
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
