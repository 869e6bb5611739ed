// The batch functions of AI SDK 7. This package compiles against version 6, so it declares what it uses of them.
import type * as Ai from 'ai';
import { UpstreamError } from '../errors/errors';
import { asText, copyJson, hashJson, isRecord, type Json, type JsonObject } from '../text/json';
import { endingIn, usageIn } from './ai-sdk-reply';
import { type AiSdkTarget, toCallOptions } from './ai-sdk-request';
import type { BatchApi, BatchResult, BatchStatus, ModelReply, Question } from './model';
import { errorOfResult } from './openai-batches';
import { billingIn } from './reply-usage';

/** A provider of the AI SDK that has a batch API, such as `anthropic`. */
export interface BatchProvider {
  languageModel(modelId: string): unknown;
  experimental_batch(): { provider: string };
  files?(): object;
}

interface Batch {
  id: string;
  status: 'pending' | 'completed' | 'failed';
  rawStatus?: string;
  requestCounts?: { total: number; pending: number };
  error?: { message: string; code?: string };
  createdAt?: string;
  providerMetadata?: Record<string, { inputFileId?: string; outputFileId?: string; errorFileId?: string }>;
}

type Generated = Awaited<ReturnType<typeof Ai.generateText>>;
type Item =
  | (Pick<Generated, 'text' | 'content' | 'usage' | 'finishReason' | 'rawFinishReason' | 'providerMetadata'> & {
      id: string;
      status: 'succeeded';
      response?: { modelId?: string };
    })
  | { id: string; status: 'cancelled' | 'expired' }
  | { id: string; status: 'failed'; error: { statusCode?: number } };

interface BatchFunctions {
  experimental_startBatch(options: object): Promise<Batch>;
  experimental_getBatchStatus(options: object): Promise<Batch>;
  experimental_getBatchResults(options: object): AsyncIterable<Item>;
  experimental_cancelBatch(options: object): Promise<unknown>;
  experimental_listBatches(options: object): Promise<{ batches: Batch[]; nextCursor?: string }>;
}

interface FileApi {
  deleteFile(options: { file: Record<string, string>; abortSignal: AbortSignal }): Promise<unknown>;
}

/**
 * @param load Gives the AI SDK, with the model's keys registered as secrets.
 * @param toOwnError Gives our error for one of the AI SDK's, which holds whole prompts.
 */
export function aiSdkBatches(
  provider: BatchProvider,
  load: () => Promise<AiSdkTarget>,
  toOwnError: (target: AiSdkTarget, error: unknown) => unknown,
): BatchApi {
  const common = (abortSignal: AbortSignal) => ({ provider, abortSignal, maxRetries: 0 });
  const about = (id: string, signal: AbortSignal) => ({
    ...common(signal),
    batch: { version: 2, id, provider: provider.experimental_batch().provider },
  });

  async function call<Value>(work: (ai: BatchFunctions, target: AiSdkTarget) => Promise<Value>): Promise<Value> {
    const target = await load();
    try {
      return await work(target.ai as unknown as BatchFunctions, target);
    } catch (error) {
      throw toOwnError(target, error);
    }
  }

  const read = (id: string, signal: AbortSignal) => call((ai) => ai.experimental_getBatchStatus(about(id, signal)));

  async function* results(id: string, signal: AbortSignal): AsyncIterable<BatchResult> {
    const target = await load();
    try {
      for await (const item of (target.ai as unknown as BatchFunctions).experimental_getBatchResults(about(id, signal)))
        yield toResult(item, target.model.provider);
    } catch (error) {
      const isGone = isRecord(error) && /no longer available/.test(String(error.message));
      if (isGone) throw new UpstreamError(`The results of batch ${id} are no longer available.`, { status: 404 });
      throw toOwnError(target, error);
    }
  }

  /** A batch has no metadata here, so only the ids of its results tell whose it is. */
  async function hasKey(id: string, key: string, signal: AbortSignal): Promise<boolean> {
    for await (const result of results(id, signal)) return result.id.startsWith(key);
    return false;
  }

  return {
    // The AI SDK holds a batch in memory, several times over.
    limits: { requests: 10_000, bytes: 20_000_000 },

    async encode(question) {
      const target = await load();
      // One bad request must fail its own row, and not its batch.
      const { messages = [] } = toCallOptions(target, question);
      for (const message of messages) target.ai.modelMessageSchema.parse(message);
      // It takes one output format, and one meaning for a tool's name, for a whole batch.
      return { body: JSON.stringify(question), group: hashJson([question.outputSchema, question.tools]) };
    },

    create: (draft, signal) =>
      call(async (ai, target) => {
        const requests = [];
        let output: unknown;
        for await (const { id, body } of draft.requests()) {
          const options = toCallOptions(target, JSON.parse(body) as Question);
          output = options.output;
          requests.push({ ...options, id, type: 'text', model: target.model.model });
        }
        const batch = await ai.experimental_startBatch({ ...common(signal), requests, output });
        return { id: batch.id, fileId: Object.values(batch.providerMetadata ?? {})[0]?.inputFileId };
      }),

    async find({ key, size, since, until }, signal) {
      let answer: 'absent' | 'unsure' = 'absent';
      for (let cursor: string | undefined; ;) {
        const page = await call((ai) => ai.experimental_listBatches({ ...common(signal), limit: 100, cursor }));
        for (const { id, status, rawStatus, createdAt = '', requestCounts } of page.batches) {
          const time = Date.parse(createdAt);
          if (time < since) return answer;
          // OpenAI counts a batch's requests only once it has validated them.
          if (time > until || (requestCounts?.total || size) !== size) continue;
          if (status === 'pending') answer = 'unsure';
          else if (rawStatus !== 'failed' && (await hasKey(id, key, signal))) return { id };
        }
        cursor = page.nextCursor;
        if (cursor === undefined) return answer;
      }
    },

    async status(id, signal) {
      const batch = await read(id, signal);
      const { total = 0, pending = 0 } = batch.requestCounts ?? {};
      return { state: stateOf(batch), finished: total - pending, error: batch.error };
    },

    results,

    async cancel(id, signal) {
      await call((ai) => ai.experimental_cancelBatch(about(id, signal)));
    },

    async deleteFiles({ id, fileId }, abortSignal) {
      if (id === undefined) return;
      const { providerMetadata = {} } = await read(id, abortSignal);
      const { outputFileId, errorFileId } = Object.values(providerMetadata)[0] ?? {};
      const [name = ''] = provider.experimental_batch().provider.split('.');
      for (const file of [fileId, outputFileId, errorFileId].filter((each) => each !== undefined)) {
        const options = { file: { [name]: file, openai: file }, abortSignal };
        await call(async () => (provider.files?.() as FileApi).deleteFile(options)).catch((error: unknown) => {
          if (!isRecord(error) || error.status !== 404) throw error;
        });
      }
    },
  };
}

function stateOf({ status, rawStatus = '' }: Batch): BatchStatus['state'] {
  if (status === 'pending') return rawStatus === 'validating' ? 'validating' : 'running';
  if (/expired/i.test(rawStatus)) return 'expired';
  return /cancel/i.test(rawStatus) ? 'cancelled' : status;
}

function toResult(item: Item, host: string): BatchResult {
  const { id } = item;
  if (item.status === 'failed')
    return { id, error: errorOfResult({ ...item.error, status: item.error.statusCode }, host) };
  if (item.status !== 'succeeded') return { id, unsent: item.status };

  const { text, content, usage, providerMetadata } = item;
  const result = { ...item, response: { body: { usage: usage.raw } } };
  const reply: ModelReply = {
    text,
    ...endingIn(result, host),
    usage: usageIn(result),
    model: item.response?.modelId,
    billing: billingIn({ usage: usage.raw, providerMetadata }),
  };
  const calls = content.filter((part) => part.type === 'tool-call').filter((part) => part.providerExecuted !== true);
  if (calls.length === 0) return { id, reply };
  reply.toolRequests = calls.map((call) => ({
    id: call.toolCallId,
    name: call.toolName,
    arguments: asText(call.input),
  }));
  reply.native = copyJson({ role: 'assistant', content: content.flatMap(toMessagePart) });
  return { id, reply };
}

/** Signed reasoning travels in a part's metadata, which the next turn has to send back as options. */
function toMessagePart(part: Generated['content'][number]): JsonObject[] {
  const signed = 'providerMetadata' in part && part.providerMetadata;
  const options = signed ? { providerOptions: signed as Json } : undefined;
  if (part.type === 'reasoning' || (part.type === 'text' && part.text !== ''))
    return [{ type: part.type, text: part.text, ...options }];
  if (part.type !== 'tool-call' || part.providerExecuted === true) return [];
  const input = (isRecord(part.input) ? part.input : {}) as JsonObject;
  return [{ type: part.type, toolCallId: part.toolCallId, toolName: part.toolName, input, ...options }];
}
