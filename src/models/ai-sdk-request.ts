import type * as Ai from 'ai';
import { invalidDefinition } from '../common/errors';
import { asText, isRecord, type Json, type JsonObject, parseJson } from '../common/json';
import type { ChatMessage, ModelRequest } from './model';
import { isStrict } from './output-format';

/** Each setting of the AI SDK, with the names that the Chat Completions API has for it. */
const SETTINGS = Object.entries({
  maxOutputTokens: ['max_completion_tokens', 'max_tokens'],
  temperature: [],
  topP: ['top_p'],
  topK: ['top_k'],
  presencePenalty: ['presence_penalty'],
  frequencyPenalty: ['frequency_penalty'],
  stopSequences: ['stop'],
  seed: [],
  toolChoice: ['tool_choice'],
  providerOptions: [],
} as Record<string, string[]>);

export const SETTING_NAMES = SETTINGS.flat(2);

/** These providers turn OpenAI's strict mode on by default, whatever the schema, from version 6 of the AI SDK on. */
const STRICT_BY_DEFAULT = ['openai', 'openaiCompatible', 'azure', 'groq'];

type CallOptions = Parameters<typeof Ai.generateText>[0];
type Settings = Ai.CallSettings & Pick<CallOptions, 'providerOptions'>;

/** The options of `generateText`, for version 5 of the AI SDK and later ones. */
export function toCallOptions(ai: typeof Ai, model: Ai.LanguageModel, request: ModelRequest): CallOptions {
  const { messages, parameters, outputSchema, tools, signal } = request;
  const settings = toSettings(parameters);
  const isVersion5 = typeof model !== 'string' && model.specificationVersion === 'v2';
  if (outputSchema && !isStrict(outputSchema) && !isVersion5) settings.providerOptions = notStrict(settings);
  // It asks for JSON but reads text: the AI SDK's own parsing would throw before the tokens are counted.
  const format = { type: 'json', name: 'output', schema: outputSchema };
  // Version 5 reads the format as it is, and later ones await it.
  const output = outputSchema && { ...ai.Output.text(), responseFormat: format as never };
  return {
    model,
    messages: toModelMessages(messages),
    allowSystemInMessages: true,
    tools:
      tools &&
      Object.fromEntries(
        tools.map(({ name, description, schema }) => [name, { description, inputSchema: ai.jsonSchema(schema) }]),
      ),
    output,
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- It is the only name that version 5 reads.
    experimental_output: output,
    ...settings,
    maxRetries: 0,
    abortSignal: signal,
  };
}

/** The user's options for each provider are kept, and only their own `strictJsonSchema` wins. */
function notStrict({ providerOptions: given = {} }: Settings): Settings['providerOptions'] {
  const options = { ...given };
  for (const name of STRICT_BY_DEFAULT) {
    // Azure reads OpenAI's options only when it has none of its own.
    if (name !== 'azure' || name in given) options[name] = { strictJsonSchema: false, ...given[name] };
  }
  return options;
}

/** The AI SDK ignores a setting that it does not know, and the run would then record one that never applied. */
function toSettings(parameters: JsonObject = {}): Settings {
  const entries = Object.entries(parameters).map(([name, value]): [string, Json] => {
    const [setting] = SETTINGS.find(([own, aliases]) => own === name || aliases.includes(name)) ?? [];
    if (setting !== undefined) return [setting, setting === 'stopSequences' ? [value].flat() : value];
    const known = SETTINGS.map(([own]) => own).join(', ');
    throw invalidDefinition(`fromAiSdk: parameters: the AI SDK has no setting '${name}'. It takes ${known}.`);
  });
  return Object.fromEntries(entries);
}

function toModelMessages(messages: ChatMessage[]): Ai.ModelMessage[] {
  const toolNames = new Map<string, string>();
  return messages.map(({ role, content, tool_calls = [], tool_call_id = '', native }) => {
    for (const call of tool_calls) toolNames.set(call.id, call.function.name);
    if (native !== undefined) return native;
    if (role === 'system' || role === 'developer') return { role: 'system', content: textOf(content) };
    if (role === 'tool') {
      const output = { type: 'text', value: asText(content) };
      const toolName = toolNames.get(tool_call_id);
      return { role, content: [{ type: 'tool-result', toolCallId: tool_call_id, toolName, output }] };
    }
    if (typeof content === 'string' && tool_calls.length === 0) return { role, content };
    const calls = tool_calls.map(({ id, function: { name, arguments: args } }) => ({
      type: 'tool-call',
      toolCallId: id,
      toolName: name,
      input: parseJson(args) ?? {},
    }));
    return { role, content: [...(content ? [content].flat().map(toPart) : []), ...calls] };
    // The AI SDK checks their shape itself.
  }) as Ai.ModelMessage[];
}

/** A system message must be text, and the Chat Completions API also lets it be parts. */
function textOf(content: Json): string {
  return [content]
    .flat()
    .map((part) => asText(isRecord(part) ? part.text : part))
    .join('\n');
}

function toPart(part: unknown): unknown {
  if (typeof part === 'string') return { type: 'text', text: part };
  if (!isRecord(part) || part.image_url === undefined) return part;
  const { url, detail } = isRecord(part.image_url) ? part.image_url : { url: part.image_url, detail: undefined };
  return { type: 'image', image: url, providerOptions: detail ? { openai: { imageDetail: detail } } : undefined };
}
