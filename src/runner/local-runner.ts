import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { ApplicationFailure, Client } from '@temporalio/client';
import type { Cleanup } from '../client/cleanup';
import { awaitEnding } from '../client/run-ending';
import { RunHandle } from '../client/run-handle';
import { keyOf, type RunRequest } from '../client/run-input';
import type { Session } from '../client/session';
import { checkRunId, startRun, stillRunning } from '../client/start-run';
import { describeWorkflow, hasPollers } from '../client/workflow-status';
import type { Catalog, Definition } from '../definitions/definition';
import { evalsError } from '../errors/errors';
import { COMMAND_QUEUE_PREFIX, isCommandQueue } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import { holderName, Lease, runLease } from '../store/leases';
import type { Store } from '../store/store';
import type { TemporalTarget } from '../temporal-server/temporal-target';
import { createWorker, installRuntime } from '../worker/worker';
import type { Runner } from './run-group';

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
  readonly isLocal = true;
  /** By run id. */
  private readonly leases = new Map<string, Lease>();

  private constructor(
    readonly catalog: Catalog,
    private readonly client: Client,
    private readonly store: Store,
    private readonly taskQueue: string,
    private readonly holder: string,
    private readonly cleanup: Cleanup,
    /** Rejects when the worker or its embedded server fails. */
    private readonly broken: Promise<never>,
  ) {}

  /** It works until the session ends. */
  static async open(session: Session, options: LocalRunnerOptions): Promise<LocalRunner> {
    const { target, definitions = [], taskQueue = newCommandQueue(), pid = process.pid } = options;
    const { cleanup, storeLocation } = session;
    const store = await session.store();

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
    return new LocalRunner(catalog, client, store, taskQueue, holderName(pid, taskQueue), cleanup, broken);
  }

  /** Runs the code of workflows and steps once, which is slow the first time, by asking for an evaluation that it lacks. */
  async warmUp(): Promise<void> {
    const { client, taskQueue } = this;
    const args = [{ evaluation: 'warm-up' }];
    const refusal = client.workflow.execute('runEvaluation', { taskQueue, workflowId: taskQueue, args });
    await Promise.race([refusal.catch(() => undefined), this.broken]);
  }

  /** It refuses a run that a live command has, and takes over from one that is gone. */
  async start(request: RunRequest): Promise<RunHandle> {
    const { store, client, taskQueue, holder } = this;
    const id = checkRunId(request.id);
    // With embedded servers, the store is all that two commands have in common.
    const lease = await store.leases.acquire(runLease(id), { holder });
    if (!(lease instanceof Lease)) throw stillRunning(id, `, in process ${lease.pid} on ${lease.host}`);
    this.leases.set(id, lease);
    this.cleanup.add(() => lease.release());

    const workflow = await describeWorkflow(client, id);
    if (workflow?.taskQueue === taskQueue) {
      // An earlier process of this command began it. If this fails, Temporal notices that death some seconds later.
      await reportDeadWorker(client, id).catch(() => undefined);
      return new RunHandle(client.workflow.getHandle(id), taskQueue);
    }
    if (workflow?.status.name === 'RUNNING' && isCommandQueue(workflow.taskQueue)) {
      // The lease tells only of commands that use this store.
      const isOfThisStore = (await store.runs.find(id))?.spec.taskQueue === workflow.taskQueue;
      if (!isOfThisStore && (await hasPollers(client, workflow.taskQueue)))
        throw stillRunning(id, ' in this Temporal namespace, with another store');
      await client.workflow.getHandle(id, workflow.runId).terminate('Its command is gone. A new pass takes over.');
    }
    return startRun(client, request, { taskQueue, ifOpen: 'refuse' });
  }

  async ending(handle: RunHandle, { id, input }: RunRequest): Promise<RunSummary> {
    const lease = this.leases.get(id) as Lease;
    const ended = handle.result();
    await Promise.race([Promise.allSettled([ended]), lease.lost.aborted || once(lease.lost, 'abort'), this.broken]);
    // Whatever this command's own workflow says by now, the run's ending is the other command's to tell.
    if (!(await lease.isHeld().catch(() => true))) {
      const workflow = await describeWorkflow(this.client, id);
      if (workflow?.status.name === 'RUNNING' && workflow.taskQueue === this.taskQueue)
        await this.client.workflow.getHandle(id, workflow.runId).terminate('Another command has taken over.');
      const cause = `Another command took over run "${id}" while this one was suspended or blocked.`;
      throw evalsError('RunInProgress', `${cause} To see how it stands, run "temporal-evals show ${id}".`);
    }
    return awaitEnding(id, ended, keyOf(input), this.store);
  }
}

/** `PENDING_ACTIVITY_STATE_STARTED`. */
const STARTED = 2;

/**
 * Tells Temporal that a workflow's only other worker is dead, which spares the wait for its timeouts.
 *
 * @param client Has the identity of the worker that lives, as both take theirs from the process.
 */
async function reportDeadWorker(client: Client, workflowId: string): Promise<void> {
  const { namespace, identity } = client.options;
  await client.workflowService.resetStickyTaskQueue({ namespace, execution: { workflowId } });
  const { runId, raw } = await client.workflow.getHandle(workflowId).describe();
  const lost = (raw.pendingActivities ?? []).filter(
    ({ state, lastWorkerIdentity }) => Number(state) === STARTED && lastWorkerIdentity !== identity,
  );
  const failure = ApplicationFailure.create({ type: 'WorkerLost', message: 'The process of its worker ended' });
  failure.stack = '';
  await Promise.allSettled(
    lost.map(({ activityId }) => client.activity.fail({ workflowId, runId, activityId: activityId ?? '' }, failure)),
  );
}
