import { evalsError, isFailure } from '../common/errors';
import type { JsonObject } from '../common/json';
import { oneLine, pairsText } from '../common/text';
import { isLoaded, type RunRecord } from '../runs/run';
import { hasParams } from '../runs/variants';
import type { Store } from './store';

/** Finds a run by its id, as `KEY@latest`, or as `KEY@latest:name=value` for a label or else a param. */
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
 * @param variant The params that the latest must have too, but for one that the reference names.
 */
export async function findBaseline(
  store: Store,
  reference: string,
  candidateId?: string,
  givenLimit?: number,
  variant: JsonObject = {},
): Promise<RunRecord> {
  const { name } = parseLatest(reference);
  const params = Object.fromEntries(Object.entries(variant).filter(([other]) => other !== name));
  const candidate = candidateId === undefined ? undefined : await store.runs.find(candidateId);
  const limit = candidate?.spec.limit ?? givenLimit;
  const fitsWith = (wantedLimit?: number) => (run: RunRecord) =>
    run.status === 'completed' &&
    run.id !== candidateId &&
    run.spec.choice === undefined &&
    run.spec.limit === wantedLimit &&
    ranWith(run, params);

  const ofVariant = Object.keys(params).length === 0 ? '' : ` (${oneLine(pairsText(params), 200)})`;
  const wanted = `${candidateId === undefined ? '' : 'other '}completed run${ofVariant}`;
  const findWhole = () => find(store, reference, wanted, fitsWith(undefined), SKIPPED_RUNS);
  if (limit === undefined) return findWhole();
  return find(store, reference, wanted, fitsWith(limit)).catch((error: unknown) => {
    if (isFailure(error, 'RunNotFound')) return findWhole();
    throw error;
  });
}

const SKIPPED_RUNS = ' A run with a choice of rows or with another limit is a baseline only when named by its id.';

function parseLatest(reference: string): { key?: string; name?: string; value?: string } {
  const [, key, name, value] = /^([^@]+)@latest(?::([^=]+)=(.*))?$/s.exec(reference) ?? [];
  return { key, name, value };
}

/** A schema may have changed a param, so it counts as it was given and as it was used. */
const ranWith = ({ spec }: RunRecord, params: Record<string, unknown>): boolean =>
  hasParams(spec.givenParams, params) || hasParams(spec.config.params, params);

const hasValue = (run: RunRecord, name: string, value?: string): boolean =>
  Object.hasOwn(run.spec.labels, name) ? run.spec.labels[name] === value : ranWith(run, { [name]: value });

async function find(
  store: Store,
  reference: string,
  wanted: string,
  accept?: (run: RunRecord) => boolean,
  advice = '',
): Promise<RunRecord> {
  const byId = await store.runs.find(reference);
  if (byId !== undefined) return byId;

  const { key, name, value } = parseLatest(reference);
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
    if ((name === undefined || hasValue(run, name, value)) && (accept?.(run) ?? true)) return run;
  }
  const labelled = name === undefined ? '' : ` with the label or param ${name}=${value ?? ''}`;
  throw evalsError(
    'RunNotFound',
    `There is no ${wanted} of "${key}"${labelled} in namespace "${store.namespace}" of this store.${advice}`,
  );
}
