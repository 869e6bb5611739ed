import type { JsonRow, Row, RowInput } from '../datasets/row';
import type { Usage } from '../steps/usage';
import type { Json, JsonObject } from '../text/json';
import type { TimedToolCall, TraceMessage } from '../traces/trace';
import type { ChatMessage, Model } from './model';

/** What a task tells of its work. Calls add up: tokens and dollars are summed, and lists are joined. */
export interface Recording {
  usage?: Partial<Usage>;
  /**
   * Dollars, or `null` for an unknown price. A recording with `usage`, `cost` or both counts as one call. Without
   * `cost`, a closed `model` such as `gpt-4o` has its maker's price, and any other is unpriced.
   */
  cost?: number | null;
  /** Each may have a `latencyMs`. */
  toolCalls?: TimedToolCall[];
  /** What was retrieved, best first. `retrieval` needs the ids. An empty list says that nothing was found. */
  documents?: (string | { id: string | number; text: string })[];
  model?: string;
  /** The whole conversation, which judges then see. It takes the place of any that was recorded before. */
  messages?: readonly (ChatMessage | { role: string; content?: unknown })[];
}

export interface Tool<Schema = JsonObject> {
  description?: string;
  /** The JSON Schema of the arguments. A definition also takes a zod schema, which then checks them too. */
  schema: Schema;
  execute(args: JsonObject): unknown;
}

/**
 * With the cache on, runs `work` once for each key, across rows and runs. Later calls get its result, which must be
 * JSON, and what it recorded. So the key must hold all that the result depends on. With the cache off, it runs `work`.
 */
export type Cached = <Value>(key: unknown, work: () => Value | Promise<Value>) => Promise<Value>;

export interface TaskContext<Params = JsonObject> {
  params: Params;
  /**
   * Its `reason.type` tells why it aborted: `timeout` at the `rowTimeout`, `cancelled` with the run, or `shutdown` when
   * this worker gives the row up and another attempt will go on with it.
   */
  signal: AbortSignal;
  /** The same for every attempt at this row and trial of this run, and for no other. For calls that must act once. */
  readonly idempotencyKey: string;
  /** The definition's tools, by name. */
  tools: Record<string, Tool>;
  /** An empty folder. Files left there are stored as the row's evidence. */
  readonly workDir: string;
  /** Fills the `trace` that scorers see. Tokens and dollars count even if the attempt then fails. */
  record: (recording: Recording) => void;
  /** Runs `work` once per row and name: a later attempt gets the stored result, which must be JSON. */
  checkpoint: <Value>(name: string, work: () => Value | Promise<Value>) => Promise<Value>;
  cached: Cached;
}

/** How a task makes its outputs, as far as it can say. It is part of the run's configuration. */
export interface Generation {
  provider?: string;
  model?: string;
  /** The prompt, unrendered. Instructions are one `system` message. */
  messages?: { role: string; content: string }[];
  parameters?: JsonObject;
  /** The JSON Schema of a structured output. */
  outputFormat?: Json;
  /** Of a `conversation`: the model that plays the user, and the most messages that the user sends. */
  user?: { provider: string; model: string; instructions?: string };
  maxTurns?: number;
}

/**
 * Runs a row's workflow, and ends it once `talk` has sent it the user's messages. It gives what `talk` gave, which must
 * be JSON, and the conversation as the workflow's model last saw it.
 */
export type ChatWorkflow = <Value>(
  row: Row,
  context: TaskContext,
  talk: (send: (text: string, number: number, turn: TaskContext) => Promise<unknown>) => Promise<Value>,
) => Promise<{ value: Value; messages: TraceMessage[] }>;

/** An `llm` task as one side of a conversation. */
export interface ChatModel {
  /** Its prompt, rendered. */
  opening: ChatMessage[];
  /** `steps` are the tool calls and results that led to the output. */
  reply: (history: ChatMessage[], turn: TaskContext<unknown>) => Promise<{ output: unknown; steps: ChatMessage[] }>;
}

export interface Task<Data extends RowInput = JsonRow, Output = unknown, Params = JsonObject> {
  (row: Row<Data>, context: TaskContext<Params>): Output | Promise<Output>;
  /** Set by `llm`. A plain function is opaque: only the definition's `version` shows that it changed. */
  describe?: (params: Params) => Generation;
  /** @internal Set by `llm`. */
  model?: (params: Params) => Model;
  /** @internal Set by `llm`. */
  converse?: (variables: JsonObject | undefined, context: TaskContext<Params>) => ChatModel;
  /** @internal Set by a `workflowTask` with `turn`. */
  chat?: ChatWorkflow;
  /** @internal Tells why it cannot take a row, before any is paid for. */
  checkRow?: (row: Row) => string | undefined;
  /** @internal Set by `workflowTask`, to stop what it still has running for a run that has closed. */
  closeRun?: (run: { id: string; ref: string }, isCompleted: boolean) => Promise<void>;
}
