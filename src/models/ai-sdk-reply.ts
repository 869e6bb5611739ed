import type * as Ai from 'ai';
import { z } from 'zod';
import type { Usage } from '../steps/usage';
import { asText, copyJson, type Json } from '../text/json';
import { readCompletion } from './chat-completions';
import { type Ending, endingOf } from './finish';
import type { ModelReply } from './model';
import { billingIn, toUsage } from './reply-usage';

type Result = Awaited<ReturnType<typeof Ai.generateText>>;

/** Reads a result of `generateText`, in version 5 of the AI SDK or a later one. */
export function fromAiSdkResult(result: Result, host: string): ModelReply {
  const { response } = result;
  const reply: ModelReply = {
    text: result.text,
    ...endingIn(result, host),
    usage: usageIn(result),
    model: response.modelId,
    billing: billingIn(response.body),
  };
  // The AI SDK passes over a chat completion's refusal, the error in its choice and some of its tokens.
  const chat = readCompletion(response.body, { host, headers: response.headers ?? {} });
  if (chat !== undefined) {
    const { finish, finishReason, error, usage = reply.usage } = chat;
    Object.assign(reply, { finish, finishReason, error, usage }, finish === 'refused' && { text: chat.text });
  }

  const calls = result.toolCalls.filter((call) => call.providerExecuted !== true);
  if (calls.length > 0) {
    reply.toolRequests = calls.map((call) => ({
      id: call.toolCallId,
      name: call.toolName,
      arguments: asText(call.input),
    }));
    reply.native = copyJson(response.messages[0]) as Json;
  }
  return reply;
}

/** Version 5 keeps a provider's own finish reason only in the body. These are Anthropic's and Google's. */
const reasonInBody = z.union([
  z.object({ stop_reason: z.string() }).transform((body) => body.stop_reason),
  z
    .object({ candidates: z.array(z.object({ finishReason: z.string() })) })
    .transform((body) => body.candidates[0]?.finishReason),
]);

/** What a result of `generateText` and one of a batch have in common. */
type Finished = Pick<Result, 'finishReason' | 'rawFinishReason' | 'usage'> & { response: { body?: unknown } };

export function endingIn(result: Finished, host: string): Ending {
  const unified: string = result.finishReason;
  const own = result.rawFinishReason ?? reasonInBody.safeParse(result.response.body).data;
  // For a reply that gave no reason, version 5 says `unknown`, and later ones say `other` with no raw reason.
  const isUnmapped =
    unified === 'unknown' || (unified === 'other' && (own !== undefined || 'rawFinishReason' in result));
  if (isUnmapped) return endingOf(own, host);
  const ending = endingOf(unified, host);
  return ending.finish === 'complete' ? ending : { ...ending, finishReason: own ?? unified };
}

const count = z.int().nonnegative().optional().catch(undefined);

/** Version 5 has the details beside the totals, and later ones have them in objects of their own. */
const sdkUsage = z.object({
  cachedInputTokens: count,
  reasoningTokens: count,
  inputTokenDetails: z.object({ cacheReadTokens: count }).optional(),
  outputTokenDetails: z.object({ reasoningTokens: count }).optional(),
});

/** Version 5 leaves Anthropic's cached tokens out of the input. */
const anthropicInput = z
  .object({
    usage: z.object({ input_tokens: z.int(), cache_read_input_tokens: count, cache_creation_input_tokens: count }),
  })
  .transform(
    ({ usage }) => usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
  );

export function usageIn({ usage, response }: Finished): Usage | undefined {
  const details = sdkUsage.parse(usage);
  return toUsage({
    input: anthropicInput.safeParse(response.body).data ?? usage.inputTokens,
    output: usage.outputTokens,
    total: usage.totalTokens,
    cached: details.inputTokenDetails?.cacheReadTokens ?? details.cachedInputTokens,
    reasoning: details.outputTokenDetails?.reasoningTokens ?? details.reasoningTokens,
  });
}
