import { evalsError } from '../common/errors';
import type { RunRecord } from '../runs/run';
import type { Store } from './store';

/** Finds a run by its id, as `KEY@latest`, or as `KEY@latest:label=value`. */
export const findRun = (store: Store, reference: string): Promise<RunRecord> => find(store, reference, 'run');

/** Like {@link findRun}, but the latest is a completed run other than the candidate, which would only equal itself. */
export function findBaseline(store: Store, reference: string, candidateId?: string): Promise<RunRecord> {
  const wanted = candidateId === undefined ? 'completed run' : 'other completed run';
  return find(store, reference, wanted, ({ id, status }) => status === 'completed' && id !== candidateId);
}

async function find(
  store: Store,
  reference: string,
  wanted: string,
  accept?: (run: RunRecord) => boolean,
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
    `There is no ${wanted} of "${key}"${labelled} in namespace "${store.namespace}" of this store.`,
  );
}
