import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundlesIn, hasManifest, loadBundle } from '../bundle/load-bundle';
import { evalsError, isFailure } from '../common/errors';
import { oneLine } from '../common/text';
import { warn } from '../common/warn';
import type { RunReader } from '../runs/reader';
import type { RunRecord } from '../runs/run';
import { findBaseline, findRun, withKey } from '../store/find-run';
import { openStoredRun } from '../store/stored-run';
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

async function openRecord(session: Session, record: RunRecord): Promise<RunReader> {
  const store = await session.store();
  return openStoredRun(store, await settleIfAbandoned(store, record, session.findClient));
}

export async function openRun(session: Session, reference: string): Promise<RunReader> {
  if (await namesFolder(session, reference)) return loadBundle(reference);
  return openRecord(session, await findRun(await session.store(), reference));
}

/** Like {@link openRun}, but a folder of bundles gives them all. */
export async function openRuns(session: Session, reference: string): Promise<RunReader[]> {
  const keys = hasManifest(reference) ? [] : bundlesIn(reference);
  if (keys.length === 0 || !(await namesFolder(session, reference))) return [await openRun(session, reference)];
  const runs = [];
  for (const key of keys) runs.push(await loadBundle(join(reference, key)));
  return runs;
}

/** A run that may not have begun. */
export interface RunName extends Pick<RunRecord, 'id' | 'key'> {
  input?: RunInput;
}

/**
 * Finds each candidate's baseline, by key. One run serves a single candidate whatever their keys. Of several
 * candidates some may have none, as a new evaluation does; with none at all, the reference is wrong.
 */
export async function openBaselines(
  session: Session,
  reference: string,
  candidates: RunName[],
): Promise<Map<string, RunReader>> {
  const baselines = new Map<string, RunReader>();
  let missing: Error | undefined;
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
  throw missing ?? evalsError('RunNotFound', `The baseline ${reference} is a run of none of ${keys}.`);
}

async function openBaseline(session: Session, reference: string, { key, id, input }: RunName): Promise<RunReader> {
  if (!(await namesFolder(session, reference))) {
    const limit = input !== undefined && 'limit' in input ? input.limit : undefined;
    return openRecord(session, await findBaseline(await session.store(), withKey(reference, key), id, limit));
  }
  const keys = hasManifest(reference) ? [] : bundlesIn(reference);
  if (keys.length === 0) return loadBundle(reference);
  if (keys.includes(key)) return loadBundle(join(reference, key));
  throw evalsError('RunNotFound', `${resolve(reference)} has no baseline for "${key}". It has: ${keys.join(', ')}.`);
}
