import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import ms from 'ms';
import { z } from 'zod';
import { Cleanup } from '../client/cleanup';
import { Session } from '../client/session';
import { evalsError } from '../errors/errors';
import { parseOptions } from '../errors/options';
import type { TraceSource } from '../traces/source';
import {
  AGENT_ID_PREFIX,
  ask,
  expired,
  type HistoryOptions,
  historyOptions,
  isNotFound,
  listExecutions,
  readFamily,
  workerClient,
} from './cluster';
import { type Execution, millisOf } from './history';
import { toSpans, traceIdOf } from './spans';

export interface WorkflowExecutionsOptions extends HistoryOptions {
  /** The agent's workflow type. */
  type: string;
  /** Narrows them down, in Temporal's list filter syntax, as in `TaskQueue = 'eu'`. */
  query?: string;
}

const optionsSchema = historyOptions.extend({
  // Temporal's SQL stores escape these once more than they should, and so find no workflows or those of another type.
  type: z
    .string()
    .min(1)
    .regex(
      /^[^"\\\p{Cc}]*$/u,
      'must have no double quote, backslash or control character, since Temporal cannot list such a type',
    ),
  query: z.string().trim().min(1).optional(),
});

/** A closed workflow reaches the index within seconds. A window is listed no sooner, however short the monitor's `lag`. */
const INDEX_LAG_MS = 5000;
/** No namespace keeps its histories for less. */
const LEAST_RETENTION_MS = 3_600_000;
const MAX_REMEMBERED = 100_000;

const quoted = (text: string): string => `'${text.replaceAll("'", "\\'")}'`;

/**
 * A monitor's source of closed workflows. Each is one trace, with its children and its chain of continue-as-new, and
 * belongs to the window in which it closed.
 */
export function workflowExecutions(options: WorkflowExecutionsOptions): TraceSource {
  const { type, query } = parseOptions('workflowExecutions', optionsSchema, options);
  const ofType = `WorkflowType = ${quoted(type)} AND ExecutionStatus != 'ContinuedAsNew'`;
  /** The workflow id of each trace that was listed lately, which spares a second visibility call to read it. */
  const workflowIds = new Map<string, string>();

  /** Outside a worker, as under `traces show`, it connects for this call alone. */
  async function connect(): Promise<{ client: Client; close?: () => Promise<void> }> {
    const client = options.client ?? workerClient();
    if (client !== undefined) return { client };
    const own = await new Session(new Cleanup()).client();
    return { client: own, close: () => own.connection.close() };
  }

  async function* listIds(client: Client, from: Date, to: Date, signal: AbortSignal): AsyncIterable<string> {
    await sleep(Math.max(0, Math.min(INDEX_LAG_MS, to.getTime() + INDEX_LAG_MS - Date.now())), undefined, { signal });
    const closed = `CloseTime >= '${from.toISOString()}' AND CloseTime < '${to.toISOString()}'`;
    const ancestry = new Ancestry(client, type);
    const filter = [ofType, closed, ...(query === undefined ? [] : [`(${query})`])].join(' AND ');
    for await (const { execution, parentExecution } of listExecutions(client, filter, signal)) {
      const [workflowId, traceId] = [execution?.workflowId ?? '', traceIdOf(execution?.runId ?? '')];
      if (workflowId.startsWith(AGENT_ID_PREFIX) || (await ancestry.isTaken(parentExecution))) continue;
      if (workflowIds.size >= MAX_REMEMBERED) workflowIds.clear();
      workflowIds.set(traceId, workflowId);
      yield traceId;
    }
    // Last, since the search for late traces takes what is left, and since more expire while they are listed.
    await checkRetention(client, from);
  }

  async function find(client: Client, traceId: string, signal: AbortSignal): Promise<Execution | undefined> {
    const runId = /^(.{8})(.{4})(.{4})(.{4})(.{12})$/.exec(traceIdOf(traceId))?.slice(1).join('-');
    if (runId === undefined) return undefined;
    const { namespace } = client.options;
    const workflowId = workflowIds.get(traceId);
    if (workflowId !== undefined) return { namespace, workflowId, runId };
    const filter = `${ofType} AND ExecutionStatus != 'Running' AND RunId = ${quoted(runId)}`;
    for await (const { execution } of listExecutions(client, filter, signal))
      return { namespace, workflowId: execution?.workflowId ?? '', runId };
    throw expired(`a closed run ${runId} of "${type}"`);
  }

  return {
    async *list({ from, to }, { signal }) {
      const { client, close } = await connect();
      try {
        yield* listIds(client, from, to, signal);
      } finally {
        await close?.();
      }
    },
    async read(traceId, { signal }) {
      const { client, close } = await connect();
      try {
        const execution = await find(client, traceId, signal);
        if (execution === undefined) return [];
        const { runs } = await readFamily(client, execution, { read: options.read, signal });
        return toSpans(runs, traceIdOf(execution.runId));
      } finally {
        await close?.();
      }
    },
  };
}

/** Temporal drops a workflow from its index along with its history, so an old window would pass for a quiet one. */
async function checkRetention(client: Client, from: Date): Promise<void> {
  if (Date.now() - from.getTime() < LEAST_RETENTION_MS) return;
  const { namespace } = client.options;
  const { config } = await ask(client.workflowService.describeNamespace({ namespace }));
  const retentionMs = millisOf(config?.workflowExecutionRetentionTtl);
  const oldest = new Date(Date.now() - retentionMs);
  if (retentionMs === 0 || from >= oldest) return;
  throw evalsError(
    'HistoryExpired',
    `Namespace "${namespace}" keeps closed workflows for ${ms(retentionMs, { long: true })}, so those from before ` +
      `${oldest.toISOString()} are gone. Score a window that begins later, or raise the namespace's retention.`,
  );
}

type Parent = { workflowId?: string | null; runId?: string | null } | null | undefined;

/** An agent may be the child of any other workflow, and is then a trace of its own all the same. */
class Ancestry {
  private readonly known = new Map<string, boolean>();

  constructor(
    private readonly client: Client,
    private readonly type: string,
  ) {}

  /** Whether a child of this parent is part of another agent's trace, or of an evaluation. */
  async isTaken(parent: Parent): Promise<boolean> {
    if (!parent?.workflowId) return false;
    if (parent.workflowId.startsWith(AGENT_ID_PREFIX)) return true;
    const key = parent.runId ?? parent.workflowId;
    const isTaken = this.known.get(key) ?? (await this.lookUp(parent));
    this.known.set(key, isTaken);
    return isTaken;
  }

  private async lookUp(execution: Parent): Promise<boolean> {
    const { workflowService, options } = this.client;
    try {
      const request = { namespace: options.namespace, execution };
      const { workflowExecutionInfo: info } = await ask(workflowService.describeWorkflowExecution(request));
      return info?.type?.name === this.type || (await this.isTaken(info?.parentExecution));
    } catch (error) {
      if (isNotFound(error)) return false;
      throw error;
    }
  }
}
