import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundlesIn, hasManifest, isFolder, loadBundle } from '../bundle/load-bundle';
import { evalsError } from '../errors/errors';
import { warn } from '../errors/warn';
import type { RunReader } from '../runs/reader';
import type { RunRecord } from '../runs/run';
import { differingParams, isSlug, type Variant } from '../runs/variants';
import { findRun } from '../store/find-run';
import { openStoredRun, openToCompare } from '../store/stored-run';
import { oneLine, pairsText } from '../text/text';
import { settleIfAbandoned } from './abandoned-runs';
import type { RunInput } from './run-input';
import type { Session } from './session';

/** Whether a RUN argument names a folder and not a run of the store. It opens the store only if it must. */
export async function namesFolder(session: Session, reference: string): Promise<boolean> {
  if (/^\.{0,2}[/\\]|^[a-z]:[/\\]/i.test(reference)) return true;
  if (!existsSync(reference)) {
    if (session.hasStore()) return false;
    throw evalsError(
      'RunNotFound',
      `There is no run "${reference}": there is no bundle at ${resolve(reference)}, and no store at ${session.storeLocation}.`,
    );
  }
  // A bundle stays as it was exported, so of the two the run is the more recent.
  const run =
    session.hasStore() &&
    (await session
      .store()
      .then((store) => store.runs.find(reference))
      .catch(() => undefined));
  if (run && hasManifest(reference))
    warn(`"${oneLine(reference)}" is the run in the store. For the bundle, write ./${oneLine(reference)}`);
  return !run;
}

export async function openRecord(session: Session, record: RunRecord, open = openStoredRun): Promise<RunReader> {
  const store = await session.store();
  return open(store, await settleIfAbandoned(store, record, session.findClient));
}

export async function openRun(session: Session, reference: string, open = openStoredRun): Promise<RunReader> {
  if (await namesFolder(session, reference)) return loadBundle(reference);
  return openRecord(session, await findRun(await session.store(), reference), open);
}

/** A run that may not have begun. */
export interface RunName extends Pick<RunRecord, 'id' | 'key'> {
  input?: RunInput;
  variant?: Variant;
  /** Set if it exists. */
  run?: RunReader;
}

export const nameOfRun = (run: RunReader) => ({ key: run.summary.key, id: run.summary.runId, run });

/** As in `support-qa`, or `support-qa (model=small)`. */
export const titleOf = ({ key, variant }: RunName): string =>
  variant === undefined ? key : `${key} (${variant.name})`;

/** Opens a run to compare. A folder of bundles gives them all, be they of evaluations or of their variants. */
export async function openRuns(session: Session, reference: string): Promise<(RunName & { run: RunReader })[]> {
  const isFolderOfBundles = bundlePathsIn(reference).length > 0 && (await namesFolder(session, reference));
  if (!isFolderOfBundles) return [nameOfRun(await openRun(session, reference, openToCompare))];
  const runs = [];
  for (const dir of [reference, ...keysIn(reference).map((key) => join(reference, key))])
    runs.push(...(hasManifest(dir) ? [nameOfRun(await loadBundle(dir))] : await loadVariants(dir)));
  return runs;
}

/** The folders in `dir` that are one variant's bundle each. */
export const variantsIn = (dir: string): string[] => (hasManifest(dir) ? [] : bundlesIn(dir).filter(isSlug));

/** The folders in `dir` that are an evaluation's bundle, or that hold those of its variants. */
export function keysIn(dir: string): string[] {
  const holdsRuns = (name: string): boolean => hasManifest(join(dir, name)) || variantsIn(join(dir, name)).length > 0;
  if (hasManifest(dir) || !isFolder(dir)) return [];
  return readdirSync(dir)
    .filter((name) => !isSlug(name) && holdsRuns(name))
    .sort();
}

/** The absolute paths of all bundles in a folder of bundles, be they of evaluations or of their variants. */
export function bundlePathsIn(dir: string): string[] {
  const variantPaths = (folder: string): string[] => variantsIn(folder).map((slug) => resolve(folder, slug));
  const ofKeys = keysIn(dir).map((key) => resolve(dir, key));
  return [...variantPaths(dir), ...ofKeys.flatMap((folder) => (hasManifest(folder) ? folder : variantPaths(folder)))];
}

export async function loadVariants(dir: string): Promise<(RunName & { run: RunReader })[]> {
  const bundles = [];
  for (const slug of variantsIn(dir)) bundles.push({ slug, run: await loadBundle(join(dir, slug)) });
  const differing = differingParams(bundles.map(({ run }) => run.config.params));
  return bundles.map(({ slug, run }, position) => {
    const params = bundles.length === 1 ? run.config.params : (differing[position] ?? {});
    return { ...nameOfRun(run), variant: { params, name: pairsText(params), slug } };
  });
}
