import type { Json } from '../common/json';
import type { Recording } from '../models/task';
import type { Classes } from '../scorers/types';
import type { Usage } from '../steps/usage';
import type { Trace, TraceMessage } from '../traces/trace';
import type { ScorerConfig } from './config';

/** A row has one result per slot: its task, each scorer at each version, and each named checkpoint. */
export const TASK_SLOT = 'task';
export const CHECKPOINT_PREFIX = 'checkpoint:';
export const scoreSlot = ({ name, version }: Pick<ScorerConfig, 'name' | 'version'>): string =>
  `score:${JSON.stringify([name, version])}`;

/** `done` and `skipped` are final. An `error` stands until a later pass, and `retrying` until the next attempt. */
export type ResultState = 'done' | 'skipped' | 'error' | 'retrying';

/** The part of a result that accounting needs, with none of the row's data. */
export interface ResultHead {
  slot: string;
  state: ResultState;
  score: number | null;
  /** A short label for an error, such as `HTTP 503`, that is safe for history. */
  cause: string | null;
  pass: number;
  /** Over every attempt of every pass. */
  usage: Usage;
}

/** The most evidence that one row may leave. */
export const MAX_EVIDENCE_BYTES = 50 * 1024 * 1024;

export interface EvidenceFile {
  /** Relative to the row's `workDir`, with `/` between folders. */
  path: string;
  bytes: number;
  sha256: string;
}

/** Times are epoch milliseconds. */
export interface Wait {
  kind: 'outage' | 'rateLimit' | 'retryAfter' | 'backoff';
  retryAt: number;
  /** When the outage began. */
  since?: number;
}

/** A message, or the name of a text that the run holds anyway. See `conversation.ts`. */
export type StoredMessage = TraceMessage | { role: string; sameAs: string };

export interface ResultPayload {
  /** A task's output, or a checkpoint's value. */
  value?: Json;
  /** What the task recorded on its way to the value. */
  recorded?: Recording;
  /** What an `llm` task sent and got on that way. */
  conversation?: StoredMessage[];
  /** In a monitor's run, the trace that was read. */
  trace?: Trace;
  /** When that trace's last span starts. */
  lastStartMs?: number;
  /** The `gen_ai.response.id` of the span that was judged. */
  responseId?: string;
  /** In a monitor's score, a hash of the input and output that it is for. */
  contentHash?: string;
  evidence?: EvidenceFile[];
  reason?: string;
  classes?: Classes;
  /** An error's full text. */
  message?: string;
  host?: string;
  /** Whether an error's cause is one that all rows share. */
  shared?: boolean;
  /** Set when a slot that is `retrying` gives up its place until the next attempt. */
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

/** A result that took no fault and spent no token. */
export function plainResult(slot: string, state: ResultState, pass: number, payload: ResultPayload): Result {
  const usage = { inputTokens: 0, outputTokens: 0 };
  return { slot, state, score: null, cause: null, pass, usage, faults: 0, throttles: 0, passTokens: 0, payload };
}

export function failedResult(slot: string, pass: number, cause: string, message: string): Result {
  return { ...plainResult(slot, 'error', pass, { message, startedAt: Date.now(), latencyMs: 0 }), cause };
}
