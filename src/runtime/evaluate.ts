import { invalidDefinition, invalidInput } from '../common/errors';
import { findJsonProblem } from '../common/json';
import type { RowInput } from '../datasets/row';
import { isDefinition } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import { assertMayEvaluate } from '../definitions/script-guard';
import type * as WriteBundle from '../bundle/write-bundle';
import type { RunConfig } from '../runs/config';
import type { RowResult } from '../runs/row-result';
import { describeIssues, evaluationInput } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import { defaultStoreLocation } from '../store/location';
import { Store } from '../store/store';
import { openStoredRun, readRowResults } from '../store/stored-run';
import type { StartOptions } from './client';
import { Cleanup } from './cleanup';
import { withLocalRunner } from './local-runner';
import { findOrStartTemporal } from '../server/temporal-target';

export interface EvaluateOptions<Data extends RowInput, GivenParams> extends StartOptions<Data, GivenParams> {
  /** A `postgres://` URL or a SQLite file's path. Default: `EVALS_DATABASE_URL`, else `.evals/evals.db`. */
  store?: string | undefined;
  /** Cancels the run, which keeps its finished rows. */
  signal?: AbortSignal;
}

export interface EvaluationResult extends RunSummary {
  /** The same fields as plain data, which is what `run --json` prints. */
  summary: RunSummary;
  /** Read as a property, the counts. Called, it streams each row with its output and scores. */
  rows: RunSummary['rows'] & (() => AsyncIterable<RowResult>);
  /** Whether its `id` named a run that existed, which then kept its own rows and its finished results. */
  continued: boolean;
  /** The model, prompt, params and scorers that it ran with. */
  config: RunConfig;
  /** Exports the run as a bundle. The folder must be new, empty or an earlier bundle. */
  persist(dir: string, options?: WriteBundle.PersistOptions): Promise<WriteBundle.BundleLocation>;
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
  assertMayEvaluate();
  if (!isDefinition(evaluation) || !('task' in evaluation))
    throw invalidDefinition('evaluate takes the result of defineEvaluation.');
  const input = evaluationInput.safeParse({ ...options, evaluation: evaluation.key });
  const problem = input.success ? findJsonProblem(options.params ?? {}, 'params') : describeIssues(input.error);
  if (!input.success || problem !== undefined) throw invalidInput(`evaluate: ${problem ?? ''}`);

  // The worker is in this process, so passed rows need not go through history.
  const definitions = [rows === undefined ? evaluation : { ...evaluation, dataset: rows }];
  const target = await findOrStartTemporal();
  try {
    return await withLocalRunner({ target, definitions, store }, async (runner) => {
      signal?.throwIfAborted();
      const continued = id !== undefined && (await runner.store.runs.find(id)) !== undefined;
      const { handle, ending } = await runner.start(input.data, id);
      const cancel = (): void => void handle.cancel().catch(() => undefined);
      if (signal?.aborted) cancel();
      signal?.addEventListener('abort', cancel);
      const summary = await ending.finally(() => signal?.removeEventListener('abort', cancel));
      const run = await runner.store.runs.find(summary.runId);
      const config = run?.spec.config ?? { key: evaluation.key, params: {}, generation: {}, scorers: [] };
      return toResult(summary, { config, continued }, () => Store.open(target.namespace, store));
    });
  } finally {
    await target.embedded?.stop();
  }
}

/** Each method opens the store for itself, so a result holds nothing that needs closing. */
function toResult(
  summary: RunSummary,
  about: Pick<EvaluationResult, 'config' | 'continued'>,
  openStore: () => Promise<Store>,
): EvaluationResult {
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

  const persist: EvaluationResult['persist'] = (dir, options) =>
    Cleanup.after(async (cleanup) => {
      const { writeBundle } = await import('../bundle/write-bundle');
      const store = await openStore();
      cleanup.add(() => store.close());
      return writeBundle(await openStoredRun(store, await store.runs.get(summary.runId)), dir, options);
    });
  return { ...summary, ...about, summary, rows: Object.assign(rows, summary.rows), persist };
}
