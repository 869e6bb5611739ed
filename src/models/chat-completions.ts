import { z } from 'zod';
import { UpstreamError } from '../common/errors';
import { asText, isRecord, type Json, parseJson } from '../common/json';
import { excerpt, httpError } from '../common/http-error';
import type { ModelReply, ModelRequest } from './model';
import { isStrict } from './output-format';

export function toChatBody(model: string, { messages, parameters, outputSchema, tools }: ModelRequest): string {
  return JSON.stringify({
    model,
    messages: messages.map((message) => message.native ?? message),
    tools: tools?.map(({ name, description, schema }) => ({
      type: 'function',
      function: { name, description, parameters: schema },
    })),
    response_format: outputSchema && {
      type: 'json_schema',
      json_schema: { name: 'output', schema: outputSchema, strict: isStrict(outputSchema) },
    },
    ...parameters,
  });
}

const tokens = z.int().nonnegative().nullish().catch(undefined);

const completion = z.object({
  model: z.string().nullish(),
  usage: z.object({ prompt_tokens: tokens, completion_tokens: tokens }).nullish(),
  choices: z.array(
    z.object({
      finish_reason: z.string().nullish(),
      message: z
        .looseObject({
          content: z.union([z.string(), z.array(z.looseObject({ text: z.string().nullish() }))]).nullish(),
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

const FINISHES = new Map<unknown, ModelReply['finish']>([
  ['length', 'cut-off'],
  ['max_tokens', 'cut-off'],
  ['model_length', 'cut-off'],
  ['abort', 'cut-off'],
  ['error', 'cut-off'],
  ['content_filter', 'refused'],
  ['refusal', 'refused'],
]);

/** Reads the body of a successful response. */
export function fromChatBody(host: string, text: string): ModelReply {
  const body = parseJson(text);
  const { data } = completion.safeParse(body);
  if (data === undefined) throw notACompletion(host, text, body);

  const { message, finish_reason } = data.choices[0] ?? {};
  const { content, refusal, tool_calls } = message ?? {};
  const { prompt_tokens, completion_tokens } = data.usage ?? {};
  const reply: ModelReply = {
    text: refusal || (Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '')),
    finish: refusal ? 'refused' : (FINISHES.get(finish_reason) ?? 'complete'),
    model: data.model || undefined,
  };
  if (typeof (prompt_tokens ?? completion_tokens) === 'number') {
    reply.usage = { inputTokens: prompt_tokens ?? 0, outputTokens: completion_tokens ?? 0 };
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

/** Gateways send 200 before the model answers, and so have to report its failure in the body. */
function notACompletion(host: string, text: string, body: Json | undefined): UpstreamError {
  if (isRecord(body) && isRecord(body.error)) {
    const { code } = body.error;
    const status = typeof code === 'number' && code >= 400 && code < 600 ? code : 502;
    return httpError({ host, status, headers: {}, text }, ' inside a 200');
  }
  return new UpstreamError(`${host} did not answer with a chat completion; check baseUrl. It sent: ${excerpt(text)}`, {
    status: 502,
    code: 'unreadable_reply',
    host,
  });
}
