import type * as Ai from 'ai';
import { z } from 'zod';
import { invalidDefinition } from '../common/errors';
import { asText, isRecord, type Json } from '../common/json';
import { toModelMessages, toSettings } from './ai-sdk-request';
import { httpError, registerCredentials } from '../common/http-error';
import type { Model, ModelReply, ModelRequest } from './model';
import { isStrict } from './output-format';

/** Makes an AI SDK language model, or a gateway's model id, a {@link Model}. The AI SDK's own retries are off. */
export function fromAiSdk(languageModel: Ai.LanguageModel): Model {
  if (typeof languageModel !== 'string' && !(isRecord(languageModel) && 'doGenerate' in languageModel)) {
    throw invalidDefinition("fromAiSdk: it takes a language model of the AI SDK, such as openai('gpt-4o').");
  }
  assertInstalled();
  const { provider, modelId } =
    typeof languageModel === 'string' ? { provider: 'gateway', modelId: languageModel } : languageModel;
  let keysRegistered: Promise<void> | undefined;

  return {
    provider,
    model: modelId,
    async generate(request) {
      const ai = await import('ai');
      await (keysRegistered ??= registerKeys(languageModel));
      try {
        return await generate(ai, languageModel, request);
      } catch (error) {
        request.signal.throwIfAborted();
        if (!ai.APICallError.isInstance(error) || error.statusCode === undefined || error.statusCode < 300) throw error;
        // The AI SDK's error holds the whole prompt, and a response that may quote the key.
        throw httpError({
          host: URL.parse(error.url)?.host ?? provider,
          status: error.statusCode,
          headers: error.responseHeaders ?? {},
          text: error.responseBody ?? error.message,
        });
      }
    },
  };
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

/** The provider for OpenAI-compatible servers passes a refusal on as ordinary text. */
const refused = z.object({ choices: z.array(z.object({ message: z.object({ refusal: z.string().min(1) }) })).min(1) });

async function generate(ai: typeof Ai, model: Ai.LanguageModel, request: ModelRequest): Promise<ModelReply> {
  const { messages, parameters, outputSchema, tools, signal } = request;
  const result = await ai.generateText({
    model,
    messages: toModelMessages(messages),
    allowSystemInMessages: true,
    tools:
      tools &&
      Object.fromEntries(
        tools.map(({ name, description, schema }) => [name, { description, inputSchema: ai.jsonSchema(schema) }]),
      ),
    // It asks for JSON but reads text: the AI SDK's own parsing would throw before the tokens are counted.
    output: outputSchema && {
      ...ai.Output.text(),
      responseFormat: Promise.resolve({ type: 'json', name: 'output', schema: outputSchema }),
    },
    ...(outputSchema && !isStrict(outputSchema) && { providerOptions: NOT_STRICT }),
    ...toSettings(parameters),
    maxRetries: 0,
    abortSignal: signal,
  });

  const { text, finishReason, usage, response } = result;
  const refusal = refused.safeParse(response.body).data?.choices[0]?.message.refusal;
  const isCutOff = finishReason === 'length' || finishReason === 'error';
  const reply: ModelReply = {
    text: refusal ?? text,
    finish: refusal !== undefined || finishReason === 'content-filter' ? 'refused' : isCutOff ? 'cut-off' : 'complete',
    model: response.modelId,
  };
  if ((usage.inputTokens ?? usage.outputTokens) !== undefined) {
    reply.usage = { inputTokens: usage.inputTokens ?? 0, outputTokens: usage.outputTokens ?? 0 };
  }
  const calls = result.toolCalls.filter((call) => call.providerExecuted !== true);
  if (calls.length > 0) {
    reply.toolRequests = calls.map((call) => ({
      id: call.toolCallId,
      name: call.toolName,
      arguments: asText(call.input),
    }));
    reply.native = JSON.parse(JSON.stringify(response.messages[0])) as Json;
  }
  return reply;
}

/** These providers turn OpenAI's strict mode on by default, whatever the schema. */
const NOT_STRICT = { openai: { strictJsonSchema: false }, openaiCompatible: { strictJsonSchema: false } };
