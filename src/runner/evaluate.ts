import type { BundleLocation } from '../bundle/write-bundle';
import type { MatrixOption, StartOptions } from '../client/client';
import { Session } from '../client/session';
import { newRunId } from '../client/start-run';
import type { RowInput } from '../datasets/row';
import { isDefinition } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import { checkParams } from '../definitions/params';
import { assertMayEvaluate } from '../definitions/script-guard';
import { blameCurrentCall } from '../engine/row/call';
import { invalidDefinition, invalidInput } from '../errors/errors';
import { type ExportOptions, persist, type PersistOptions } from '../exports/exports';
import type { RunConfig } from '../runs/config';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import type { GatedSummary } from '../runs/verdict';
import { describeIssues, type EvaluationInput, evaluationInput } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import { Store } from '../store/store';
import { openStoredRun } from '../store/stored-run';
import { findOrStartTemporal } from '../temporal-server/temporal-target';
import { findJsonProblem } from '../text/json';
import { type ConcludedRun, Driver, jobOf } from './driver';
import { failureMessage } from './failure-message';
import { LocalRunner } from './local-runner';
import type { RunEnding, RunGroup } from './run-group';

export interface EvaluateOptions<Data extends RowInput, GivenParams>
  extends Omit<StartOptions<Data, GivenParams>, keyof ExportOptions>, ExportOptions {
  /** A `postgres://` URL or a SQLite file's path. Default: `EVALS_DATABASE_URL`, else `.evals/evals.db`. */
  store?: string | undefined;
  /** Cancels the run, which keeps its finished rows. */
  signal?: AbortSignal;
}

export interface EvaluationResult extends GatedSummary {
  /** The same fields as plain data, which is what `run --json` prints. */
  summary: GatedSummary;
  /** Read as a property, the counts. Called, it streams each row with its output and scores. */
  rows: RunSummary['rows'] & (() => AsyncIterable<RowResult>);
  /** Whether its `id` named a run that existed, which then kept its own rows and its finished results. */
  continued: boolean;
  /** The model, prompt, params and scorers that it ran with. */
  config: RunConfig;
  /** Throws unless the run passed, with the reasons and the first rows at fault in the message. */
  assertPassed(): void;
  /** Exports the run as a bundle. The folder must be new, empty or an earlier bundle. */
  persist(dir: string, options?: PersistOptions): Promise<BundleLocation>;
}

/**
 * Runs a variant for each combination of the matrix's values, side by side, and gives their results in that order.
 * One that fails or is refused has a result with `status: 'failed'`, and does not stop the others.
 */
export function evaluate<Data extends RowInput, GivenParams>(
  evaluation: Evaluation<Data, GivenParams>,
  options: EvaluateOptions<NoInfer<Data>, Partial<NoInfer<GivenParams>>> & MatrixOption<NoInfer<GivenParams>>,
): Promise<EvaluationResult[]>;
/**
 * Runs an evaluation to its end, as the `run` command does: on Temporal's configured server, else on an embedded one.
 * A run that misses a gate, fails or is cancelled gives a result too, with `passed: false`.
 *
 * @throws EvalsError when the request is refused, as for a bad dataset, bad params or a baseline that does not fit.
 */
export function evaluate<Data extends RowInput, GivenParams>(
  evaluation: Evaluation<Data, GivenParams>,
  options?: EvaluateOptions<NoInfer<Data>, NoInfer<GivenParams>>,
): Promise<EvaluationResult>;
export async function evaluate(
  evaluation: Evaluation,
  options: EvaluateOptions<RowInput, unknown> & { matrix?: unknown } = {},
): Promise<EvaluationResult | EvaluationResult[]> {
  assertMayEvaluate();
  if (!isDefinition(evaluation) || !('task' in evaluation))
    throw invalidDefinition('evaluate takes the result of defineEvaluation.');
  const { key } = evaluation;
  const { id = newRunId(key), rows, store, signal, matrix, ...rest } = options;
  const { baseline, alpha, minPaired, report, dashboard, junit, markdown, ...start } = rest;
  const job = jobOf({ id, input: checkInput(key, start) }, matrix);
  for (const { input } of job.variants ?? []) checkParams(evaluation, input.params ?? {});

  return Session.use(async (session) => {
    session.cleanup.add(guardExitCode());
    const target = await findOrStartTemporal();
    session.cleanup.add(() => target.embedded?.stop());
    const runs = await Driver.use(session, [job], options, async (driver) => {
      // The worker is in this process, so passed rows need not go through history.
      const definition = driver.guard(rows === undefined ? evaluation : { ...evaluation, dataset: rows });
      const runner = await LocalRunner.open(session, { target, definitions: [definition] });
      signal?.throwIfAborted();
      return driver.drive(job, runner, { follow: (group) => cancelOnAbort(group, signal) });
    });
    const openStore = () => Store.open(target.namespace, session.storeLocation);
    const results = await Promise.all(runs.map((run) => toResult(run, openStore)));
    return job.variants === undefined ? (results[0] as EvaluationResult) : results;
  }, store);
}

function checkInput(key: string, options: Omit<StartOptions, 'id' | 'rows'>): EvaluationInput {
  const input = evaluationInput.safeParse({ ...options, evaluation: key });
  if (!input.success) throw invalidInput(`evaluate: ${describeIssues(input.error)}`);
  const problem = findJsonProblem(options.params ?? {}, 'params');
  if (problem !== undefined) throw invalidInput(`evaluate: ${problem}`);
  return input.data;
}

function cancelOnAbort(runs: RunGroup, signal?: AbortSignal): Promise<RunEnding[]> {
  const cancel = (): void => void runs.cancel();
  if (signal?.aborted) cancel();
  signal?.addEventListener('abort', cancel);
  return runs.ending.finally(() => signal?.removeEventListener('abort', cancel));
}

/** Each method opens the store for itself, so a result holds nothing that needs closing. */
async function toResult(concluded: ConcludedRun, openStore: () => Promise<Store>): Promise<EvaluationResult> {
  const { run, changes, continued } = concluded;
  const { summary, config, provenance, outputsId } = run;
  // Read now, since an assertion that had to be awaited would pass whenever a test forgot to.
  const whyNotPassed = summary.passed ? undefined : await failureMessage(concluded);
  const reopen = async (store: Store): Promise<RunReader> => {
    const record = await store.runs.find(summary.runId);
    return record === undefined ? run : openStoredRun(store, record, summary);
  };
  async function* stream<Item>(read: (reader: RunReader) => AsyncIterable<Item>): AsyncIterable<Item> {
    const store = await openStore();
    try {
      yield* read(await reopen(store));
    } finally {
      await store.close();
    }
  }

  const rows = Object.defineProperty(() => stream((reader) => reader.rows()), 'toJSON', { value: () => summary.rows });
  const result: EvaluationResult = {
    ...summary,
    summary,
    config,
    continued,
    rows: Object.assign(rows, summary.rows),
    assertPassed: function assertPassed() {
      if (whyNotPassed === undefined) return;
      const error = new Error(whyNotPassed);
      // Test runners show the code of the stack's first frame, which should be the test's.
      Error.captureStackTrace(error, assertPassed);
      throw error;
    },
    async persist(dir, options) {
      const store = await openStore();
      return persist({ run: await reopen(store), changes }, dir, options).finally(() => store.close());
    },
  };
  // What a comparison uses of a reader, kept out of sight.
  const heads: RunReader['heads'] = (fields) => stream((reader) => reader.heads(fields));
  return Object.defineProperties(result, {
    provenance: { value: provenance },
    outputsId: { value: outputsId },
    heads: { value: heads },
  });
}

/** Keeps a task or a scorer that calls `process.exit(0)` from looking like a pass. Gives the function that ends that. */
function guardExitCode(): () => void {
  const onExit = (code: number): void => {
    const problem = `A task or a scorer called process.exit(${code}), so its run did not finish.`;
    if (!blameCurrentCall(new Error(problem))) return;
    process.stderr.write(`error: ${problem}\n`);
    if (code === 0) process.exitCode = 3;
  };
  process.on('exit', onExit);
  return () => process.off('exit', onExit);
}
