import { evalsError, isFailure } from '../common/errors';
import { isLoaded, type RunRecord } from '../runs/run';
import type { Store } from './store';

/** Finds a run by its id, as `KEY@latest`, or as `KEY@latest:label=value`. */
export const findRun = (store: Store, reference: string): Promise<RunRecord> => find(store, reference, 'run');

/** Like {@link findRun}, but the latest is a run that has rows and has ended, and a bare `@latest` is one of `key`. */
export const findEndedRun = (store: Store, reference: string, key: string): Promise<RunRecord> =>
  find(store, withKey(reference, key), 'ended run', (run) => run.status !== 'running' && isLoaded(run));

export const withKey = (reference: string, key: string): string =>
  reference.startsWith('@latest') ? key + reference : reference;

/**
 * Like {@link findRun}, but the latest is a completed run other than the candidate, which would only equal itself.
 * It was made with no choice of rows, and with the candidate's limit or, failing that, with none.
 *
 * @param givenLimit The candidate's, if the store does not have that run yet.
 */
export async function findBaseline(
  store: Store,
  reference: string,
  candidateId?: string,
  givenLimit?: number,
): Promise<RunRecord> {
  const candidate = candidateId === undefined ? undefined : await store.runs.find(candidateId);
  const limit = candidate?.spec.limit ?? givenLimit;
  const fitsWith = (wantedLimit?: number) => (run: RunRecord) =>
    run.status === 'completed' &&
    run.id !== candidateId &&
    run.spec.choice === undefined &&
    run.spec.limit === wantedLimit;

  const wanted = `${candidateId === undefined ? '' : 'other '}completed run`;
  const findWhole = () => find(store, reference, wanted, fitsWith(undefined), SKIPPED_RUNS);
  if (limit === undefined) return findWhole();
  return find(store, reference, wanted, fitsWith(limit)).catch((error: unknown) => {
    if (isFailure(error, 'RunNotFound')) return findWhole();
    throw error;
  });
}

const SKIPPED_RUNS = ' A run with a choice of rows or with another limit is a baseline only when named by its id.';

async function find(
  store: Store,
  reference: string,
  wanted: string,
  accept?: (run: RunRecord) => boolean,
  advice = '',
): Promise<RunRecord> {
  const byId = await store.runs.find(reference);
  if (byId !== undefined) return byId;

  const [, key, label, value] = /^([^@]+)@latest(?::([^=]+)=(.*))?$/s.exec(reference) ?? [];
  if (key === undefined) {
    const neverBegan = await store.stepErrors.get(reference);
    if (neverBegan !== undefined)
      throw evalsError('RunNotFound', `Run "${reference}" never began: ${neverBegan.message}`);
    throw evalsError(
      'RunNotFound',
      `There is no run "${reference}" in namespace "${store.namespace}" of this store. ` +
        'Give an id from "temporal-evals list", KEY@latest or KEY@latest:label=value.',
    );
  }
  for await (const run of store.runs.list({ key })) {
    if ((label === undefined || run.spec.labels[label] === value) && (accept?.(run) ?? true)) return run;
  }
  const labelled = label === undefined ? '' : ` with the label ${label}=${value ?? ''}`;
  throw evalsError(
    'RunNotFound',
    `There is no ${wanted} of "${key}"${labelled} in namespace "${store.namespace}" of this store.${advice}`,
  );
}
