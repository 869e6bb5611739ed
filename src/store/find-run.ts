import { evalsError, isFailure } from '../errors/errors';
import { warn } from '../errors/warn';
import { namesRows } from '../runs/row-choice';
import { isLoaded, type RunRecord } from '../runs/run';
import { hasParams, isVariantId } from '../runs/variants';
import { comparisonOptions } from '../steps/comparison';
import type { JsonObject } from '../text/json';
import { listIds, oneLine, pairsText } from '../text/text';
import type { Store } from './store';
import { summarizeQuickly } from './stored-run';

/** Finds a run by its id, as `KEY@latest`, or as `KEY@latest:name=value` for a label or else a param. */
export const findRun = (store: Store, reference: string): Promise<RunRecord> => find(store, reference, 'run');

/** Like {@link findRun}, but the latest is a run that has rows and has ended, and a bare `@latest` is one of `key`. */
export const findEndedRun = (store: Store, reference: string, key: string): Promise<RunRecord> =>
  find(store, withKey(reference, key), 'ended run', (run) => run.status !== 'running' && isLoaded(run));

export const withKey = (reference: string, key: string): string =>
  reference.startsWith('@latest') ? key + reference : reference;

export interface BaselineNeeds {
  /** The candidate's, if the store does not have that run yet. */
  limit?: number;
  sample?: number;
  /** The variant's params, which the latest must have too, but for one that the reference names. */
  params?: JsonObject;
  /** For a candidate that is no variant and is not in the store: those of its params that are known. */
  ownParams?: Record<string, unknown>;
  minPaired?: number;
}

/**
 * Like {@link findRun}, but the latest is a completed run other than the candidate, which would only equal itself.
 * It was made with no choice of rows, with the candidate's limit or sample or else with none, and scored enough of its rows.
 */
export async function findBaseline(
  store: Store,
  reference: string,
  candidateId?: string,
  { limit: givenLimit, sample: givenSample, params: variant, ownParams = {}, minPaired }: BaselineNeeds = {},
): Promise<RunRecord> {
  const { name } = parseLatest(reference);
  const params = Object.fromEntries(Object.entries(variant ?? {}).filter(([other]) => other !== name));
  const candidate = candidateId === undefined ? undefined : await store.runs.find(candidateId);
  const part = { limit: candidate?.spec.limit ?? givenLimit, sample: candidate?.spec.choice?.sample ?? givenSample };
  // Which variant of a matrix is the latest is chance, so one serves only if it is asked for.
  const isStrayVariant = ({ id, spec: { config, givenParams } }: RunRecord): boolean =>
    variant === undefined &&
    isVariantId(id, config.params) &&
    !(name !== undefined && Object.hasOwn(config.params, name)) &&
    !hasParams(candidate?.spec.config.params ?? ownParams, givenParams);
  const passedOver: string[] = [];
  const fitsWith =
    ({ limit, sample }: Partial<typeof part>) =>
    async (run: RunRecord) => {
      const { id, status, spec } = run;
      if (status !== 'completed' || id === candidateId || namesRows(spec.choice)) return false;
      // A schedule would take the night after a regression for a recovery.
      if (candidate?.spec.isScheduled && spec.isScheduled && run.baseline?.comparison?.passed === false) return false;
      if (spec.limit !== limit || spec.choice?.sample !== sample || !ranWith(run, params) || isStrayVariant(run))
        return false;
      if (await scoredEnough(store, run, minPaired)) return true;
      passedOver.push(id);
      return false;
    };

  const ofVariant = Object.keys(params).length === 0 ? '' : ` (${oneLine(pairsText(params), 200)})`;
  const wanted = `${candidateId === undefined ? '' : 'other '}completed run${ofVariant}`;
  const findWhole = () => find(store, reference, wanted, fitsWith({}), SKIPPED_RUNS);
  try {
    if ((part.limit ?? part.sample) === undefined) return await findWhole();
    return await find(store, reference, wanted, fitsWith(part)).catch((error: unknown) => {
      if (isFailure(error, 'RunNotFound')) return findWhole();
      throw error;
    });
  } finally {
    const ids = listIds(passedOver, 5, JSON.stringify);
    if (ids !== '') warn(`${reference} passes over ${ids}, where too many rows are errors or pending (--min-paired).`);
  }
}

const SKIPPED_RUNS =
  ' A run with a choice of rows, with another limit or sample or with many errors is a baseline only when named by its id, ' +
  'and a variant with other params only when named as in @latest:model=small.';

/** Whether enough of a run's rows have a result for `@latest` to take it as a baseline. */
export async function scoredEnough(store: Store, run: RunRecord, minPaired?: number): Promise<boolean> {
  const {
    rows: { total, error, pending },
    stoppedEarly,
  } = await summarizeQuickly(store, run);
  if (stoppedEarly !== undefined) return false;
  return total === 0 || (total - error - pending) / total >= comparisonOptions.parse({ minPaired }).minPaired;
}

/** Lets `prune` spare the run. Whoever may only read the store can still compare. */
export const noteBaselineUse = (store: Store, { id }: RunRecord): Promise<void> =>
  store.baselineUses.set(id, Date.now()).catch(() => undefined);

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
  accept?: (run: RunRecord) => boolean | Promise<boolean>,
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
    if ((name === undefined || hasValue(run, name, value)) && ((await accept?.(run)) ?? true)) return run;
  }
  const labelled = name === undefined ? '' : ` with the label or param ${name}=${value ?? ''}`;
  throw evalsError(
    'RunNotFound',
    `There is no ${wanted} of "${key}"${labelled} in namespace "${store.namespace}" of this store.${advice}`,
  );
}
