import { randomUUID } from 'node:crypto';
import type { Recording } from '../models/task';
import type { Classes, PairwiseMarks, Score } from '../scorers/types';
import type { Json } from '../text/json';
import type { Trace, TraceMessage } from '../traces/trace';
import type { RowWorkflow } from '../traces/workflow-runs';
import type { ScorerConfig } from './config';
import { NOTHING_SPENT, type Spending } from './spending';

/** A row has one result per slot: its task, each scorer at each version, and each named checkpoint. */
export const TASK_SLOT = 'task';
export const CHECKPOINT_PREFIX = 'checkpoint:';
const SCORE_PREFIX = 'score:';
export const scoreSlot = ({
  name,
  version,
  baselineId,
}: Pick<ScorerConfig, 'name' | 'version' | 'baselineId'>): string =>
  SCORE_PREFIX + JSON.stringify(baselineId === undefined ? [name, version] : [name, version, baselineId]);

/** The slot of one of the answers from which the scorer of slot `owner` makes its score. */
export const scorerCheckpointSlot = (owner: string, requestHash: string): string =>
  `${owner} ${CHECKPOINT_PREFIX}${requestHash.slice(0, 32)}`;

/** A new slot that holds nothing but what the task or scorer of slot `owner` has spent on its way to a result. */
export const receiptSlot = (owner: string): string => `${owner} receipt:${randomUUID()}`;

/** The receipt of a call that has come back in a provider's batch. */
export const batchReceiptSlot = (owner: string, call: string): string => `${owner} receipt:batch-${call}`;
export const isBatchReceipt = (slot: string): boolean => / receipt:batch-[\w-]+$/.test(slot);

/** The slot of the task or scorer on whose account a slot's spending goes. */
export const ownerOf = (slot: string): string =>
  slot.startsWith(SCORE_PREFIX) ? slot.slice(0, slot.lastIndexOf(']') + 1) : TASK_SLOT;

/** Owns the receipts of a simulated user. They are the task's too, and only a run's cost tells them apart. */
export const USER_ACCOUNT = `${TASK_SLOT} user`;
export const isUserReceipt = (slot: string): boolean => slot.startsWith(USER_ACCOUNT);

export function scorerNameOf(slot: string): string | undefined {
  const owner = ownerOf(slot);
  return owner === TASK_SLOT ? undefined : (JSON.parse(owner.slice(SCORE_PREFIX.length)) as string[])[0];
}

/** `done` and `skipped` are final. An `error` stands until a later pass, and `retrying` until the next attempt. */
export type ResultState = 'done' | 'skipped' | 'error' | 'retrying';

/** The part of a result that accounting needs, with none of the row's data. Its spending is over every attempt. */
export interface ResultHead extends Spending {
  slot: string;
  state: ResultState;
  score: number | null;
  /** A short label for an error, such as `HTTP 503`, that is safe for history. */
  cause: string | null;
  /** A score's kind of failure, as read from its payload. It may come from the row, so it is not for history. */
  label?: string;
  pairwise?: PairwiseMarks;
  pass: number;
}

/** The most evidence that one row may leave. */
export const MAX_EVIDENCE_BYTES = 50 * 1024 * 1024;

export interface EvidenceFile {
  /** Relative to the row's `workDir`, with `/` between folders. */
  path: string;
  bytes: number;
  sha256: string;
  /** Set when a secret was taken out of it. */
  masked?: true;
}

/** What a scorer reads of a task, beside its files. */
export type TaskPart = 'output' | 'trace';

/** Times are epoch milliseconds. */
export interface Wait {
  kind: 'outage' | 'rateLimit' | 'retryAfter' | 'backoff' | 'external';
  retryAt: number;
  /** For an external wait: the name that ends it sooner, and what to show. */
  awaited?: string;
  reason?: string;
  /** When the outage began. */
  since?: number;
}

/** A message, or the name of a text that the run holds anyway. See `conversation.ts`. */
export type StoredMessage = TraceMessage | { role: string; sameAs: string };

/** The sum of a task's recordings. */
export interface Recorded extends Omit<Recording, 'messages'> {
  attributes?: Trace['attributes'];
  cost?: number;
  /** The calls behind `usage` and `cost`, and those of them that `cost` leaves out. */
  calls?: number;
  unpricedCalls?: number;
  /** Set when a call went through a batch API, so that nothing tells how long the work takes. */
  isBatched?: true;
  /** In a rescore of a monitor's run, the rest of the trace that it read. */
  monitored?: Pick<
    Trace,
    'traceId' | 'traceIds' | 'spanId' | 'sessionId' | 'userId' | 'service' | 'latencyMs' | 'attributes'
  > & { input?: null; output?: null };
}

/** A judge's score in the run that is being rescored. */
export interface EarlierScore extends Pick<Score, 'score' | 'reason' | 'label' | 'pairwise'> {
  name: string;
  requestHash: string;
  isPriced: boolean;
}

export interface ResultPayload {
  /** A task's output, or a checkpoint's value. */
  value?: Json;
  /** What the task recorded on its way to the value. */
  recorded?: Recorded;
  /** In a checkpoint with the cache on, the hashes of its model requests. */
  requests?: string[];
  /** In a rescore's task. */
  earlierScores?: EarlierScore[];
  /** In a judge's score. */
  requestHash?: string;
  /** What an `llm` task sent and got on that way. */
  conversation?: StoredMessage[];
  workflow?: RowWorkflow;
  /** In a monitor's run, the trace that was read. */
  trace?: Trace;
  /** For a session, by trace, the attributes that differ from the merged ones, so that `forget --where` finds them. */
  ownAttributes?: Record<string, Trace['attributes']>;
  /** When that trace's last span starts. */
  lastStartMs?: number;
  /** The `gen_ai.response.id` of the span that was judged. */
  responseId?: string;
  /** In a monitor's score, a hash of the input and output that it is for. */
  contentHash?: string;
  evidence?: EvidenceFile[];
  /** The parts that are not as the task gave them. See `masking.ts`. */
  masked?: TaskPart[];
  /** The name under which the process that masked them holds the original. */
  originalId?: string;
  reason?: string;
  label?: string;
  classes?: Classes;
  pairwise?: PairwiseMarks;
  /** In a scorer's checkpoint. */
  answer?: Score;
  /** An error's full text. */
  message?: string;
  host?: string;
  /** Whether an error's cause is one that all rows share. */
  shared?: boolean;
  /** In a slot that is `retrying`, what its next attempt waits for. */
  wait?: Wait;
  startedAt: number;
  latencyMs: number;
}

export interface Result extends ResultHead {
  /** Upstream faults, paced 429s and tokens in `pass`. */
  faults: number;
  throttles: number;
  passTokens: number;
  payload: ResultPayload;
}

/** A row's results by slot. */
export type Slots<Value extends ResultHead = Result> = Map<string, Value>;

/** Whether a pass has to work on a slot: it keeps every success, and redoes an error only if an earlier pass made it. */
export function needsWork(result: ResultHead | undefined, pass: number): boolean {
  return result === undefined || result.state === 'retrying' || (result.state === 'error' && result.pass < pass);
}

/** A result that took no fault and spent nothing. */
export function plainResult(slot: string, state: ResultState, pass: number, payload: ResultPayload): Result {
  return {
    slot,
    state,
    score: null,
    cause: null,
    pass,
    usage: NOTHING_SPENT.usage,
    charges: NOTHING_SPENT.charges,
    faults: 0,
    throttles: 0,
    passTokens: 0,
    payload,
  };
}

export function failedResult(slot: string, pass: number, cause: string, message: string): Result {
  return { ...plainResult(slot, 'error', pass, { message, startedAt: Date.now(), latencyMs: 0 }), cause };
}
