import { invalidDefinition, invalidInput } from '../common/errors';
import { findJsonProblem } from '../common/json';
import type { RowInput } from '../datasets/row';
import { isDefinition } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import type { RowResult } from '../runs/row-result';
import { describeIssues, evaluationInput } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import { defaultStoreLocation } from '../store/location';
import { Store } from '../store/store';
import { readRowResults } from '../store/stored-run';
import type { StartOptions } from './client';
import { withLocalRunner } from './local-runner';
import { findOrStartTemporal } from './temporal-target';

export interface EvaluateOptions<Data extends RowInput, GivenParams> extends StartOptions<Data, GivenParams> {
  /** A `postgres://` URL or a SQLite file's path. Default: `EVALS_DATABASE_URL`, else `.evals/evals.db`. */
  store?: string;
  /** Cancels the run, which keeps its finished rows. */
  signal?: AbortSignal;
}

export interface EvaluationResult extends RunSummary {
  /** The same fields as plain data, which is what `run --json` prints. */
  summary: RunSummary;
  /** Read as a property, the counts. Called, it streams each row with its output and scores. */
  rows: RunSummary['rows'] & (() => AsyncIterable<RowResult>);
}

/**
 * Runs an evaluation to its end, as the `run` command does: on Temporal's configured server, else on an embedded one.
 * A run that misses a gate, fails or is cancelled gives a result too, with `passed: false`.
 *
 * @throws EvalsError when there is no run to tell of, as for a bad dataset or bad params.
 */
export async function evaluate<Data extends RowInput, GivenParams>(
  evaluation: Evaluation<Data, GivenParams>,
  {
    id,
    rows,
    store = defaultStoreLocation(),
    signal,
    ...options
  }: EvaluateOptions<NoInfer<Data>, NoInfer<GivenParams>> = {},
): Promise<EvaluationResult> {
  if (!isDefinition(evaluation) || !('task' in evaluation))
    throw invalidDefinition('evaluate takes the result of defineEvaluation.');
  const input = evaluationInput.safeParse({ ...options, evaluation: evaluation.key });
  const problem = input.success ? findJsonProblem(options.params ?? {}, 'params') : describeIssues(input.error);
  if (!input.success || problem !== undefined) throw invalidInput(`evaluate: ${problem ?? ''}`);

  // The worker is in this process, so passed rows need not go through history.
  const definitions = [rows === undefined ? evaluation : { ...evaluation, dataset: rows }];
  const target = await findOrStartTemporal();
  try {
    const summary = await withLocalRunner({ target, definitions, store }, async (runner) => {
      signal?.throwIfAborted();
      const { handle, ending } = await runner.start(input.data, id);
      const cancel = (): void => void handle.cancel().catch(() => undefined);
      if (signal?.aborted) cancel();
      signal?.addEventListener('abort', cancel);
      return ending.finally(() => signal?.removeEventListener('abort', cancel));
    });
    return toResult(summary, () => Store.open(target.namespace, store));
  } finally {
    await target.embedded?.stop();
  }
}

/** Each method opens the store for itself, so a result holds nothing that needs closing. */
function toResult(summary: RunSummary, openStore: () => Promise<Store>): EvaluationResult {
  async function* rows(): AsyncIterable<RowResult> {
    const store = await openStore();
    try {
      const run = await store.runs.find(summary.runId);
      if (run !== undefined) yield* readRowResults(store, run);
    } finally {
      await store.close();
    }
  }
  Object.defineProperty(rows, 'toJSON', { value: () => summary.rows });
  return { ...summary, summary, rows: Object.assign(rows, summary.rows) };
}
