import type * as Ai from 'ai';
import { z } from 'zod';
import { invalidDefinition, messageOf, UpstreamError } from '../common/errors';
import { excerpt, httpError, registerCredentials } from '../common/http-error';
import { asText, isRecord } from '../common/json';
import { parseOptions } from '../common/options';
import { fromAiSdkResult } from './ai-sdk-reply';
import { SETTING_NAMES, toCallOptions } from './ai-sdk-request';
import { fromChatResponse } from './chat-completions';
import { type Model, type ModelReply, PARAMETER_NAMES, type Price } from './model';
import { aPrice } from './price';

export interface FromAiSdkOptions {
  /** The service's URL, which the AI SDK does not tell. The cache and the price table need it. */
  endpoint?: string;
  /** Dollars for a million tokens. Default: the price table's, by `endpoint` and model. */
  price?: Price;
}

const optionsSchema = z.strictObject({ endpoint: z.string().min(1).optional(), price: aPrice.optional() });

/** Makes an AI SDK language model, or a gateway's model id, a {@link Model}. The AI SDK's own retries are off. */
export function fromAiSdk(languageModel: Ai.LanguageModel, options: FromAiSdkOptions = {}): Model {
  if (typeof languageModel !== 'string' && !(isRecord(languageModel) && 'doGenerate' in languageModel)) {
    throw invalidDefinition("fromAiSdk: it takes a language model of the AI SDK, such as openai('gpt-4o').");
  }
  assertInstalled();
  const { provider, modelId } =
    typeof languageModel === 'string' ? { provider: 'gateway', modelId: languageModel } : languageModel;
  let keysRegistered: Promise<void> | undefined;

  const model: Model = {
    provider,
    model: modelId,
    ...parseOptions('fromAiSdk', optionsSchema, options),
    async generate(request) {
      const ai = await import('ai');
      await (keysRegistered ??= registerKeys(languageModel));
      try {
        return fromAiSdkResult(await ai.generateText(toCallOptions(ai, languageModel, request)), provider);
      } catch (error) {
        request.signal.throwIfAborted();
        return readFailure(ai, error, provider);
      }
    },
  };
  return Object.assign(model, { [PARAMETER_NAMES]: SETTING_NAMES });
}

/**
 * Throws our error in place of the AI SDK's, which holds the whole prompt and a response that may quote the key.
 * It gives a reply when the response is one that only the AI SDK could not read, such as a refusal with no message.
 */
function readFailure(ai: typeof Ai, error: unknown, provider: string): ModelReply {
  if (ai.InvalidResponseDataError.isInstance(error)) {
    return { ...fromChatResponse({ host: provider, headers: {}, text: asText(error.data) }), native: undefined };
  }
  if (!ai.APICallError.isInstance(error) || error.statusCode === undefined) throw error;

  const { statusCode: status, responseHeaders: headers = {}, responseBody: text } = error;
  const host = URL.parse(error.url)?.host ?? provider;
  if (status >= 300) throw httpError({ host, status, headers, text: text ?? error.message });
  if (text !== undefined) return { ...fromChatResponse({ host, headers, text }), native: undefined };
  const message = `The reply of ${host} could not be read: ${excerpt(messageOf(error.cause ?? error))}`;
  throw new UpstreamError(message, { status: 502, code: 'unreadable_reply', host });
}

function assertInstalled(): void {
  try {
    require.resolve('ai');
  } catch (error) {
    if (!isRecord(error) || error.code !== 'MODULE_NOT_FOUND') throw error;
    throw invalidDefinition('fromAiSdk needs the AI SDK. Install it with: npm install ai@6');
  }
}

/** The AI SDK's providers keep their key behind `config.headers`. It is no public API, so it may be absent or throw. */
async function registerKeys(languageModel: unknown): Promise<void> {
  try {
    const { config } = languageModel as { config: { headers: () => object | Promise<object> } };
    registerCredentials(Object.entries(await config.headers()));
  } catch {
    // Redaction still finds keys in the environment and keys of a known shape.
  }
}
