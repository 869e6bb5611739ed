import { evalsError } from '../errors/errors';
import { type Json, parseJson } from '../text/json';
import { nameOf, objectOf } from '../traces/conventions/values';
import type { WorkflowStatus } from '../traces/workflow-runs';
import type { Failure } from './failures';
import {
  type Decoder,
  type DecodingContext,
  type Execution,
  type HistoryEvent,
  millisOf,
  type Payloads,
  type ProtoFailure,
  textOf,
} from './history';
import { type ActivityReader, type Outcome, type Step, Trajectory, UnknownReply } from './trajectory';
import { type Turn, Turns } from './turns';

/** What one history tells, with none of its bulk. */
export interface WorkflowRun extends Execution {
  type: string;
  taskQueue: string;
  status: WorkflowStatus;
  startMs: number;
  endMs: number;
  args: Json[];
  result?: Json;
  failure?: Failure;
  /** Each activity that failed for good, whether or not the workflow went on. */
  activityFailures: { type: string; failure: Failure }[];
  /** The reason that was given for cancelling or terminating it. */
  stopReason?: string;
  /** Of a chat whose turns are updates. */
  lastTurn?: Turn;
  trajectory: Trajectory;
  /** The run that continued as this one. */
  previousRunId?: string;
  /** The run that follows it, by continue-as-new or by its retry policy. */
  nextRunId?: string;
  firstRunId: string;
  /** Whether a reset made it. */
  isReset?: true;
  parentRunId?: string;
  rootRunId?: string;
  children: Child[];
}

/** A child's first run. */
interface Child extends Execution {
  /** The run whose ending its parent was told of. */
  lastRunId?: string;
}

export interface Reading {
  decoder: Decoder;
  read?: ActivityReader | undefined;
}

/** The values of `ContinueAsNewInitiator`, as numbers and as JSON, by which a run starts afresh. */
const RETRY_OR_CRON = /^[23]$|retry|cron/i;

/** Reads the events of one run as they come. A file does not say which execution it is of, except in its events. */
export async function readRun(
  events: AsyncIterable<HistoryEvent>,
  reading: Reading,
  execution?: Execution,
): Promise<WorkflowRun> {
  let reader: RunReader | undefined;
  for await (const event of events) {
    reader ??= new RunReader(event, reading, execution);
    await reader.add(event);
  }
  if (reader === undefined) throw evalsError('UnreadableHistory', 'The history has no events.');
  return reader.finish();
}

interface Pending {
  step: Step;
  context: DecodingContext;
}

class RunReader {
  private readonly run: WorkflowRun;
  private readonly decoder: Decoder;
  private readonly context: DecodingContext;
  /** By the id of the event that scheduled each. */
  private readonly pending = new Map<string, Pending>();
  /** By the id of the event that initiated each. */
  private readonly children = new Map<string, Child>();
  private readonly turns: Turns;
  private eventId = 0;

  constructor(first: HistoryEvent, { decoder, read }: Reading, execution?: Execution) {
    const started = first.workflowExecutionStartedEventAttributes;
    if (!started) throw evalsError('UnreadableHistory', 'The history does not begin with the start of a workflow.');
    const {
      namespace = '',
      workflowId = started.workflowId ?? '',
      runId = started.originalExecutionRunId ?? '',
    } = execution ?? {};
    const isFresh = RETRY_OR_CRON.test(String(started.initiator));
    this.decoder = decoder;
    this.context = { type: 'workflow', namespace, workflowId };
    this.run = {
      namespace,
      workflowId,
      runId,
      type: started.workflowType?.name ?? '',
      taskQueue: started.taskQueue?.name ?? '',
      status: 'running',
      // A delayed start, a cron schedule and a retry policy all make a run wait before it may begin.
      startMs: millisOf(first.eventTime) + millisOf(started.firstWorkflowTaskBackoff),
      endMs: millisOf(first.eventTime),
      args: [],
      trajectory: new Trajectory(read),
      previousRunId: isFresh ? undefined : nameOf(started.continuedExecutionRunId),
      firstRunId: isFresh ? runId : (nameOf(started.firstExecutionRunId) ?? runId),
      parentRunId: nameOf(started.parentWorkflowExecution?.runId),
      rootRunId: nameOf(started.rootWorkflowExecution?.runId),
      children: [],
      activityFailures: [],
    };
    this.turns = new Turns(this.run.trajectory);
  }

  async add(event: HistoryEvent): Promise<void> {
    if (Number(event.eventId) !== ++this.eventId)
      throw evalsError('UnreadableHistory', `The history lacks ${this.place}, so it is not whole.`);
    this.run.endMs = millisOf(event.eventTime);
    await this.addWorkflowEvent(event);
    await this.addActivityEvent(event);
    await this.addChildEvent(event);
    const marker = event.markerRecordedEventAttributes;
    if (marker && /^(core_local_activity|LocalActivity)$/.test(marker.markerName ?? ''))
      await this.addLocalActivity(marker);
  }

  finish(): WorkflowRun {
    for (const { step } of this.pending.values()) this.end(step, {});
    return { ...this.run, lastTurn: this.turns.finish(), children: [...this.children.values()] };
  }

  private get place(): string {
    return `event ${this.eventId} of workflow "${this.run.workflowId}"`;
  }

  private values(payloads: Payloads, context = this.context): Promise<Json[]> {
    return this.decoder.values(payloads, context, this.place);
  }

  private async outcome(
    { result, failure }: { result?: Payloads; failure?: ProtoFailure },
    context = this.context,
  ): Promise<Outcome> {
    if (failure) return { failure: await this.decoder.failure(failure, context, this.place) };
    return { result: (await this.values(result, context))[0] ?? null };
  }

  private async addWorkflowEvent(event: HistoryEvent): Promise<void> {
    const { run } = this;
    const {
      workflowExecutionStartedEventAttributes: started,
      workflowExecutionUpdateAcceptedEventAttributes: asked,
      workflowExecutionUpdateCompletedEventAttributes: answered,
      workflowExecutionCancelRequestedEventAttributes: cancelRequest,
      workflowExecutionCompletedEventAttributes: completed,
      workflowExecutionFailedEventAttributes: failed,
      workflowExecutionTimedOutEventAttributes: timedOut,
      workflowExecutionContinuedAsNewEventAttributes: continued,
      workflowExecutionTerminatedEventAttributes: terminated,
    } = event;
    if (started) run.args = await this.values(started.input);
    if (asked) {
      const { meta, input } = asked.acceptedRequest ?? {};
      this.turns.accept(meta?.updateId ?? '', input?.name ?? '', await this.values(input?.args));
    }
    if (answered) {
      const { success: result, failure } = answered.outcome ?? {};
      this.turns.answer(answered.meta?.updateId ?? '', await this.outcome({ result, failure }));
    }
    // Up to here, it is a copy of the history of the run that was reset.
    const resetRunId = nameOf(event.workflowTaskFailedEventAttributes?.newRunId);
    if (resetRunId !== undefined) Object.assign(run, { runId: resetRunId, isReset: true });
    run.stopReason ??= nameOf(cancelRequest?.cause ?? terminated?.reason);
    run.nextRunId ??= nameOf((continued ?? failed ?? timedOut)?.newExecutionRunId);

    if (completed) Object.assign(run, { status: 'completed' }, await this.outcome(completed));
    else if (failed) Object.assign(run, { status: 'failed' }, await this.outcome(failed));
    else if (timedOut) run.status = 'timed out';
    else if (continued) run.status = 'continued';
    else if (terminated) run.status = 'terminated';
    else if (event.workflowExecutionCanceledEventAttributes) run.status = 'cancelled';
  }

  private async addActivityEvent(event: HistoryEvent): Promise<void> {
    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled) {
      const context = this.activityContext(scheduled.activityId, false);
      await this.schedule(scheduled.activityType?.name, scheduled.input, context, false);
    }
    const closed =
      event.activityTaskCompletedEventAttributes ??
      event.activityTaskFailedEventAttributes ??
      event.activityTaskTimedOutEventAttributes;
    if (closed) await this.close(closed.scheduledEventId, closed);
  }

  private async addChildEvent(event: HistoryEvent): Promise<void> {
    const initiated = event.startChildWorkflowExecutionInitiatedEventAttributes;
    if (initiated) {
      const { workflowId, workflowType, input } = initiated;
      const namespace = nameOf(initiated.namespace) ?? this.run.namespace;
      await this.schedule(
        workflowType?.name,
        input,
        { type: 'workflow', namespace, workflowId: workflowId ?? '' },
        true,
      );
    }
    const started = event.childWorkflowExecutionStartedEventAttributes;
    if (started) {
      const { workflowId, runId } = started.workflowExecution ?? {};
      const namespace = nameOf(started.namespace) ?? this.run.namespace;
      this.children.set(String(started.initiatedEventId), {
        namespace,
        workflowId: workflowId ?? '',
        runId: runId ?? '',
      });
    }
    const closed =
      event.childWorkflowExecutionCompletedEventAttributes ?? event.childWorkflowExecutionFailedEventAttributes;
    if (closed) await this.close(closed.initiatedEventId, closed);
    const ended =
      closed ??
      event.childWorkflowExecutionCanceledEventAttributes ??
      event.childWorkflowExecutionTimedOutEventAttributes ??
      event.childWorkflowExecutionTerminatedEventAttributes;
    const child = ended && this.children.get(String(ended.initiatedEventId));
    if (child) child.lastRunId = nameOf(ended.workflowExecution?.runId);
  }

  /** Each SDK writes the marker in its own way. Only Java's can hold the arguments. */
  private async addLocalActivity({
    details,
    failure,
    markerName,
  }: NonNullable<HistoryEvent['markerRecordedEventAttributes']>): Promise<void> {
    // The SDKs' shared core writes this past any codec.
    const [data] =
      markerName === 'LocalActivity'
        ? await this.values(details?.data ?? details?.type)
        : [parseJson(textOf(details?.data?.payloads?.[0]?.data))];
    const fields = objectOf(data);
    // A later marker has the attempt that follows the backoff.
    if (fields.backoff ?? fields.Backoff) return;
    const context = this.activityContext(nameOf(fields.activity_id ?? fields.ActivityID), true);
    const type = nameOf(fields.activity_type ?? fields.ActivityType ?? data) ?? '';
    const step = this.run.trajectory.begin(type, await this.values(details?.input, context), this.run.endMs);
    this.end(step, await this.outcome({ result: details?.result, failure }, context));
  }

  private activityContext(activityId: string | null | undefined, isLocal: boolean): DecodingContext {
    const { namespace, workflowId } = this.run;
    return { type: 'activity', namespace, workflowId, activityId: activityId ?? undefined, isLocal };
  }

  private async schedule(
    type: string | null | undefined,
    input: Payloads,
    context: DecodingContext,
    isChild: boolean,
  ): Promise<void> {
    const step = this.run.trajectory.begin(type ?? '', await this.values(input, context), this.run.endMs, isChild);
    this.pending.set(String(this.eventId), { step, context });
  }

  private async close(scheduledId: unknown, ending: { result?: Payloads; failure?: ProtoFailure }): Promise<void> {
    const pending = this.pending.get(String(scheduledId));
    if (pending === undefined) return;
    this.pending.delete(String(scheduledId));
    this.end(pending.step, await this.outcome(ending, pending.context));
  }

  private end(step: Step, outcome: Outcome): void {
    const { failure } = outcome;
    if (failure !== undefined && !step.isChild) this.run.activityFailures.push({ type: step.type, failure });
    try {
      this.run.trajectory.end(step, outcome, this.run.endMs);
    } catch (error) {
      if (!(error instanceof UnknownReply)) throw error;
      throw evalsError(
        'UnreadableHistory',
        `The activity "${step.type}" is given a prompt, but its result in ${this.place} is no reply of a known shape. ` +
          'Tell what it holds with the option `read`.',
      );
    }
  }
}
