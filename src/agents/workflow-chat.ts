import type { Client } from '@temporalio/client';
import type { TaskContext } from '../models/task';
import { isRecord, type Json } from '../text/json';
import type { AgentWorkflow } from './agent-workflow';
import { ask, isNotFound } from './cluster';
import type { Failure } from './failures';

/** How a workflow that is a chat is spoken to. */
export interface ChatOptions {
  /** For a `conversation`: the update that takes each of the user's messages, as text, and gives the reply. */
  turn?: { update: string };
  /** The signal after which it completes. Default: it is cancelled when the conversation is over. */
  end?: { signal: string };
}

/** Why a chat with no signal for it was stopped. Unlike one that was given up, its replies stand. */
export const CHAT_OVER = 'The conversation is over';

/** A message got no reply, and this workflow will give none. It has a `failure` unless the workflow had closed. */
export class Unanswered extends Error {
  constructor(readonly failure?: Failure) {
    super('The workflow did not answer.');
  }
}

/** These go by fields, since the user's client may come from another copy of the SDK. */
const isClosed = (error: unknown): boolean =>
  isNotFound(error) || (isRecord(error) && error.name === 'WorkflowNotFoundError');

function failureOf(error: unknown): Failure | undefined {
  if (!isRecord(error)) return undefined;
  const { type, message, details, cause } = error;
  return {
    type: typeof type === 'string' ? type : undefined,
    message: String(message),
    details: Array.isArray(details) ? (details as Json[]) : [],
    cause: failureOf(cause),
  };
}

/** Speaks to one workflow of an agent. */
export class WorkflowChat {
  constructor(
    private readonly client: Client,
    private readonly workflow: AgentWorkflow,
    private readonly options: ChatOptions,
  ) {}

  /**
   * Temporal gives the first result again for an update id that it knows, but only within one run. So the run is
   * checkpointed before the message goes to it, and the message moves on only from a run that closed without it.
   *
   * @param turn A context whose checkpoints are this turn's own.
   * @param updateId The same for every attempt at this turn.
   */
  async send(text: string, updateId: string, turn: Pick<TaskContext, 'checkpoint' | 'signal'>): Promise<unknown> {
    for (let hop = 1; ; hop++) {
      const runId = await turn.checkpoint(`run ${hop}`, async () => (await this.workflow.latestRun())?.runId ?? '');
      try {
        return await this.update(runId, { args: [text], updateId }, turn.signal);
      } catch (error) {
        if (isRecord(error) && error.name === 'WorkflowUpdateFailedError') throw new Unanswered(failureOf(error.cause));
        if (!isClosed(error)) return ask(Promise.reject(error as Error));
        const latest = await this.workflow.latestRun();
        if (latest === undefined || latest.runId === runId) throw new Unanswered();
      }
    }
  }

  async end(): Promise<void> {
    const { end } = this.options;
    if (end === undefined) {
      await this.workflow.stop(undefined, CHAT_OVER);
      return;
    }
    const signalled = this.client.workflow.getHandle(this.workflow.workflowId).signal(end.signal);
    await ask(signalled.catch((error: unknown) => (isClosed(error) ? undefined : Promise.reject(error as Error))));
  }

  private async update(runId: string, request: { args: [string]; updateId: string }, signal: AbortSignal) {
    const { client, workflow, options } = this;
    const done = new AbortController();
    const waiting = AbortSignal.any([signal, done.signal]);
    const handle = client.workflow.getHandle(workflow.workflowId, runId);
    const reply = client.withAbortSignal(waiting, () =>
      handle.executeUpdate<unknown, [string]>(options.turn?.update ?? '', request),
    );
    try {
      // Waiting for it to close is what notices a workflow that cannot go on.
      return await Promise.race([reply, workflow.closed(waiting).then(() => reply)]);
    } finally {
      done.abort();
    }
  }
}
