import { z } from 'zod';
import { UpstreamError } from '../errors/errors';
import { readErrorBody } from '../http/error-body';
import { excerpt, httpError, type HttpResponse } from '../http/http-error';
import { asText, isRecord, type Json, parseJson } from '../text/json';
import { endingOf } from './finish';
import type { Model, ModelReply, Question } from './model';
import { formatFor } from './output-format';
import { billingIn, toUsage } from './reply-usage';
import { serviceOf } from './service';

export function toChatBody(model: Model, request: Question): string {
  const { messages, outputSchema, tools } = request;
  const parameters = { ...request.parameters };
  const { response_format: given } = parameters;
  // Anthropic has no JSON mode, so there the schema does that job.
  if (outputSchema && isRecord(given) && given.type === 'json_object' && serviceOf(model) === 'anthropic') {
    delete parameters.response_format;
  }
  const format = 'response_format' in parameters ? undefined : outputSchema && formatFor(model, outputSchema);
  const inWords = format?.instruction === undefined ? [] : [{ role: 'system', content: format.instruction }];
  return JSON.stringify({
    model: model.model,
    messages: [...inWords, ...messages.map((message) => message.native ?? message)],
    tools: tools?.map(({ name, description, schema }) => ({
      type: 'function',
      function: { name, description, parameters: schema },
    })),
    response_format: format?.schema && {
      type: 'json_schema',
      // Not strict is the default, and Anthropic refuses to be told so.
      json_schema: { name: 'output', schema: format.schema, strict: format.isStrict || undefined },
    },
    ...parameters,
  });
}

/** The error for a failed response, with the way out where the service's own words name none that a user can take. */
export function chatError(response: HttpResponse, hint = ''): UpstreamError {
  const error = httpError(response, hint);
  if (response.status === 400 && /tools with reasoning_effort/i.test(error.message)) {
    error.message +=
      " Set parameters: { reasoning_effort: 'none' } or, to keep the reasoning, " +
      'use the Responses API with fromAiSdk(openai.responses(MODEL)).';
  }
  return error;
}

const tokens = z.int().nonnegative().nullish().catch(undefined);

const usage = z
  .object({
    prompt_tokens: tokens,
    completion_tokens: tokens,
    total_tokens: tokens,
    prompt_tokens_details: z.object({ cached_tokens: tokens }).nullish().catch(undefined),
    completion_tokens_details: z.object({ reasoning_tokens: tokens }).nullish().catch(undefined),
    // Other providers' names for those two details.
    prompt_cache_hit_tokens: tokens,
    cache_read_input_tokens: tokens,
    cached_tokens: tokens,
    reasoning_tokens: tokens,
  })
  .transform((counts) =>
    toUsage({
      input: counts.prompt_tokens,
      output: counts.completion_tokens,
      total: counts.total_tokens,
      cached:
        counts.prompt_tokens_details?.cached_tokens ??
        counts.prompt_cache_hit_tokens ??
        counts.cache_read_input_tokens ??
        counts.cached_tokens,
      reasoning: counts.completion_tokens_details?.reasoning_tokens ?? counts.reasoning_tokens,
    }),
  );

const part = z.looseObject({ type: z.string().nullish(), text: z.string().nullish() });

const completion = z.object({
  model: z.string().nullish(),
  usage: usage.nullish(),
  error: z.unknown().optional(),
  choices: z.array(
    z.object({
      finish_reason: z.string().nullish(),
      error: z.unknown().optional(),
      message: z
        .looseObject({
          content: z.union([z.string(), z.array(part)]).nullish(),
          refusal: z.string().nullish(),
          tool_calls: z
            .array(
              z.looseObject({
                id: z.string().nullish(),
                function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
              }),
            )
            .nullish(),
        })
        .nullish(),
    }),
  ),
});

type Source = Pick<HttpResponse, 'host' | 'headers'>;

/** Reads a successful response, and throws if it holds no reply. */
export function fromChatResponse({ text, ...source }: Source & { text: string }): ModelReply {
  const body = parseJson(text);
  const reply = readCompletion(body, source);
  if (reply !== undefined) return reply;

  const { host } = source;
  const [envelope] = [body].flat();
  if (isRecord(envelope) && (isError(envelope.error) || envelope.object === 'error')) throw errorInside(body, source);
  throw new UpstreamError(`${host} did not answer with a chat completion; check baseUrl. It sent: ${excerpt(text)}`, {
    status: 502,
    code: 'unreadable_reply',
    host,
  });
}

/** Gives `undefined` for a body that is no chat completion. */
export function readCompletion(body: unknown, source: Source): ModelReply | undefined {
  const { data } = completion.safeParse(body);
  if (data === undefined) return undefined;
  const [choice] = data.choices;
  const error = [choice?.error, data.error].find(isError);
  if (error !== undefined && choice === undefined) return undefined;

  const { message, finish_reason } = choice ?? {};
  const { content, refusal, tool_calls } = message ?? {};
  const reply: ModelReply = {
    text: refusal || textOf(content ?? ''),
    ...(refusal ? { finish: 'refused' } : endingOf(finish_reason, source.host)),
    usage: data.usage ?? undefined,
    model: data.model || undefined,
    billing: billingIn(body),
  };
  // Azure explains a filtered reply in an error, and the filter is no failure to retry.
  if (error !== undefined && reply.finish !== 'refused') {
    return { ...reply, finish: 'cut-off', error: errorInside({ error }, source) };
  }
  if (tool_calls?.length) {
    const calls = tool_calls.map((call, position) => ({ ...call, id: call.id || `call_${position}` }));
    reply.toolRequests = calls.map(({ id, function: { name, arguments: args } }) => ({
      id,
      name,
      arguments: asText(args),
    }));
    reply.native = { ...message, role: 'assistant', tool_calls: calls } as Json;
  }
  return reply;
}

function textOf(content: string | z.output<typeof part>[]): string {
  if (typeof content === 'string') return content;
  return content.map(({ type, text }) => (/think|reason/.test(type ?? '') ? '' : (text ?? ''))).join('');
}

/** Some servers send an empty `error` with every reply. */
const isError = (error: unknown): boolean => (isRecord(error) ? Object.values(error).some(Boolean) : Boolean(error));

/** Gateways send 200 before the model answers, and so have to report its failure in the body. */
function errorInside(body: unknown, source: Source): UpstreamError {
  const { status = 502 } = readErrorBody(body);
  return httpError({ ...source, status, text: JSON.stringify(body) }, ' inside a 200');
}
