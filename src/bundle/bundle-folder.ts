import { existsSync } from 'node:fs';
import { access, constants, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { invalidInput } from '../errors/errors';
import { EVIDENCE, MANIFEST, manifestHead, REPORT, ROWS, SUMMARY } from './format';
import { isFolder } from './load-bundle';
import { readJson } from './read-files';

/** Starts the name of the folder in which a bundle's parts are written. One that is left marks an export that died. */
const DRAFT = '.temporal-evals-draft-';

/** The manifest goes last, so that a folder which has one is complete. */
const PARTS = [ROWS, SUMMARY, EVIDENCE, REPORT, MANIFEST];

/** Refuses a path at which no folder can be written, without making one. */
export async function checkWritableFolder(dir: string): Promise<void> {
  let nearest = dir;
  while (!existsSync(nearest) && dirname(nearest) !== nearest) nearest = dirname(nearest);
  if (!isFolder(nearest)) throw invalidInput(`Cannot write in ${dir}: ${nearest} is a file.`);
  await access(nearest, constants.W_OK).catch(() => {
    throw invalidInput(`Cannot write in ${dir}: permission is denied.`);
  });
}

/** Refuses a folder that has files and is not a bundle. */
export async function checkBundleFolder(dir: string): Promise<void> {
  await checkWritableFolder(dir);
  const names = existsSync(dir) ? await readdir(dir) : [];
  if (names.length === 0 || names.some((name) => name.startsWith(DRAFT))) return;
  if (manifestHead.safeParse(await readJson(dir, MANIFEST).catch(() => undefined)).success) return;
  throw invalidInput(`${dir} has files and is not a bundle, so it is left as it is. Name a new or empty folder.`);
}

/** Has `write` fill a draft, and only then replaces the parts of an earlier bundle. Other files in it stay. */
export async function replaceBundle(dir: string, write: (draft: string) => Promise<void>): Promise<void> {
  await checkBundleFolder(dir);
  await mkdir(dir, { recursive: true });
  const remove = (path: string) => rm(path, { recursive: true, force: true });
  const stale = (await readdir(dir)).filter((name) => name.startsWith(DRAFT));
  const draft = await mkdtemp(join(dir, DRAFT));
  try {
    await write(draft);
  } catch (error) {
    await remove(draft);
    throw error;
  }
  for (const part of PARTS.toReversed()) await remove(join(dir, part));
  for (const part of PARTS) if (existsSync(join(draft, part))) await rename(join(draft, part), join(dir, part));
  for (const folder of [draft, ...stale.map((name) => join(dir, name))]) await remove(folder);
}
