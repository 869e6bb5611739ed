import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Row } from '../datasets/row';
import { classify } from '../engine/allow-list';
import { evalsError, invalidDefinition, isFailure, messageOf } from '../errors/errors';
import { warn } from '../errors/warn';
import { ENGINE, type EngineContext } from '../models/engine-link';
import type { ChatWorkflow } from '../models/task';
import { joinDocuments } from '../runs/row-result';
import { findTemporal } from '../temporal-server/temporal-target';
import { hashJson, isRecord, type Json, type JsonObject } from '../text/json';
import { readTrace } from '../traces/read-trace';
import { joinToolCalls } from '../traces/trace';
import { endedUnanswered, type RowWorkflow, workflowUrl } from '../traces/workflow-runs';
import { AgentWorkflow, isUnknownActivity, noWorkerKnows, STOP_REASON } from './agent-workflow';
import {
  AGENT_ID_PREFIX,
  type HistoryOptions,
  listExecutions,
  readFamily,
  workerClient,
  type WorkflowFamily,
} from './cluster';
import { type Failure, failureText, toError } from './failures';
import { type AgentWorkerOptions, PrivateWorkers } from './private-workers';
import type { WorkflowRun } from './read-run';
import { toSpans, traceIdOf } from './spans';
import { CHAT_OVER, type ChatOptions, Unanswered, WorkflowChat } from './workflow-chat';

export interface AgentSettings extends HistoryOptions, ChatOptions {
  taskQueue?: string;
  worker?: AgentWorkerOptions;
  args?: (row: never, params: never) => unknown;
}

/** The longest that a row which was cancelled or has timed out waits for its agent to stop. */
const STOP_MS = 10_000;

export const NEEDS_CONVERSATION =
  'a workflowTask with turn is a chat, so it needs a user. Write conversation({ agent })';

type Talk = Parameters<ChatWorkflow>[2];

/** A workflow that has closed. Of a chat, it also has what came of the talk. */
interface Followed {
  family: WorkflowFamily;
  talked?: { value: unknown } | Unanswered;
}

type Engine = NonNullable<EngineContext[typeof ENGINE]>;

/** What the checkpoint of a workflow holds: how it completed, or `null` if it is spent and the next one is due. */
type Ending = { output: Json; workflow: RowWorkflow; latencyMs: number } | null;

/** How often each attempt at a row has called each agent, since a task of one's own may call several. */
const callCounts = new WeakMap<Engine, Map<string, number>>();

/** Opens the ids of a run's workflows, and the names of its private queues. */
const prefixOf = ({ ref }: Engine['run']): string => `${AGENT_ID_PREFIX}${hashJson(ref).slice(0, 16)}-`;

/** What a `workflowTask` does for a row: it finds or starts the row's workflow, waits for it, and reads its history. */
export class Agent {
  private readonly workers?: PrivateWorkers;
  private readonly provenQueues = new Set<string>();
  private uiUrl?: Promise<string | undefined>;

  constructor(
    private readonly type: string,
    private readonly settings: AgentSettings,
  ) {
    this.workers = settings.worker && new PrivateWorkers(settings.worker, settings.client);
  }

  readonly chat = ((row, context, talk) => this.run(row, context, talk) as Promise<unknown>) as ChatWorkflow;

  async run(row: Row, context: EngineContext<JsonObject>, talk?: Talk): Promise<Json> {
    if (this.settings.turn && !talk) throw invalidDefinition(`${NEEDS_CONVERSATION}.`);
    const { [ENGINE]: engine, signal } = context;
    if (engine === undefined)
      throw invalidDefinition("workflowTask runs only in an evaluation, with its task's context.");
    const args = this.settings.args
      ? this.settings.args(row as never, context.params as never)
      : talk
        ? []
        : [row.input];
    if (!Array.isArray(args))
      throw invalidDefinition("workflowTask: args must give the list of the workflow's arguments.");

    const counts = callCounts.get(engine) ?? new Map<string, number>();
    const caller = hashJson([engine.openCheckpoint() ?? null, this.type]);
    callCounts.set(engine, counts.set(caller, (counts.get(caller) ?? 0) + 1));
    const call = hashJson([caller, counts.get(caller)]).slice(0, 8);

    const taskQueue = this.settings.taskQueue ?? this.privateQueue(engine.run);
    if (this.workers) engine.onWorkerStop(this.workers.stopAll);
    const held = this.workers?.hold(taskQueue, workerClient());
    try {
      const worker = held && (await engine.offTheClock(() => held.worker));
      const client = this.settings.client ?? worker?.client ?? workerClient();
      if (client === undefined) throw invalidDefinition('workflowTask: give the option `client`.');
      const start = { taskQueue, args, staticSummary: `Row ${row.index} of the evaluation run \`${engine.run.id}\`` };
      const startedAt = Date.now();

      // Each attempt at the row passes the workflows that are spent, and so attaches to one that is not, or starts it.
      for (let attempt = 1; ; attempt++) {
        const id = `${prefixOf(engine.run)}${row.index}-${call}-${attempt}`;
        const agent = new AgentWorkflow(client, id, this.provenQueues);
        const failed: Followed[] = [];
        const ending = await context.checkpoint<Ending>(id, async () => {
          const following = this.follow(agent, client, start, context, engine, talk);
          const awaitStop = () =>
            engine.beforeEnding(
              Promise.race([following.catch(() => undefined), sleep(STOP_MS, undefined, { ref: false })]),
            );
          signal.addEventListener('abort', awaitStop);
          const followed = await following.finally(() => signal.removeEventListener('abort', awaitStop));
          if (followed === undefined) return null;
          if (errorIn(followed) === undefined) return this.completed(followed, context, engine);
          failed.push(followed);
          return null;
        });
        // Outside the checkpoint, which would replay these calls into the trace of the next attempt.
        for (const followed of failed) {
          recordModelCalls(followed.family, context);
          throw errorIn(followed) as Error;
        }
        if (ending === null) continue;
        engine.linkWorkflow(ending.workflow);
        engine.addLatency(ending.latencyMs - (Date.now() - startedAt));
        return ending.output;
      }
    } finally {
      held?.release();
    }
  }

  /** Rows stop their own agents, except those whose worker was lost and that no other took up, and chats whose rows were parked. */
  readonly closeRun = async (run: Engine['run'], isCompleted: boolean): Promise<void> => {
    const client = this.settings.client ?? workerClient();
    try {
      if ((isCompleted && !this.settings.turn) || client === undefined) return;
      const open = `WorkflowId STARTS_WITH '${prefixOf(run)}' AND ExecutionStatus = 'Running'`;
      const ids = [];
      for await (const { execution } of listExecutions(client, open)) ids.push(execution?.workflowId ?? '');
      await Promise.all(ids.map((id) => new AgentWorkflow(client, id).stop()));
    } catch (error) {
      warn(`Workflows whose ids start with ${prefixOf(run)} may still be running: ${messageOf(error)}`);
    } finally {
      await this.workers?.stop(this.privateQueue(run));
    }
  };

  /** It is the same after a kill, so that the next worker finds the workflows that the last one left. */
  private privateQueue(run: Engine['run']): string {
    return prefixOf(run) + this.type;
  }

  /** Gives nothing for a workflow that was given up, or a chat that the server has lost. */
  private async follow(
    agent: AgentWorkflow,
    client: Client,
    start: Parameters<AgentWorkflow['start']>[1],
    context: EngineContext<JsonObject>,
    engine: Engine,
    talk?: Talk,
  ): Promise<Followed | undefined> {
    const { signal } = context;
    const { read } = this.settings;
    engine.linkWorkflow(await this.linkTo(client.options.namespace, agent.workflowId));
    signal.throwIfAborted();
    const giveUp = async (graceMs?: number): Promise<void> => {
      if (!(await agent.stop(graceMs))) return;
      const stopped = await agent.closed(AbortSignal.timeout(STOP_MS), { checks: false });
      recordModelCalls(await readFamily(client, stopped, { read }), context);
    };
    if (talk === undefined) await agent.start(this.type, start);
    else {
      // Started again on a new server, it would know nothing of the turns that are checkpointed.
      await context.checkpoint(`${agent.workflowId} start`, () => agent.start(this.type, start));
      const latest = await agent.latestRun();
      if (latest === undefined) return undefined;
      if (!latest.isOpen && wasGivenUp(await readFamily(client, latest, { read, signal }))) return undefined;
      // A chat stays open for its row's next attempt, if there is one.
      engine.onFinalFailure(giveUp);
    }
    let talked: Followed['talked'];
    const finish = async () => {
      if (talk !== undefined) talked = await this.talkTo(agent, client, talk);
      return agent.closed(signal);
    };
    const execution = await finish().catch(async (error: unknown) => {
      const reason = signal.aborted && isRecord(signal.reason) ? signal.reason : undefined;
      // After a shutdown, or an outage of Temporal, the next attempt attaches to it.
      if (reason ? reason.type === 'shutdown' : classify(error).retryable) throw error;
      if (reason?.type === 'timeout' && agent.retrying) reason.message = `${messageOf(reason)} ${agent.retrying}`;
      if (reason?.type === 'timeout' && talked && this.settings.end)
        reason.message = `${messageOf(reason)} The workflow did not end on the signal "${this.settings.end.signal}".`;
      await giveUp(isFailure(error, 'NoAgentWorker') ? 0 : undefined);
      throw error;
    });
    const family = await readFamily(client, execution, { read, signal });
    return wasGivenUp(family) ? undefined : { family, talked };
  }

  private async talkTo(agent: AgentWorkflow, client: Client, talk: Talk): Promise<Followed['talked']> {
    const chat = new WorkflowChat(client, agent, this.settings);
    try {
      const value = await talk((text, number, turn) => chat.send(text, `turn-${number}`, turn));
      await chat.end();
      return { value };
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      // It has taken the message and cannot be given it again, so another attempt needs another workflow.
      await agent.stop(undefined, CHAT_OVER);
      return error;
    }
  }

  private async completed(
    { family, talked }: Followed,
    context: EngineContext<JsonObject>,
    engine: Engine,
  ): Promise<Ending> {
    const { last, runs } = family;
    const trace = readTrace(toSpans(runs, traceIdOf(last.runId)));
    recordModelCalls(family, context);
    context.record({
      toolCalls: joinToolCalls(trace),
      documents: joinDocuments(trace),
      model: trace.model ?? undefined,
    });
    if (talked === undefined) engine.recordConversation(trace.messages);
    return {
      output: talked
        ? ({ value: 'value' in talked ? talked.value : undefined, messages: trace.messages } as unknown as Json)
        : (last.result ?? null),
      workflow: await this.linkTo(last.namespace, last.workflowId),
      latencyMs: last.endMs - (runs[0] ?? last).startMs,
    };
  }

  private async linkTo(namespace: string, id: string): Promise<RowWorkflow> {
    const uiUrl = await (this.uiUrl ??= findTemporal().then(
      (target) => target?.uiUrl ?? process.env.EVALS_TEMPORAL_UI_URL,
    ));
    return { namespace, id, ...(uiUrl && { url: workflowUrl(uiUrl, { namespace, id }) }) };
  }
}

function recordModelCalls({ runs }: WorkflowFamily, { record, [ENGINE]: engine }: EngineContext): void {
  for (const { model, usage, cost } of runs.flatMap(({ trajectory }) => trajectory.modelCalls)) {
    record({ model, usage, cost: usage === undefined ? (cost ?? null) : cost });
    // A cost alone, from `read`, is that of a paid tool.
    if (usage === undefined && (model !== undefined || cost === undefined))
      engine?.noteUncountedCall(model ?? "the agent's model");
  }
}

const wasGivenUp = ({ runs }: WorkflowFamily): boolean => runs.some(({ stopReason }) => stopReason === STOP_REASON);

function errorIn({ family, talked }: Followed): Error | undefined {
  const { last } = family;
  const endedWell = last.status === 'completed' || last.stopReason === CHAT_OVER;
  const unknownActivity = unknownActivityIn(family);
  if (unknownActivity !== undefined) return unknownActivity;
  if (!endedWell) return errorOf(last);
  if (!(talked instanceof Unanswered)) return undefined;
  if (talked.failure !== undefined) return failureError("The workflow's update", talked.failure, last);
  return endedUnanswered();
}

/** An agent may take a missing activity for a tool's error and go on, which must not be scored as its own failing. */
function unknownActivityIn({ runs }: WorkflowFamily): Error | undefined {
  for (const { activityFailures, taskQueue } of runs) {
    const unknown = activityFailures.find(({ failure }) => isUnknownActivity(failure));
    if (unknown !== undefined) return noWorkerKnows('activity', unknown.type, taskQueue);
  }
  return undefined;
}

function errorOf(run: WorkflowRun): Error {
  const { status, failure, stopReason } = run;
  if (status === 'timed out') return Object.assign(new Error('The workflow timed out.'), { name: 'TimeoutError' });
  if (failure === undefined)
    return evalsError('WorkflowStopped', `The workflow was ${status}${stopReason ? `: ${stopReason}` : '.'}`);
  return failureError('The workflow', failure, run);
}

function failureError(what: string, failure: Failure, { activityFailures }: WorkflowRun): Error {
  // Some frameworks quote an activity's failure, and leave out its cause.
  const lacksCause = failure.cause === undefined && /Activity ?(task failed|Failure|Error)/i.test(failure.message);
  const whole = lacksCause ? { ...failure, cause: activityFailures.at(-1)?.failure } : failure;
  const error = toError(whole, `${what} failed: ${failureText(whole)}`);
  const { retryable, status: httpStatus } = classify(error);
  return retryable || httpStatus !== undefined ? error : evalsError('WorkflowFailed', error.message);
}
