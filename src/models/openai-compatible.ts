import type * as Undici from 'undici';
import { z } from 'zod';
import { messageOf, UpstreamError } from '../common/errors';
import { isRecord } from '../common/json';
import { parseOptions } from '../common/options';
import { registerSecret } from '../common/secrets';
import { fromChatBody, toChatBody } from './chat-completions';
import { excerpt, httpError, registerCredentials, serviceCode } from './http-error';
import type { Model } from './model';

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
  /** An undici dispatcher, for a proxy or a private certificate. Default: direct connections, kept alive. */
  dispatcher?: Undici.Dispatcher;
}

const headerValue = z
  .string()
  .trim()
  .regex(/^[ -~]*$/, 'must be printable ASCII on one line');

const optionsSchema = z.strictObject({
  baseUrl: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL, such as https://api.openai.com/v1' })
    .transform((text) => new URL(text))
    .refine((url) => url.username + url.password === '', 'cannot hold credentials: use apiKey or headers'),
  model: z.string().min(1),
  apiKey: headerValue.optional(),
  headers: z.record(z.string(), headerValue.optional()).default({}),
  provider: z.string().min(1).default('openai-compatible'),
  dispatcher: z
    .custom<Undici.Dispatcher>(
      (value) => isRecord(value) && typeof value.request === 'function',
      'must be an undici dispatcher',
    )
    .optional(),
});

/** Leaves room for an output at its limit of 8 MiB with every character escaped. */
const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;

let sharedAgent: Promise<Undici.Agent> | undefined;
const defaultDispatcher = (): Promise<Undici.Dispatcher> =>
  (sharedAgent ??= import('undici').then(({ Agent }) => new Agent({ maxResponseSize: MAX_RESPONSE_BYTES })));

/** A model behind the Chat Completions API: OpenAI, Azure, vLLM, Ollama, llama.cpp and most gateways. */
export function openaiCompatible(options: OpenAiCompatibleOptions): Model {
  const { baseUrl, model, apiKey, provider, dispatcher, ...rest } = parseOptions(
    'openaiCompatible',
    optionsSchema,
    options,
  );
  const { origin, host, pathname, search, searchParams } = baseUrl;
  const path = `${pathname.replace(/(\/chat\/completions)?\/?$/, '')}/chat/completions${search}`;
  const headers: Record<string, string> = { 'content-type': 'application/json' };
  if (apiKey) headers.authorization = `Bearer ${apiKey}`;
  for (const [name, value] of Object.entries(rest.headers)) if (value) headers[name.toLowerCase()] = value;
  const mayHaveKey = Object.keys(headers).length > 1;
  registerSecret(apiKey);
  registerCredentials([...Object.entries(headers), ...searchParams]);

  async function post(body: string, signal: AbortSignal) {
    try {
      const response = await (dispatcher ?? (await defaultDispatcher())).request({
        origin,
        path,
        method: 'POST',
        headers,
        body,
        signal,
        // The signal carries `rowTimeout`, which may be longer than undici's own five minutes.
        headersTimeout: 0,
        bodyTimeout: 0,
      });
      return { host, status: response.statusCode, headers: response.headers, text: await response.body.text() };
    } catch (error) {
      signal.throwIfAborted();
      const code = serviceCode(error);
      const problem = excerpt(messageOf(error)) || (code ?? 'no details');
      throw new UpstreamError(`The request to ${host} failed: ${problem}`, { code, host, cause: error });
    }
  }

  // The key and the URL stay in this closure, where neither logging nor serializing the model can reach them.
  return {
    provider,
    model,
    async generate(request) {
      const response = await post(toChatBody(model, request), request.signal);
      if (response.status < 300) return fromChatBody(host, response.text);
      throw httpError(response, response.status === 401 && !mayHaveKey ? ' (apiKey is not set)' : '');
    },
  };
}
