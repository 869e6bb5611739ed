import { setTimeout as sleep } from 'node:timers/promises';
import { asyncLocalStorage as activityContext } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { evalsError, messageOf, UpstreamError } from '../errors/errors';
import { aFunction } from '../errors/options';
import { isRecord } from '../text/json';
import { familyOf } from './family';
import { Decoder, type Execution, type HistoryEvent } from './history';
import { readRun, type WorkflowRun } from './read-run';
import type { ActivityReader } from './trajectory';

/** What a task and a source both need to read an agent's histories. */
export interface HistoryOptions {
  /** For another cluster or namespace, or for a data converter or codec. Default: the evaluation's own connection. */
  client?: Client;
  /** Tells what an activity of an unknown shape amounts to. */
  read?: ActivityReader;
}

export const historyOptions = z.strictObject({
  client: z
    .custom<Client>(
      (value) => isRecord(value) && 'workflowService' in value && 'workflow' in value,
      'must be a Client of @temporalio/client',
    )
    .optional(),
  read: aFunction.optional(),
});

/** Opens the id of each workflow that a `workflowTask` starts, by which a monitor knows to leave it out. */
export const AGENT_ID_PREFIX = 'evals-agent-';

/** That of the worker whose activity is running this code. */
export const workerClient = (): Client | undefined => activityContext.getStore()?.client;

const GRPC = { invalidArgument: 3, notFound: 5 };
/** For the allow-list: the HTTP status that each gRPC code amounts to. */
const HTTP_STATUS: Record<number, number> = { 4: 504, 7: 403, 8: 429, 13: 500, 14: 503, 16: 401 };

/** It goes by fields, since the user's client may come from another copy of the SDK. */
function grpcStatusOf(error: unknown): { code: number; details: string } | undefined {
  if (!isRecord(error)) return undefined;
  const { code, details, cause } = error;
  if (typeof code !== 'number' || typeof details !== 'string') return grpcStatusOf(cause);
  // A worker's connection has the text in the message alone.
  return { code, details: details || messageOf(error) };
}

export const isNotFound = (error: unknown): boolean => grpcStatusOf(error)?.code === GRPC.notFound;

/** Makes a call to Temporal fail as one to any other service does, so that an outage is retried. */
export async function ask<Value>(call: Promise<Value>): Promise<Value> {
  try {
    return await call;
  } catch (cause) {
    const status = grpcStatusOf(cause);
    if (status === undefined) throw cause;
    const message = `Temporal answered: ${status.details}`;
    if (status.code === GRPC.invalidArgument) throw evalsError('UpstreamRefused', message, { cause });
    throw new UpstreamError(message, { status: HTTP_STATUS[status.code], cause });
  }
}

/** Temporal Cloud gives a namespace 30 visibility calls a second. A process takes a third, and leaves the rest. */
const LIST_EVERY_MS = 100;
let nextListAt = 0;

/** The executions that match a visibility query, page by page. */
export async function* listExecutions(client: Client, query: string, signal?: AbortSignal) {
  const { namespace } = client.options;
  let nextPageToken: Uint8Array | undefined;
  do {
    const now = performance.now();
    const waitMs = Math.max(0, nextListAt - now);
    nextListAt = now + waitMs + LIST_EVERY_MS;
    await sleep(waitMs, undefined, { signal });
    const page = await ask(
      client.workflowService.listWorkflowExecutions({ namespace, query, pageSize: 1000, nextPageToken }),
    );
    yield* page.executions;
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
}

export const expired = (what: string): Error =>
  evalsError('HistoryExpired', `Temporal has no history of ${what}. It has passed its retention, or was deleted.`);

async function* fetchEvents(client: Client, run: Execution, signal?: AbortSignal): AsyncIterable<HistoryEvent> {
  const { namespace, ...execution } = run;
  let nextPageToken: Uint8Array | undefined;
  do {
    signal?.throwIfAborted();
    const request = { namespace, execution, nextPageToken, maximumPageSize: 256 };
    const page = await ask(client.workflowService.getWorkflowExecutionHistory(request)).catch((error: unknown) => {
      throw isNotFound(error) ? expired(`run ${run.runId}`) : error;
    });
    yield* page.history?.events ?? [];
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
}

export const decoderOf = ({ options }: Client): Decoder =>
  new Decoder(
    options.loadedDataConverter,
    "Give the option `client` a client with the agent's data converter and codecs.",
  );

/** A workflow with all that belongs to its trace. */
export interface WorkflowFamily {
  /** The run that ended its chain of continue-as-new. */
  last: WorkflowRun;
  /** That chain from its first run on, and then the children. */
  runs: WorkflowRun[];
}

/** Reads a workflow from its last run, with one page of one history in memory at a time. */
export async function readFamily(
  client: Client,
  execution: Execution,
  { read, signal }: { read?: ActivityReader | undefined; signal?: AbortSignal },
): Promise<WorkflowFamily> {
  const decoder = decoderOf(client);
  const fetchRun = ({ namespace, workflowId }: Execution, runId: string) => {
    const run = { namespace, workflowId, runId };
    return readRun(fetchEvents(client, run, signal), { decoder, read }, run);
  };
  const last = await fetchRun(execution, execution.runId);
  return { last, runs: await familyOf(last, fetchRun) };
}
