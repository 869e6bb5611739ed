import { AsyncLocalStorage } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import type { Client } from '@temporalio/client';
import type { NativeConnection, Worker, WorkerOptions } from '@temporalio/worker';
import { evalsError, messageOf } from '../errors/errors';
import { warn } from '../errors/warn';

/** Temporal's own, such as `workflowsPath`, `activities` and `plugins`. The task chooses the queue. */
export type AgentWorkerOptions = Omit<WorkerOptions, 'taskQueue'>;

/** Only one worker of a deployment hears that a run has closed. The others go by this. */
const IDLE_MS = 300_000;

interface Running {
  worker: Promise<Worker>;
  ended: Promise<void>;
  rows: number;
  idle?: NodeJS.Timeout;
}

/** The workers that a `workflowTask` runs itself: one for each run, on a queue that is that run's alone. */
export class PrivateWorkers {
  private readonly byQueue = new Map<string, Running>();
  /** A worker outlives the row that starts it, so its callbacks must not pass for that row's. */
  private readonly outsideRows = AsyncLocalStorage.snapshot();

  /** @param client The task's own, whose namespace and data converter are then the worker's defaults. */
  constructor(
    private readonly options: AgentWorkerOptions,
    private readonly client?: Client,
  ) {}

  /**
   * Has a worker poll the queue until `release`.
   *
   * @param host The client of the evaluation's worker, whose connection it shares.
   */
  hold(taskQueue: string, host: Client | undefined): { worker: Promise<Worker>; release: () => void } {
    const running = this.byQueue.get(taskQueue) ?? this.outsideRows(() => this.start(taskQueue, host));
    clearTimeout(running.idle);
    running.rows++;
    const release = (): void => {
      if (--running.rows === 0) running.idle = setTimeout(() => void this.stop(taskQueue), IDLE_MS).unref();
    };
    return { worker: running.worker, release };
  }

  async stop(taskQueue: string): Promise<void> {
    const running = this.byQueue.get(taskQueue);
    if (running === undefined) return;
    clearTimeout(running.idle);
    const worker = await running.worker.catch(() => undefined);
    if (worker?.getState() === 'RUNNING') worker.shutdown();
    await running.ended;
  }

  readonly stopAll = async (): Promise<void> => {
    await Promise.all([...this.byQueue.keys()].map((taskQueue) => this.stop(taskQueue)));
  };

  private start(taskQueue: string, host: Client | undefined): Running {
    const worker = this.create(taskQueue, host).catch((error: unknown) => {
      throw evalsError('NoAgentWorker', `workflowTask cannot start its worker: ${messageOf(error)}`, { cause: error });
    });
    const ended = worker
      .then(
        (created) => created.run(),
        () => undefined,
      )
      .catch((error: unknown) => warn(`The worker of a workflowTask did not end cleanly: ${messageOf(error)}`))
      .finally(() => this.byQueue.delete(taskQueue));
    const running = { worker, ended, rows: 0 };
    this.byQueue.set(taskQueue, running);
    return running;
  }

  private async create(taskQueue: string, host: Client | undefined): Promise<Worker> {
    const options = {
      connection: host?.connection as NativeConnection | undefined,
      namespace: (this.client ?? host)?.options.namespace,
      dataConverter: (this.client ?? host)?.options.dataConverter,
      // This long, a killed worker holds up its workflows.
      stickyQueueScheduleToStartTimeout: 3000,
      shutdownGraceTime: 2000,
      shutdownForceTime: 5000,
      ...this.options,
      taskQueue,
    };
    const { Worker } = await import('@temporalio/worker');
    return Worker.create(await withBundle(options));
  }
}

const BUNDLE_SCRIPT = `
  const { bundleWorkflowCode, DefaultLogger } = require(process.argv[1]);
  bundleWorkflowCode({ ...JSON.parse(process.argv[2]), logger: new DefaultLogger('ERROR') }).then(
    ({ code }) => process.stdout.write(code),
    (error) => { console.error(error.message); process.exitCode = 1; },
  );`;

/**
 * Bundles the workflows in a process of its own, because webpack cannot run inside Jest, where `evaluate()` may be.
 * Plugins and hooks are functions, which cannot go there, so with those the worker bundles for itself.
 */
async function withBundle(options: WorkerOptions): Promise<WorkerOptions> {
  const { workflowsPath, bundlerOptions, interceptors, ...rest } = options;
  if (!workflowsPath || rest.workflowBundle || rest.plugins?.length || bundlerOptions?.webpackConfigHook)
    return options;
  const { workflowModules: workflowInterceptorModules, ...otherInterceptors } = interceptors ?? {};
  const { payloadConverterPath, failureConverterPath } = rest.dataConverter ?? {};
  const given = {
    workflowsPath,
    workflowInterceptorModules,
    payloadConverterPath,
    failureConverterPath,
    ...bundlerOptions,
  };
  const args = ['-e', BUNDLE_SCRIPT, require.resolve('@temporalio/worker'), JSON.stringify(given)];
  const code = await new Promise<string>((resolve, reject) => {
    execFile(process.execPath, args, { maxBuffer: Infinity }, (error, stdout, stderr) => {
      if (error === null) resolve(stdout);
      else reject(new Error(stripVTControlCharacters(stderr).trim().slice(0, 2000) || error.message));
    });
  });
  return { ...rest, interceptors: otherInterceptors, workflowBundle: { code } };
}
