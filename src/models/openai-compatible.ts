import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { registerSecret } from '../errors/secrets';
import { aDispatcher, exchange, headerValue } from '../http/http';
import { registerCredentials, routingHash, withoutCredentials } from '../http/http-error';
import { chatError, fromChatResponse, toChatBody } from './chat-completions';
import { type Model, type Price, ROUTE } from './model';
import { openaiBatches } from './openai-batches';
import { aPrice } from './price';

export interface OpenAiCompatibleOptions {
  /** What comes before `/chat/completions`, such as `https://api.openai.com/v1`. A query string is kept. */
  baseUrl: string;
  model: string;
  /** Sent as a bearer token. Default: none, as local servers expect. */
  apiKey?: string | undefined;
  /** Further request headers, such as Azure's `api-key`. One that is `undefined` is left out. */
  headers?: Record<string, string | undefined>;
  /** The provider's name in the run's configuration. Default `openai-compatible`. */
  provider?: string;
  /** Dollars for a million tokens. Default: the price table's, by `baseUrl` and `model`. */
  price?: Price;
  /** An undici dispatcher, for a proxy or a private certificate. Default: direct, or the environment's proxy. */
  dispatcher?: Dispatcher;
}

const optionsSchema = z.strictObject({
  baseUrl: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL, such as https://api.openai.com/v1' })
    .transform((text) => new URL(text))
    .refine((url) => url.username + url.password === '', 'cannot hold credentials: use apiKey or headers'),
  model: z.string().min(1),
  apiKey: headerValue.optional(),
  headers: z.record(z.string(), headerValue.optional()).default({}),
  provider: z.string().min(1).default('openai-compatible'),
  price: aPrice.optional(),
  dispatcher: aDispatcher.optional(),
});

/** A model behind the Chat Completions API: OpenAI, Azure, vLLM, Ollama, llama.cpp and most gateways. */
export function openaiCompatible(options: OpenAiCompatibleOptions): Model {
  const { baseUrl, model, apiKey, provider, price, dispatcher, ...rest } = parseOptions(
    'openaiCompatible',
    optionsSchema,
    options,
  );
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/?$/, '')}/chat/completions`;
  const headers: Record<string, string> = { 'content-type': 'application/json' };
  if (apiKey) headers.authorization = `Bearer ${apiKey}`;
  for (const [name, value] of Object.entries(rest.headers)) if (value) headers[name.toLowerCase()] = value;
  const mayHaveKey = Object.keys(headers).length > 1;
  registerSecret(apiKey);
  registerCredentials([...Object.entries(headers), ...url.searchParams]);

  const endpoint = withoutCredentials(url);
  const shown = new URL(endpoint).searchParams;
  const route = routingHash([
    ...Object.entries(headers),
    ...[...url.searchParams].filter(([name]) => !shown.has(name)),
  ]);

  // The key stays in this closure, where neither logging nor serializing the model can reach it.
  const self: Model = {
    provider,
    model,
    endpoint,
    price,
    async generate(request) {
      const body = toChatBody(self, request);
      const response = await exchange({ method: 'POST', url, headers, body, signal: request.signal, dispatcher });
      if (response.status >= 300) {
        throw chatError(response, response.status === 401 && !mayHaveKey ? ' (apiKey is not set)' : '');
      }
      const reply = fromChatResponse(response);
      const tier = request.parameters?.service_tier;
      // A reply that names no tier was served in the one that was asked for.
      return typeof tier === 'string' ? { ...reply, billing: { serviceTier: tier, ...reply.billing } } : reply;
    },
  };
  return Object.assign(self, { [ROUTE]: () => route, batchApi: openaiBatches(self, { url, headers, dispatcher }) });
}
