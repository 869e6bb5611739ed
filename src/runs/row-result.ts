import type { Row } from '../datasets/row';
import type { Recording } from '../models/task';
import type { Classes, PairwiseMarks } from '../scorers/types';
import type { RowStatus } from '../steps/summary';
import { sumUsage, totalTokens, type Usage } from '../steps/usage';
import { asText, type Json, type JsonObject } from '../text/json';
import { splitToolCalls, type Trace } from '../traces/trace';
import { type RowWorkflow, workflowOf } from '../traces/workflow-runs';
import type { RunConfig } from './config';
import { conversationOf } from './conversation';
import { FORGOTTEN } from './forgotten';
import {
  type EvidenceFile,
  isBatchReceipt,
  ownerOf,
  type Result,
  type ResultPayload,
  scoreSlot,
  type Slots,
  TASK_SLOT,
  type TaskPart,
} from './result';
import { rowJudge, scoreStatus } from './row-status';
import { addSpending, isAllReused, NOTHING_SPENT, roundUsd, type Spending } from './spending';

/** `latencyMs` is null when a call went through a batch API. */
type StoredTrace = Omit<Trace, 'latencyMs'> & { latencyMs: number | null };

interface Attempted {
  /** The error's full text, and the label by which errors are grouped. */
  error?: string;
  cause?: string;
  /** Tokens spent, over every attempt. */
  usage?: Usage;
  /** Dollars paid in this run, over every attempt. Null when a call's price is unknown, and absent with no call. */
  cost?: number | null;
  /** Set when the cache or a rescored run spared all of its calls. */
  reused?: true;
  /** Of the attempt that counted, in epoch milliseconds. */
  startedAt?: number;
  latencyMs?: number;
}

export interface ScoreResult extends Attempted {
  name: string;
  status: RowStatus;
  score?: number;
  /** The scorer's reason for its score, or for skipping. */
  reason?: string;
  /** The scorer's name for the kind of failure. */
  label?: string;
  /** What `classification()` read in the expected output and in the output. */
  classes?: Classes;
  pairwise?: PairwiseMarks;
  /** Stands for what a judge was asked. A rescore that would ask the same keeps the score. */
  requestHash?: string;
}

/** A row with all that became of it. Its `error` is the task's; a scorer's error is in `scores`. */
export interface RowResult extends Attempted {
  id: string;
  index: number;
  /** From 0, in a run with several trials of each row. */
  trial?: number;
  status: RowStatus;
  /** Set when `forget` or a monitor's `retention` has erased its text. */
  forgotten?: true;
  input: Json;
  /** `null` too when the task has given none; `trace` is there only when it has. */
  output: Json;
  expectedOutput?: Json;
  variables?: JsonObject;
  metadata: JsonObject;
  scores: ScoreResult[];
  /** The trace that scorers see, less the `input` and `output` that the row already has. */
  trace?: Omit<StoredTrace, 'input' | 'output'>;
  /** Of a `workflowTask`, or of a monitor's `workflowExecutions`. */
  workflow?: RowWorkflow;
  evidence?: EvidenceFile[];
  /** Of a row whose text has `[redacted]`, the parts in which that stands for a secret. */
  masked?: TaskPart[];
}

/** The trace of a finished task: the one a monitor read, or one built from what the task recorded. */
export function traceOf(row: Row, payload: ResultPayload, config: RunConfig): StoredTrace {
  const { trace, value, recorded = {}, latencyMs } = payload;
  if (trace !== undefined) return trace;
  const { usage, cost, unpricedCalls = 0, toolCalls = [], documents, model = null } = recorded;
  return {
    traceId: row.id,
    input: asText(row.input),
    output: asText(value),
    messages: conversationOf({ config, row, payload }),
    ...splitToolCalls(toolCalls),
    ...splitDocuments(documents),
    model,
    usage: usage === undefined ? null : sumUsage([usage]),
    ...(cost !== undefined && unpricedCalls === 0 && { cost: roundUsd(cost) }),
    latencyMs: recorded.isBatched ? null : latencyMs,
    service: null,
    attributes: recorded.attributes ?? {},
    ...recorded.monitored,
  };
}

function splitDocuments(recorded: Recording['documents']): Pick<Trace, 'documents' | 'documentIds'> {
  if (recorded === undefined) return { documents: [] };
  const documents = recorded.map((document) => (typeof document === 'string' ? document : document.text));
  const documentIds = recorded.flatMap((document) => (typeof document === 'string' ? [] : String(document.id)));
  return documentIds.length === documents.length ? { documents, documentIds } : { documents };
}

/** The documents of a task's trace, as the task recorded them. */
export function joinDocuments({ documents, documentIds }: Pick<Trace, 'documents' | 'documentIds'>) {
  if (documentIds !== undefined) return documentIds.map((id, rank) => ({ id, text: documents[rank] ?? '' }));
  return documents.length > 0 ? documents : undefined;
}

/** Makes the function that joins a rendered row with its stored results. */
export function rowPresenter(config: RunConfig): (row: Row, slots: Slots) => RowResult {
  const { scorers } = config;
  const judge = rowJudge(scorers);
  const slotted = scorers.map((scorer) => ({ scorer, slot: scoreSlot(scorer) }));
  return (row, slots) => {
    const task = slots.get(TASK_SLOT);
    const spendersOf = (owner: string) => [...slots.values()].filter(({ slot }) => ownerOf(slot) === owner);
    const { input, output, ...trace } =
      task?.state === 'done' ? traceOf(row, task.payload, config) : { input: null, output: null };
    return {
      id: row.id,
      index: row.index,
      trial: row.trial,
      status: judge(slots).status,
      forgotten: row.forgotten,
      input: row.forgotten ? FORGOTTEN : (task?.payload.trace?.input ?? row.input),
      output: row.forgotten && task?.state === 'done' ? FORGOTTEN : (task?.payload.value ?? null),
      expectedOutput: row.expectedOutput,
      variables: row.variables,
      metadata: row.metadata,
      ...attempted(task, spendersOf(TASK_SLOT)),
      scores: slotted.map(({ scorer, slot }) => {
        const result = slots.get(slot);
        return {
          name: scorer.name,
          status: scoreStatus(scorer, task, result),
          score: result?.score ?? undefined,
          reason: (result ?? task)?.payload.reason,
          label: result?.payload.label,
          classes: result?.payload.classes,
          pairwise: result?.payload.pairwise,
          requestHash: result?.payload.requestHash,
          ...attempted(result, spendersOf(slot)),
        };
      }),
      trace: 'traceId' in trace ? trace : undefined,
      workflow: task?.payload.workflow ?? workflowOf(task?.payload.trace),
      evidence: task?.payload.evidence,
      masked: task?.payload.masked,
    };
  };
}

function attempted(result: Result | undefined, spenders: Result[]): Attempted {
  const { usage, charges } = spenders.reduce<Spending>(addSpending, NOTHING_SPENT);
  const isBatched = result?.payload.recorded?.isBatched ?? spenders.some(({ slot }) => isBatchReceipt(slot));
  return {
    ...(result?.state === 'error' && { error: result.payload.message, cause: result.cause ?? undefined }),
    ...(totalTokens(usage) > 0 && { usage }),
    ...(charges.made + charges.reused > 0 && { cost: charges.unpriced > 0 ? null : roundUsd(charges.usd) }),
    ...(isAllReused(charges) && { reused: true }),
    ...(result !== undefined &&
      result.state !== 'retrying' && {
        startedAt: result.payload.startedAt,
        latencyMs: isBatched ? undefined : result.payload.latencyMs,
      }),
  };
}
