import { z } from 'zod';
import type { ChatMessage } from '../datasets/chat-message';
import type { Billing } from '../pricing/price-table';
import type { Usage } from '../steps/usage';
import { isRecord, type Json, type JsonObject } from '../text/json';

export type { ChatMessage };

export interface ModelRequest {
  messages: ChatMessage[];
  parameters?: JsonObject;
  /** The JSON Schema that the reply's text should follow. */
  outputSchema?: JsonObject;
  tools?: { name: string; description?: string; schema: JsonObject }[];
  signal: AbortSignal;
}

export type Question = Omit<ModelRequest, 'signal'>;

export interface ToolRequest {
  id: string;
  name: string;
  /** As the model wrote them, so perhaps not valid JSON. */
  arguments: string;
}

export interface ModelReply {
  /** The answer, or the words of a refusal. */
  text: string;
  finish: 'complete' | 'cut-off' | 'refused';
  /** The provider's own word for a finish that is not complete. The row's error quotes it. */
  finishReason?: string;
  /** A failure that cut the reply off. It is thrown once the tokens are counted, and retried by its `status`. */
  error?: Error;
  toolRequests?: ToolRequest[];
  usage?: Usage;
  /** The model that answered, as the service names it. */
  model?: string;
  /** The turn in the provider's own form. Some want their signed reasoning back along with a tool's result. */
  native?: Json;
  /** @internal */
  billing?: Billing;
}

/** Dollars for a million tokens. */
export interface Price {
  input: number;
  /** Reasoning counts as output. */
  output: number;
  /** For input that the provider read from its own cache. Default: `input`. */
  cachedInput?: number;
}

/** What `llm` and the judges call. */
export interface Model {
  readonly provider: string;
  readonly model: string;
  /** The service's URL, with no key in it. Without it, calls are not cached and the price table is not asked. */
  readonly endpoint?: string;
  /** Default: the price table's, by `endpoint` and `model`. */
  readonly price?: Price;
  /**
   * Makes one request, with no retries. It throws only when there is no reply: one that is refused or cut off
   * is returned, so that its tokens are counted.
   */
  generate(request: ModelRequest): Promise<ModelReply>;
  /** The provider's batch API. A run with `batchApi` refuses a model without it. */
  readonly batchApi?: BatchApi;
}

/** A provider's batch API. Each method makes its requests once, and throws errors with a `status` as `generate` does. */
export interface BatchApi {
  /** The most that one batch may hold. The bytes are those of the requests' bodies. */
  readonly limits: { requests: number; bytes: number };
  /** Gives the request as the text that is stored until it is sent. Only those of one `group` share a batch. */
  encode(question: Question): EncodedRequest | Promise<EncodedRequest>;
  /** For a provider that takes the requests ahead of their batch. Gives the file's id. */
  upload?(draft: BatchDraft, signal: AbortSignal): Promise<string>;
  create(draft: BatchDraft, signal: AbortSignal): Promise<{ id: string; fileId?: string | undefined }>;
  /** Looks for a batch whose creation got no reply. It is `unsure` while an unfinished batch may be that one. */
  find(lost: LostBatch, signal: AbortSignal): Promise<{ id: string } | 'absent' | 'unsure'>;
  status(id: string, signal: AbortSignal): Promise<BatchStatus>;
  /** Of a batch that has ended, in any order. */
  results(id: string, signal: AbortSignal): AsyncIterable<BatchResult>;
  cancel(id: string, signal: AbortSignal): Promise<void>;
  /** Deletes the uploaded file and those of the results. It is safe to repeat. */
  deleteFiles(batch: { id?: string | undefined; fileId?: string | undefined }, signal: AbortSignal): Promise<void>;
}

export interface EncodedRequest {
  body: string;
  group?: string;
}

export interface BatchDraft {
  /** Unique to this batch. The id of each request starts with it. */
  key: string;
  fileId?: string | undefined;
  requests: () => AsyncIterable<{ id: string; body: string }>;
}

export interface LostBatch {
  key: string;
  /** The number of its requests. */
  size: number;
  /** If it exists, it was created between these times, in epoch milliseconds. */
  since: number;
  until: number;
}

export interface BatchStatus {
  state: 'validating' | 'running' | 'completed' | 'failed' | 'expired' | 'cancelled';
  /** The requests that have been answered or have failed. */
  finished: number;
  /** Why it has `failed`. */
  error?: { code?: string | undefined; message: string; line?: number | undefined } | undefined;
}

export type BatchResult = { id: string } & (
  { reply: ModelReply } | { error: unknown } | { unsent: 'expired' | 'cancelled' }
);

export const aModel = z.custom<Model>(
  (value) => isRecord(value) && typeof value.generate === 'function',
  'must be a model from openaiCompatible() or fromAiSdk()',
);

/** A model that refuses unknown parameters lists the names that it takes under this key. */
export const PARAMETER_NAMES = Symbol.for('temporal-evals.parameter-names');

export const takesParameter = (model: Model & { [PARAMETER_NAMES]?: string[] }, name: string): boolean =>
  model[PARAMETER_NAMES]?.includes(name) ?? true;

/** A model whose headers may choose who answers gives a hash of them under this key. */
export const ROUTE = Symbol.for('temporal-evals.route');

export const routeOf = (model: Model & { [ROUTE]?: () => string | undefined }): string | undefined => model[ROUTE]?.();

const RESERVED = ['model', 'messages', 'tools', 'stream'];

export const modelParameters = z
  .record(z.string(), z.json().optional())
  .refine((parameters) => RESERVED.every((name) => !(name in parameters)), `cannot set ${RESERVED.join(', ')}`)
  .transform((parameters) => JSON.parse(JSON.stringify(parameters)) as JsonObject);

/** Sampling settings, such as `temperature`. One that is `undefined` is left out. */
export type ModelParameters = Record<string, Json | undefined>;
