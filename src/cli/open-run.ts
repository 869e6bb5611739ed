import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { EvalsError, evalsError, isFailure } from '../common/errors';
import { type Bundle, bundlesIn, hasManifest, loadBundle } from '../bundle/load-bundle';
import type { ReportedRun } from '../report/verdict';
import { settleIfAbandoned } from '../runtime/abandoned-runs';
import { findBaseline, findRun } from '../store/find-run';
import { defaultStoreLocation } from '../store/location';
import { openStoredRun } from '../store/stored-run';
import type { Session } from './session';
import { note, oneLine } from './terminal';

export const isBundle = (run: ReportedRun): run is Bundle => 'outputDir' in run;

/** Opening a SQLite store would create it. */
function hasStore(): boolean {
  const location = defaultStoreLocation();
  return location.includes('://') || existsSync(location);
}

/** Whether a RUN argument names a folder and not a run of the store. It opens the store only if it must. */
export async function namesFolder(session: Session, reference: string): Promise<boolean> {
  if (/^\.{0,2}[/\\]|^[a-z]:[/\\]/i.test(reference)) return true;
  if (!existsSync(reference)) {
    if (hasStore()) return false;
    throw evalsError(
      'RunNotFound',
      `There is no run "${reference}": there is no bundle at ${resolve(reference)}, and no store at ${defaultStoreLocation()}.`,
    );
  }
  // A bundle stays as it was exported, so of the two the run is the more recent.
  const run =
    hasStore() &&
    (await session
      .store()
      .then((store) => store.runs.find(reference))
      .catch(() => undefined));
  if (run && hasManifest(reference))
    note(`"${oneLine(reference)}" is the run in the store. For the bundle, write ./${oneLine(reference)}`);
  return !run;
}

export async function openRun(session: Session, reference: string): Promise<ReportedRun> {
  if (await namesFolder(session, reference)) return loadBundle(reference);
  const store = await session.store();
  return openStoredRun(store, await settleIfAbandoned(store, await findRun(store, reference), session.findClient));
}

/** Like {@link openRun}, but a folder of bundles gives them all. */
export async function openRuns(session: Session, reference: string): Promise<ReportedRun[]> {
  const keys = hasManifest(reference) ? [] : bundlesIn(reference);
  if (keys.length === 0 || !(await namesFolder(session, reference))) return [await openRun(session, reference)];
  const runs = [];
  for (const key of keys) runs.push(await loadBundle(join(reference, key)));
  return runs;
}

export interface Candidate {
  key: string;
  id?: string;
}

/**
 * Finds each candidate's baseline, by key. One run serves a single candidate whatever their keys. Of several
 * candidates some may have none, as a new evaluation does; with none at all, the reference is wrong.
 */
export async function openBaselines(
  session: Session,
  reference: string,
  candidates: Candidate[],
): Promise<Map<string, ReportedRun>> {
  const baselines = new Map<string, ReportedRun>();
  let missing: unknown;
  for (const candidate of candidates) {
    try {
      const base = await openBaseline(session, reference, candidate);
      if (candidates.length === 1 || base.summary.key === candidate.key) baselines.set(candidate.key, base);
    } catch (error) {
      if (!isFailure(error, 'RunNotFound')) throw error;
      missing ??= error;
    }
  }
  if (baselines.size > 0) return baselines;
  const keys = candidates.map(({ key }) => key).join(', ');
  throw EvalsError.is(missing)
    ? missing
    : evalsError('RunNotFound', `The baseline ${reference} is a run of none of ${keys}.`);
}

async function openBaseline(session: Session, reference: string, { key, id }: Candidate): Promise<ReportedRun> {
  if (!(await namesFolder(session, reference))) {
    const store = await session.store();
    const run = await findBaseline(store, reference.startsWith('@latest') ? key + reference : reference, id);
    return openStoredRun(store, await settleIfAbandoned(store, run, session.findClient));
  }
  const keys = hasManifest(reference) ? [] : bundlesIn(reference);
  if (keys.length === 0) return loadBundle(reference);
  if (keys.includes(key)) return loadBundle(join(reference, key));
  throw evalsError('RunNotFound', `${resolve(reference)} has no baseline for "${key}". It has: ${keys.join(', ')}.`);
}
