import type { Client } from '@temporalio/client';
import { readRows } from '../datasets/read-rows';
import type { RowInput } from '../datasets/row';
import type { Evaluation } from '../definitions/evaluation';
import { evalsError, invalidInput } from '../errors/errors';
import type { Matrix } from '../runs/variants';
import { DEFAULT_TASK_QUEUE, describeIssues, evaluationInput, isCommandQueue } from '../steps/inputs';
import { findJsonProblem } from '../text/json';
import { variantRequests } from './matrix';
import { Monitors } from './monitors';
import { RunHandle } from './run-handle';
import { readInput, type RunRequest } from './run-input';
import { newRunId, startRun } from './start-run';
import { describeWorkflow } from './workflow-status';

/** Temporal refuses a payload over 2 MB, and the rows travel in two: the workflow's input and a step's. */
const MAX_INPUT_BYTES = 1_500_000;

export interface EvalsClientOptions {
  /** Your Temporal client, with its namespace, data converter and interceptors. */
  client: Client;
  /** Where the workers with `evalsPlugin` poll. Default: `temporal-evals`. */
  taskQueue?: string;
}

export interface StartOptions<Data extends RowInput = RowInput, GivenParams = unknown> {
  /** An open run with this id is followed, and a closed one is continued. Default: a new id. */
  id?: string | undefined;
  params?: GivenParams;
  /** Replaces the dataset. */
  rows?: readonly Data[];
  /** For finding the run again, as in `KEY@latest:branch=main`. */
  labels?: Record<string, string>;
  /** Takes the rows with these ids. */
  only?: string[];
  /** Takes the rows whose metadata field or variable of each name has that value, or one of those values. */
  where?: Record<string, string | number | boolean | (string | number | boolean)[]>;
  /** Takes the rows that failed or were errors in this run: an id, `@latest` or a bundle's folder on the worker. */
  failedIn?: string;
  /** Takes the first rows only, of those that are chosen. */
  limit?: number;
  /** Takes this many of them, in a fixed random order. */
  sample?: number;
  /** Stops once the verdict is settled, and leaves the other rows pending. Default: as the definition says. */
  stopEarly?: boolean;
  /** Runs each row this often. Default: as the definition says. */
  trials?: number;
  /** Turns the cache on or off. Default: as the definition says. */
  cache?: boolean;
  /** Compares the run with this one: an id, `@latest`, `@latest:label=value` or a bundle's folder on the worker. */
  baseline?: string;
  /** The significance level of the comparison, and of stopping early. Default: 0.05. */
  alpha?: number;
  /** The share of the baseline's rows that must pair by id. Default: 0.8. */
  minPaired?: number;
  /** Turns providers' batch APIs on or off. `poll` is how often it asks for a batch. Default: as the definition says. */
  batchApi?: boolean | { poll?: number | string };
  /** Continues the run with this id although its configuration has changed. */
  allowChanged?: boolean;
}

export interface MatrixOption<GivenParams = unknown> {
  /** Lists of values by param, for at most 100 combinations. Each is a run whose id is `id` and then its values. */
  matrix: Matrix<GivenParams>;
}

/**
 * Starts and follows runs on deployed workers. It talks to Temporal only, and needs no access to the store.
 *
 * ```ts
 * const evals = new EvalsClient({ client });
 * const run = await evals.start('support-qa', { id: `support-qa-${commit}` });
 * const { passed } = await run.result();
 * ```
 */
export class EvalsClient {
  readonly monitors: Monitors;
  private readonly client: Client;
  private readonly taskQueue: string;

  constructor({ client, taskQueue = DEFAULT_TASK_QUEUE }: EvalsClientOptions) {
    this.client = client;
    this.taskQueue = taskQueue;
    this.monitors = new Monitors(client, taskQueue);
  }

  /** Starts a run for each combination of the matrix's values, and gives their handles in that order. */
  start<Data extends RowInput, GivenParams>(
    evaluation: string | Evaluation<Data, GivenParams>,
    options: StartOptions<NoInfer<Data>, Partial<NoInfer<GivenParams>>> & MatrixOption<NoInfer<GivenParams>>,
  ): Promise<RunHandle[]>;
  /** Starts a run. A definition in place of its key types `params` and `rows`. Passed rows enter the workflow's history. */
  start<Data extends RowInput, GivenParams>(
    evaluation: string | Evaluation<Data, GivenParams>,
    options?: StartOptions<NoInfer<Data>, NoInfer<GivenParams>>,
  ): Promise<RunHandle>;
  async start(
    evaluation: string | { key: string },
    { id, matrix, ...options }: StartOptions & { matrix?: unknown } = {},
  ): Promise<RunHandle | RunHandle[]> {
    const key = typeof evaluation === 'string' ? evaluation : evaluation.key;
    const input = evaluationInput.safeParse({ ...options, evaluation: key });
    if (!input.success) throw invalidInput(`Cannot start "${key}": ${describeIssues(input.error)}`);
    await checkPayload(options);
    const request = { id: id ?? newRunId(key), input: input.data };
    const start = (one: RunRequest) => startRun(this.client, one, { taskQueue: this.taskQueue, ifOpen: 'follow' });
    if (matrix === undefined) return start(request);
    const handles = [];
    for (const variant of variantRequests(request.id, request.input, matrix)) handles.push(await start(variant));
    return handles;
  }

  getHandle(runId: string): RunHandle {
    return new RunHandle(this.client.workflow.getHandle(runId));
  }

  /** Redoes a closed run's errors and pending rows on its own task queue. Temporal must still hold its history. */
  async retry(
    runId: string,
    {
      allowChanged,
      cache,
      batchApi,
      baseline,
    }: Pick<StartOptions, 'allowChanged' | 'cache' | 'batchApi' | 'baseline'> = {},
  ): Promise<RunHandle> {
    const workflow = await describeWorkflow(this.client, runId);
    if (workflow === undefined || !['runEvaluation', 'runMonitor'].includes(workflow.type)) {
      throw evalsError(
        'RunNotFound',
        `Temporal has no run "${runId}". If its history has expired, start that id again.`,
      );
    }
    if (isCommandQueue(workflow.taskQueue)) {
      throw invalidInput(`Run "${runId}" had a worker of its own, which is gone. Use "temporal-evals retry ${runId}".`);
    }
    const input = await readInput(this.client, runId);
    // The latest execution may be a start that was refused, so its input counts only if the run never began.
    const changes = {
      allowChanged,
      cache,
      ...(batchApi !== undefined && { batchApi }),
      ...(baseline !== undefined && { baseline }),
    };
    const again = 'monitor' in input ? input : { ...input, ...changes, retry: true };
    return startRun(this.client, { id: runId, input: again }, { taskQueue: workflow.taskQueue, ifOpen: 'refuse' });
  }

  cancel(runId: string): Promise<void> {
    return this.getHandle(runId).cancel();
  }
}

/** The payload converter would turn a Date into text and NaN into null, so the worker could no longer refuse them. */
async function checkPayload({ params, rows }: Pick<StartOptions, 'params' | 'rows'>): Promise<void> {
  const problem = findJsonProblem(params ?? {}, 'params');
  if (problem !== undefined) throw invalidInput(problem);
  let bytes = 0;
  for await (const { index } of rows === undefined
    ? []
    : readRows(rows, { baseDir: '.', signal: new AbortController().signal })) {
    bytes += Buffer.byteLength(JSON.stringify(rows?.[index]));
    if (bytes > MAX_INPUT_BYTES) {
      throw invalidInput(
        `Passed rows may take 1.5 MB, and row ${index + 1} goes past that. Put them in the definition's dataset.`,
      );
    }
  }
}
