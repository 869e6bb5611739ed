import { readFileSync } from 'node:fs';
import type * as Ai from 'ai';
import { z } from 'zod';
import { invalidDefinition, messageOf, UpstreamError } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { excerpt, registerCredentials, routingHash } from '../http/http-error';
import { asText, isRecord } from '../text/json';
import { aiSdkBatches, type BatchProvider } from './ai-sdk-batches';
import { fromAiSdkResult } from './ai-sdk-reply';
import { type AiSdkTarget, settingNames, toCallOptions } from './ai-sdk-request';
import { chatError, fromChatResponse } from './chat-completions';
import { type Model, type ModelReply, PARAMETER_NAMES, type Price, ROUTE } from './model';
import { aPrice } from './price';

export interface FromAiSdkOptions {
  /** The service's URL, which the AI SDK does not tell. The cache and the price table need it. */
  endpoint?: string;
  /** Dollars for a million tokens. Default: the price table's, by `endpoint` and model. */
  price?: Price;
  /** The provider that made the model, such as `anthropic`. `batchApi` needs it, and version 7 of the AI SDK. */
  provider?: { languageModel(modelId: string): unknown };
}

const optionsSchema = z.strictObject({
  endpoint: z.string().min(1).optional(),
  price: aPrice.optional(),
  provider: z
    .custom<BatchProvider>(
      (value) => 'languageModel' in Object(value),
      'must be a provider of the AI SDK, such as anthropic',
    )
    .optional(),
});

/** Makes an AI SDK language model, or a gateway's model id, a {@link Model}. The AI SDK's own retries are off. */
export function fromAiSdk(languageModel: Ai.LanguageModel, options: FromAiSdkOptions = {}): Model {
  if (typeof languageModel !== 'string' && !(isRecord(languageModel) && 'doGenerate' in languageModel)) {
    throw invalidDefinition("fromAiSdk: it takes a language model of the AI SDK, such as openai('gpt-4o').");
  }
  const version = installedVersion();
  const { provider, modelId } =
    typeof languageModel === 'string' ? { provider: 'gateway', modelId: languageModel } : languageModel;
  const { provider: maker, ...settings } = parseOptions('fromAiSdk', optionsSchema, options);
  let keysRegistered: Promise<void> | undefined;
  async function load(): Promise<AiSdkTarget> {
    const ai = await import('ai');
    await (keysRegistered ??= registerKeys(languageModel));
    return { ai, version, languageModel, model };
  }

  const model: Model = {
    provider,
    model: modelId,
    ...settings,
    ...(version >= 7 && hasBatches(maker, languageModel) && { batchApi: aiSdkBatches(maker, load, batchError) }),
    async generate(request) {
      const target = await load();
      try {
        return fromAiSdkResult(await target.ai.generateText(toCallOptions(target, request)), provider);
      } catch (error) {
        request.signal.throwIfAborted();
        return readFailure(target.ai, error, provider);
      }
    },
  };
  let route: { hash: string | undefined } | undefined;
  return Object.assign(model, {
    [PARAMETER_NAMES]: settingNames(version),
    [ROUTE]: () => (route ??= { hash: routingHash(Object.entries(headersAtHand(languageModel))) }).hash,
  });
}

/**
 * Throws our error in place of the AI SDK's, which holds the whole prompt and a response that may quote the key.
 * It gives a reply when the response is one that only the AI SDK could not read, such as a refusal with no message.
 */
function readFailure(ai: typeof Ai, thrown: unknown, provider: string): ModelReply {
  // Vercel's gateway wraps the response in an error of its own.
  const error =
    provider === 'gateway' && isRecord(thrown) && ai.APICallError.isInstance(thrown.cause) ? thrown.cause : thrown;
  if (ai.InvalidResponseDataError.isInstance(error)) {
    return { ...fromChatResponse({ host: provider, headers: {}, text: asText(error.data) }), native: undefined };
  }
  if (!ai.APICallError.isInstance(error) || error.statusCode === undefined) throw error;

  const { statusCode: status, responseHeaders: headers = {}, responseBody: text } = error;
  const host = URL.parse(error.url)?.host ?? provider;
  if (status >= 300) throw chatError({ host, status, headers, text: text ?? error.message });
  if (text !== undefined) return { ...fromChatResponse({ host, headers, text }), native: undefined };
  const message = `The reply of ${host} could not be read: ${excerpt(messageOf(error.cause ?? error))}`;
  throw new UpstreamError(message, { status: 502, code: 'unreadable_reply', host });
}

/** A batch names only the model's id, so it would pass over a middleware, or call another API than the model's. */
function hasBatches(maker: BatchProvider | undefined, languageModel: Ai.LanguageModel): maker is BatchProvider {
  if (maker === undefined || !('experimental_batch' in maker)) return false;
  if (typeof languageModel === 'string') return true;
  return (maker.languageModel(languageModel.modelId) as object).constructor === languageModel.constructor;
}

/** The AI SDK refuses some requests before it sends anything, which counts as the provider's own refusal. */
function batchError({ ai, model }: AiSdkTarget, error: unknown): unknown {
  const { name, cause } = isRecord(error) ? error : { name: undefined, cause: undefined };
  if (/^AI_(UnsupportedFunctionality|InvalidArgument|InvalidPrompt|LoadAPIKey)Error$/.test(String(name)))
    return new UpstreamError(excerpt(messageOf(error)), { status: 400, code: 'refused_by_ai_sdk' });
  const failed = [error, cause].find((each) => ai.APICallError.isInstance(each));
  if (failed?.statusCode === undefined) return error;
  const { statusCode, responseHeaders: headers = {}, responseBody: text = failed.message } = failed;
  const host = URL.parse(failed.url)?.host ?? model.provider;
  return chatError({ host, status: statusCode < 300 ? 502 : statusCode, headers, text });
}

/** The major version of `ai`, which is itself slow to load. */
function installedVersion(): number {
  try {
    return parseInt(
      (JSON.parse(readFileSync(require.resolve('ai/package.json'), 'utf8')) as { version: string }).version,
    );
  } catch (error) {
    if (!isRecord(error) || error.code !== 'MODULE_NOT_FOUND') throw error;
    throw invalidDefinition('fromAiSdk needs the AI SDK. Install it with: npm install ai@6');
  }
}

/** The AI SDK's providers keep their headers and key here. It is no public API, so it may be absent or throw. */
const headersOf = (languageModel: unknown): object | Promise<object> =>
  (languageModel as { config: { headers: () => object | Promise<object> } }).config.headers();

async function registerKeys(languageModel: unknown): Promise<void> {
  try {
    registerCredentials(Object.entries(await headersOf(languageModel)));
  } catch {
    // Redaction still finds keys in the environment and keys of a known shape.
  }
}

/** None for a provider that fetches its headers, as it does an OAuth token. */
function headersAtHand(languageModel: unknown): object {
  try {
    const headers = headersOf(languageModel);
    if (!('then' in headers)) return headers;
    headers.catch(() => undefined);
  } catch {
    // The call itself tells of a missing key.
  }
  return {};
}
