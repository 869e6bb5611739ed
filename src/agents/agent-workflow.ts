/* eslint-disable @typescript-eslint/no-unsafe-enum-assignment, @typescript-eslint/no-unsafe-enum-comparison -- The client does not export Temporal's enums. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { classify } from '../engine/allow-list';
import { evalsError } from '../errors/errors';
import { isRecord } from '../text/json';
import { ask, decoderOf, isNotFound } from './cluster';
import { causesOf, type Failure, failureText, toError } from './failures';
import { type Execution, millisOf, type ProtoFailure } from './history';

/** Marks a workflow that a `workflowTask` gave up. Whatever it returned after that is no row's output. */
export const STOP_REASON = 'temporal-evals no longer waits for this workflow';

const CHECK_MS = { first: 1000, longest: 5000 };
/** How long a queue may go unpolled. Once its workers have answered, a gap is likely to be a deploy. */
const UNPOLLED_MS = { unproven: 6000, proven: 60_000 };
/** How long a cancelled agent gets to clean up before it is terminated. */
const CANCEL_GRACE_MS = 4000;

// Values of Temporal's enums.
/** Running, continued as new, and paused. */
const OPEN_STATUSES = [1, 6, 8];
const CLOSE_EVENT_ONLY = 2;
const SCHEDULED = 1;
const QUEUE_TYPE = { workflow: 1, activity: 2 };
/** A worker's unhandled error, and code that is not deterministic. The server's own causes pass. */
const CODE_FAULTS = [14, 24];

/** In the words of each SDK. */
const UNKNOWN_WORKFLOW =
  /no such function is exported|is not registered|unable to find workflow type|unknown workflow type/i;
const UNKNOWN_ACTIVITY = /^Activity .{0,300}not registered|^unable to find activityType/i;

type Description = Awaited<ReturnType<Client['workflowService']['describeWorkflowExecution']>>;
type PendingActivity = Description['pendingActivities'][number];

export const isUnknownActivity = (failure: Failure): boolean =>
  causesOf(failure).some(({ message }) => UNKNOWN_ACTIVITY.test(message));

export const noWorkerKnows = (kind: string, type: string, taskQueue: string): Error =>
  evalsError('NoAgentWorker', `no worker of task queue "${taskQueue}" knows the ${kind} type "${type}"`);

/** One workflow of an agent, from its start until it has closed. */
export class AgentWorkflow {
  /** What its activities were last seen to fail with, which is why it may be slow. */
  retrying?: string;
  /** By this process's clock, when each task that no worker has taken was first seen. */
  private readonly waitingSince = new Map<string, number>();
  private readonly seenFailing = new Set<string>();
  private readonly namespace;

  /** @param provenQueues The task queues whose workers have answered this task. It adds to them. */
  constructor(
    private readonly client: Client,
    readonly workflowId: string,
    private readonly provenQueues = new Set<string>(),
  ) {
    this.namespace = client.options.namespace;
  }

  /** Does nothing if it has been started before, whether or not it has closed since. */
  async start(type: string, options: { taskQueue: string; args: unknown[]; staticSummary?: string }): Promise<void> {
    const once = { workflowId: this.workflowId, workflowIdReusePolicy: 'REJECT_DUPLICATE' } as const;
    try {
      await ask(this.client.workflow.start(type, { ...options, ...once }));
    } catch (error) {
      if (!isRecord(error) || error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    }
  }

  /** Gives nothing if the server does not have this workflow. */
  async latestRun(): Promise<(Execution & { isOpen: boolean }) | undefined> {
    const { namespace, workflowId } = this;
    const description = await unlessGone(this.describe(workflowId));
    const runId = description?.workflowExecutionInfo?.execution?.runId ?? '';
    return description && { namespace, workflowId, runId, isOpen: isOpen(description) };
  }

  /** Gives its last run once it has closed. Temporal would wait for ever on what cannot go on, so that throws. */
  async closed(signal: AbortSignal, { checks = true } = {}): Promise<Execution> {
    const done = new AbortController();
    const waiting = AbortSignal.any([signal, done.signal]);
    let poll: Promise<unknown> | undefined;
    try {
      for (let waitMs = CHECK_MS.first; ; waitMs = Math.min(waitMs * 1.5, CHECK_MS.longest)) {
        poll ??= this.pollForClose(waiting).finally(() => (poll = undefined));
        await Promise.race([poll, sleep(waitMs, undefined, { signal: waiting })]);
        const description = await this.describe(this.workflowId);
        const runId = description.workflowExecutionInfo?.execution?.runId ?? '';
        if (!isOpen(description)) return { namespace: this.namespace, workflowId: this.workflowId, runId };
        if (!checks) continue;
        this.retrying = undefined;
        for await (const each of this.withOpenChildren(description)) await this.check(each);
      }
    } finally {
      done.abort();
    }
  }

  /** Cancels it, and terminates what is left of it and of its children after a grace. Gives whether it was open. */
  async stop(graceMs = CANCEL_GRACE_MS, reason = STOP_REASON): Promise<boolean> {
    const { workflowService } = this.client;
    const request = (workflowId: string) => ({
      namespace: this.namespace,
      workflowExecution: { workflowId },
      reason,
    });
    const description = await unlessGone(this.describe(this.workflowId));
    if (description === undefined || !isOpen(description)) return false;
    // A child may be set to outlive its parent, and can be found only while the parent is open.
    const ids = [];
    for await (const { workflowExecutionInfo: info } of this.withOpenChildren(description))
      ids.push(info?.execution?.workflowId ?? '');

    if (graceMs > 0) {
      const cancel = { ...request(this.workflowId), requestId: randomUUID() };
      await unlessGone(ask(workflowService.requestCancelWorkflowExecution(cancel)));
      await this.closed(AbortSignal.timeout(graceMs), { checks: false }).catch(() => undefined);
    }
    for (const id of ids) await unlessGone(ask(workflowService.terminateWorkflowExecution(request(id))));
    return true;
  }

  private pollForClose(signal: AbortSignal): Promise<unknown> {
    const { client, namespace, workflowId } = this;
    const request = {
      namespace,
      execution: { workflowId },
      waitNewEvent: true,
      historyEventFilterType: CLOSE_EVENT_ONLY,
    };
    return ask(client.withAbortSignal(signal, () => client.workflowService.getWorkflowExecutionHistory(request)));
  }

  private describe(workflowId: string): Promise<Description> {
    const { client, namespace } = this;
    return ask(client.workflowService.describeWorkflowExecution({ namespace, execution: { workflowId } }));
  }

  private async *withOpenChildren(description: Description): AsyncIterable<Description> {
    yield description;
    for (const { workflowId, runId } of description.pendingChildren) {
      const child = workflowId && runId ? await unlessGone(this.describe(workflowId)) : undefined;
      if (child !== undefined && isOpen(child)) yield* this.withOpenChildren(child);
    }
  }

  private async check(description: Description): Promise<void> {
    const { workflowExecutionInfo: info, pendingWorkflowTask: task, pendingActivities } = description;
    const taskQueue = description.executionConfig?.taskQueue?.name ?? '';
    const isUntouched = Number(info?.historyLength) <= 2 && task?.state === SCHEDULED;
    if (isUntouched) await this.checkPolled('workflow', taskQueue, info?.type?.name, millisOf(task.scheduledTime));
    else this.provenQueues.add(`workflow ${taskQueue}`);
    if ((task?.attempt ?? 0) > 1) await this.checkFailingTask(description, taskQueue);
    for (const activity of pendingActivities)
      await this.checkActivity(activity, taskQueue, info?.execution?.workflowId);
  }

  /** The server lists a poller for minutes after it has gone, so only a poll since the task was scheduled counts. */
  private async checkPolled(
    kind: keyof typeof QUEUE_TYPE,
    name: string,
    type: unknown,
    scheduledMs: number,
  ): Promise<void> {
    const key = `${kind} ${name} ${scheduledMs}`;
    const since = this.waitingSince.get(key) ?? performance.now();
    this.waitingSince.set(key, since);
    if (performance.now() - since < UNPOLLED_MS[this.provenQueues.has(`${kind} ${name}`) ? 'proven' : 'unproven'])
      return;

    const request = { namespace: this.namespace, taskQueue: { name }, taskQueueType: QUEUE_TYPE[kind] };
    const { pollers } = await ask(this.client.workflowService.describeTaskQueue(request));
    // A worker whose slots are all taken by long activities does not poll, and is there all the same.
    if (pollers.some(({ lastAccessTime }) => kind === 'activity' || millisOf(lastAccessTime) >= scheduledMs)) return;
    throw evalsError(
      'NoAgentWorker',
      `no worker polls task queue "${name}" in namespace "${this.namespace}" for the ${kind} "${String(type)}". ` +
        "Start the agent's worker there, or give workflowTask the option `worker`",
    );
  }

  /** An error in a workflow's own code fails only its task, which Temporal tries again until the code is mended. */
  private async checkFailingTask({ workflowExecutionInfo: info }: Description, taskQueue: string): Promise<void> {
    const { client, namespace } = this;
    const request = { namespace, execution: info?.execution, maximumPageSize: 20 };
    const { history } = await ask(client.workflowService.getWorkflowExecutionHistoryReverse(request));
    const event = history?.events?.find(
      (each) => each.workflowTaskFailedEventAttributes ?? each.workflowTaskCompletedEventAttributes,
    );
    const failed = event?.workflowTaskFailedEventAttributes;
    if (!failed || !CODE_FAULTS.includes(failed.cause ?? 0)) return;
    // Another worker of the queue may do better, so it gets until the next check.
    const key = `${info?.execution?.runId ?? ''} ${String(event.eventId)}`;
    if (!this.seenFailing.has(key)) return void this.seenFailing.add(key);

    const text = failureText(await this.decode(failed.failure, info?.execution?.workflowId));
    if (UNKNOWN_WORKFLOW.test(text)) throw noWorkerKnows('workflow', info?.type?.name ?? '', taskQueue);
    throw evalsError('WorkflowFailed', `The workflow is stuck on an error in its own code: ${text}`);
  }

  private async checkActivity(activity: PendingActivity, ownQueue: string, workflowId?: string | null): Promise<void> {
    const { state, attempt, maximumAttempts, lastFailure, activityOptions, activityId } = activity;
    const [type, taskQueue] = [activity.activityType?.name ?? '', activityOptions?.taskQueue?.name ?? ownQueue];
    if (state !== SCHEDULED || attempt !== 1) this.provenQueues.add(`activity ${taskQueue}`);
    else await this.checkPolled('activity', taskQueue, type, millisOf(activity.scheduledTime));
    if (!lastFailure) return;

    const failure = await this.decode(lastFailure, workflowId, activityId ?? undefined);
    this.retrying = `Its activity "${type}" keeps failing: ${failureText(failure)}`;
    // With a limit on its attempts, the agent gets the failure, and may deal with it.
    if (maximumAttempts || (attempt ?? 0) < 3) return;
    if (isUnknownActivity(failure)) throw noWorkerKnows('activity', type, taskQueue);
    const error = toError(failure, this.retrying);
    if (classify(error).shared) throw error;
  }

  private decode(failure: ProtoFailure, owner?: string | null, activityId?: string): Promise<Failure> {
    const [namespace, workflowId] = [this.namespace, owner ?? this.workflowId];
    const context =
      activityId === undefined
        ? ({ type: 'workflow', namespace, workflowId } as const)
        : ({ type: 'activity', namespace, workflowId, activityId, isLocal: false } as const);
    return decoderOf(this.client).failure(failure, context, `workflow "${workflowId}"`);
  }
}

const isOpen = ({ workflowExecutionInfo }: Description): boolean =>
  OPEN_STATUSES.includes(workflowExecutionInfo?.status ?? 0);

/** Temporal answers "not found" for a workflow that has closed, too. */
const unlessGone = <Value>(call: Promise<Value>): Promise<Value | undefined> =>
  call.catch((error: unknown) => {
    if (isNotFound(error)) return undefined;
    throw error;
  });
