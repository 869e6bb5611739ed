import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import type { Catalog, Definition } from '../../definitions/definition';
import type { TemporalTarget } from '../../server/temporal-target';
import { COMMAND_QUEUE_PREFIX } from '../../steps/inputs';
import type { RunSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import type { Cleanup } from '../cleanup';
import { holdLease } from '../command-lease';
import { reportDeadWorker } from './dead-worker';
import { awaitEnding } from '../run-ending';
import { RunHandle } from '../run-handle';
import { keyOf, type RunRequest } from '../run-input';
import type { Session } from '../session';
import { checkRunId, startRun } from '../start-run';
import type { Runner } from './run-group';
import { takeOver } from './take-over';
import { createWorker, installRuntime } from '../worker';
import { describeWorkflow } from '../workflow-status';

export interface LocalRunnerOptions {
  target: TemporalTarget;
  /** Default: none, until some are added to the runner's catalog. */
  definitions?: readonly Definition[];
  /** Default: a new one. */
  taskQueue?: string;
  /** The process that stands for the command. Default: this one. */
  pid?: number;
}

export const newCommandQueue = (): string => COMMAND_QUEUE_PREFIX + randomUUID();

/** A worker with a task queue of its own, so that the definitions given here are the code that runs. */
export class LocalRunner implements Runner {
  private constructor(
    readonly catalog: Catalog,
    private readonly client: Client,
    private readonly store: Store,
    private readonly taskQueue: string,
    private readonly cleanup: Cleanup,
    /** Rejects when the worker or its embedded server fails. */
    private readonly broken: Promise<never>,
  ) {}

  /** It works until the session ends. */
  static async open(session: Session, options: LocalRunnerOptions): Promise<LocalRunner> {
    const { target, definitions = [], taskQueue = newCommandQueue(), pid = process.pid } = options;
    const { cleanup, storeLocation } = session;
    const store = await session.store();
    cleanup.add(await holdLease(store, taskQueue, pid));

    await installRuntime({ logLevel: 'ERROR' });
    const settings = { taskQueue, definitions, store: storeLocation, graceMs: 0 };
    const { worker, connection, catalog } = await createWorker(target, settings);
    cleanup.add(() => connection.close());
    const working = worker.run();
    cleanup.add(() => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return working;
    });

    const broken = new Promise<never>((_, reject) => {
      working.then(() => reject(new Error('The worker has stopped.')), reject);
      target.embedded?.crashed.catch(reject);
    });
    broken.catch(() => undefined);
    const client = new Client({ connection, namespace: target.namespace });
    return new LocalRunner(catalog, client, store, taskQueue, cleanup, broken);
  }

  /** Runs the code of workflows and steps once, which is slow the first time, by asking for an evaluation that it lacks. */
  async warmUp(): Promise<void> {
    const { client, taskQueue } = this;
    const args = [{ evaluation: 'warm-up' }];
    const refusal = client.workflow.execute('runEvaluation', { taskQueue, workflowId: taskQueue, args });
    await Promise.race([refusal.catch(() => undefined), this.broken]);
  }

  /** It also takes up a run that a process which has died began on this task queue. */
  async start(request: RunRequest): Promise<RunHandle> {
    const { store, client, taskQueue } = this;
    const id = checkRunId(request.id);
    this.cleanup.add(await takeOver(store, client, id, taskQueue));
    if ((await describeWorkflow(client, id))?.taskQueue !== taskQueue)
      return startRun(client, request, { taskQueue, ifOpen: 'refuse' });
    // If this fails, Temporal notices the death by itself, some seconds later.
    await reportDeadWorker(client, id).catch(() => undefined);
    return new RunHandle(client.workflow.getHandle(id));
  }

  ending(handle: RunHandle, { input }: RunRequest): Promise<RunSummary> {
    return Promise.race([awaitEnding(handle, keyOf(input), this.store), this.broken]);
  }
}
