import { join, resolve } from 'node:path';
import { hasManifest, loadBundle } from '../bundle/load-bundle';
import { keysIn, loadVariants, namesFolder, openRecord, type RunName, titleOf, variantsIn } from '../client/open-run';
import { emptySummary } from '../client/run-ending';
import type { Session } from '../client/session';
import { evalsError, isFailure } from '../errors/errors';
import { warn } from '../errors/warn';
import type { RunReader } from '../runs/reader';
import { hasParams } from '../runs/variants';
import type { RunSummary } from '../steps/summary';
import { findBaseline, noteBaselineUse, withKey } from '../store/find-run';
import { openToCompare } from '../store/stored-run';
import { listIds, oneLine } from '../text/text';

/**
 * Finds each candidate's baseline, by key and by variant. One run serves the candidates of a single key, whatever its
 * own key. Of several candidates some may have none, as a new one does. With none at all the reference is wrong, unless
 * `--key` chose them: a shard may hold only new evaluations.
 */
export async function openBaselines(
  session: Session,
  reference: string,
  candidates: RunName[],
  { minPaired, areChosen = false }: { minPaired?: number; areChosen?: boolean } = {},
): Promise<Map<RunName, RunReader>> {
  const keys = new Set(candidates.map(({ key }) => key));
  const isFolder = await namesFolder(session, reference);
  const baselines = new Map<RunName, RunReader>();
  let missing: Error | undefined;
  for (const candidate of candidates) {
    try {
      const base = await (isFolder
        ? openInFolder(session, reference, candidate)
        : openInStore(session, reference, candidate, minPaired));
      if (keys.size === 1 || base.summary.key === candidate.key) baselines.set(candidate, base);
    } catch (error) {
      if (!isFailure(error, 'RunNotFound')) throw error;
      missing ??= error;
    }
  }
  if (baselines.size > 0 || (areChosen && isFolder && keysIn(reference).length > 0)) return baselines;
  throw missing ?? evalsError('RunNotFound', `The baseline ${reference} is a run of none of ${[...keys].join(', ')}.`);
}

export const warnOfNoBaseline = (candidate: RunName): void =>
  warn(`the baseline has no run of "${oneLine(titleOf(candidate), 200)}", so its own gates apply.`);

/** The evaluations in a folder of baselines that no candidate is a run of, each as a run that failed. */
export async function droppedEvaluations(
  session: Session,
  reference: string,
  candidates: RunName[],
): Promise<RunSummary[]> {
  const keys = keysIn(reference).filter((key) => !candidates.some((candidate) => candidate.key === key));
  if (keys.length === 0 || !(await namesFolder(session, reference))) return [];
  return keys.map((key) => dropped(key, join(reference, key), 'To check only some evaluations, name each with --key.'));
}

/** Like {@link droppedEvaluations}, for the variants of the evaluations of which the candidates have others. */
export function droppedVariants(dir: string, candidates: RunName[]): RunSummary[] {
  const variants = candidates.filter(({ variant }) => variant !== undefined);
  return [...new Set(variants.map(({ key }) => key))].flatMap((key) => {
    const own = keysIn(dir).length > 0 ? join(dir, key) : dir;
    return variantsIn(own)
      .filter((slug) => !variants.some((other) => other.key === key && other.variant?.slug === slug))
      .map((slug) =>
        dropped(`${key} (${slug})`, join(own, slug), "To check only one variant, name that one's folder."),
      );
  });
}

const dropped = (title: string, folder: string, howToChoose: string): RunSummary =>
  emptySummary('', title, 'failed', {
    type: 'NotRun',
    message: `The baseline has "${title}", and it was not run. If it is retired, delete ${folder} from the baseline. ${howToChoose}`,
  });

async function openInStore(
  session: Session,
  reference: string,
  { key, id, input, variant, run }: RunName,
  minPaired?: number,
): Promise<RunReader> {
  const store = await session.store();
  const { limit, sample } = input !== undefined && 'evaluation' in input ? input : {};
  const ownParams = run?.config.params ?? givenParams(input);
  const needs = { limit, sample, params: variant?.params, ownParams, minPaired };
  const record = await findBaseline(store, withKey(reference, key), id, needs);
  await noteBaselineUse(store, record);
  return openRecord(session, record, openToCompare);
}

const givenParams = (input: RunName['input']): Record<string, unknown> =>
  (input !== undefined && 'params' in input ? input.params : undefined) ?? {};

async function openInFolder(session: Session, dir: string, candidate: RunName): Promise<RunReader> {
  const keys = keysIn(dir);
  if (keys.length > 0 && !keys.includes(candidate.key)) throw noBaseline(dir, candidate.key, keys);
  const own = keys.length > 0 ? join(dir, candidate.key) : dir;
  const slugs = variantsIn(own);
  if (slugs.length === 0) return loadBundle(own);

  const slug = candidate.variant?.slug ?? (await findByParams(session, own, candidate));
  if (slug === undefined || !hasManifest(join(own, slug))) throw noBaseline(own, titleOf(candidate), slugs);
  return loadBundle(join(own, slug));
}

/** A variant that is run or retried alone does not know its folder, which is the only one with its params. */
async function findByParams(session: Session, dir: string, { id, run, input }: RunName): Promise<string | undefined> {
  const record = run === undefined && session.hasStore() ? await (await session.store()).runs.find(id) : undefined;
  const wanted = (run ?? record?.spec)?.config.params ?? givenParams(input);
  const fitting = (await loadVariants(dir)).filter((other) => hasParams(other.run.config.params, wanted));
  return fitting.length === 1 ? fitting[0]?.variant?.slug : undefined;
}

const noBaseline = (dir: string, title: string, folders: string[]): Error =>
  evalsError(
    'RunNotFound',
    `${resolve(dir)} has no baseline for "${oneLine(title, 200)}". It has: ${listIds(folders, 20, String)}.`,
  );
