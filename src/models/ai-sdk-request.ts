import type * as Ai from 'ai';
import { invalidDefinition } from '../errors/errors';
import { asText, isRecord, type Json, type JsonObject, parseJson } from '../text/json';
import type { ChatMessage, Model, Question } from './model';
import { formatFor } from './output-format';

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

const SETTINGS_SINCE_7: typeof SETTINGS = [...SETTINGS, ['reasoning', ['reasoning_effort']]];

const settingsOf = (version: number) => (version < 7 ? SETTINGS : SETTINGS_SINCE_7);

export const settingNames = (version: number): string[] => settingsOf(version).flat(2);

/** These providers turn OpenAI's strict mode on by default, whatever the schema, from version 6 of the AI SDK on. */
const STRICT_BY_DEFAULT = ['openai', 'openaiCompatible', 'azure', 'groq'];

type CallOptions = Parameters<typeof Ai.generateText>[0];
type Settings = Ai.CallSettings & Pick<CallOptions, 'providerOptions'>;

/** A language model with the AI SDK that calls it. */
export interface AiSdkTarget {
  ai: typeof Ai;
  /** The major version of `ai`. */
  version: number;
  languageModel: Ai.LanguageModel;
  model: Model;
}

/** The options of `generateText`, for version 5 of the AI SDK and later ones. */
export function toCallOptions(
  { ai, version, languageModel, model }: AiSdkTarget,
  request: Question & { signal?: AbortSignal },
): CallOptions {
  const { messages, parameters, outputSchema, tools, signal } = request;
  const settings = toSettings(version, parameters);
  const { schema, isStrict, instruction } = outputSchema ? formatFor(model, outputSchema) : {};
  const isVersion5 = typeof languageModel !== 'string' && languageModel.specificationVersion === 'v2';
  if (schema && !isStrict && !isVersion5) setDefaults(settings, STRICT_BY_DEFAULT, { strictJsonSchema: false });
  // Otherwise a later turn cites items that OpenAI stores for a while, and a checkpoint or the cache outlives them.
  if (tools && usesResponsesApi(model)) setDefaults(settings, ['openai', 'azure'], { store: false });
  // It asks for JSON but reads text: the AI SDK's own parsing would throw before the tokens are counted.
  const format = { type: 'json', name: 'output', schema };
  // Version 5 reads the format as it is, and later ones await it.
  const output = schema && { ...ai.Output.text(), responseFormat: format as never };
  const inWords: ChatMessage[] = instruction === undefined ? [] : [{ role: 'system', content: instruction }];
  return {
    model: languageModel,
    messages: toModelMessages([...inWords, ...messages], version),
    allowSystemInMessages: true,
    tools:
      tools &&
      Object.fromEntries(
        tools.map(({ name, description, schema }) => [name, { description, inputSchema: ai.jsonSchema(schema) }]),
      ),
    output,
    // Only the body tells of an error inside a reply, of some tokens and of the price.
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- It is the only name that version 5 reads.
    ...(version < 7 ? { experimental_output: output } : { include: { responseBody: true } }),
    ...settings,
    maxRetries: 0,
    abortSignal: signal,
  };
}

const usesResponsesApi = ({ provider, model }: Model): boolean =>
  provider.endsWith('.responses') || (provider === 'gateway' && model.startsWith('openai/'));

/** The user's own options for each provider win. */
function setDefaults(settings: Settings, providers: string[], defaults: Record<string, boolean>): void {
  const options = { ...settings.providerOptions };
  for (const name of providers) {
    // Azure reads OpenAI's options only when it has none of its own.
    if (name !== 'azure' || name in options) options[name] = { ...defaults, ...options[name] };
  }
  settings.providerOptions = options;
}

/** The AI SDK ignores a setting that it does not know, and the run would then record one that never applied. */
function toSettings(version: number, parameters: JsonObject = {}): Settings {
  const settings = settingsOf(version);
  const entries = Object.entries(parameters).map(([name, value]): [string, unknown] => {
    const [setting] = settings.find(([own, aliases]) => own === name || aliases.includes(name)) ?? [];
    if (setting !== undefined) return [setting, toSettingValue(setting, value)];
    const known = settings.map(([own]) => own).join(', ');
    throw invalidDefinition(`fromAiSdk: parameters: the AI SDK has no setting '${name}'. It takes ${known}.`);
  });
  return Object.fromEntries(entries);
}

function toSettingValue(setting: string, value: Json): unknown {
  if (setting === 'stopSequences') return [value].flat();
  if (setting !== 'toolChoice' || !isRecord(value) || value.type !== 'function') return value;
  return { type: 'tool', toolName: (isRecord(value.function) ? value.function : value).name };
}

function toModelMessages(messages: ChatMessage[], version: number): Ai.ModelMessage[] {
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
    const parts = content ? [content].flat().map((part) => toPart(part, version)) : [];
    return { role, content: [...parts, ...calls] };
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

function toPart(part: unknown, version: number): unknown {
  if (typeof part === 'string') return { type: 'text', text: part };
  if (!isRecord(part) || part.image_url === undefined) return part;
  const { url, detail } = isRecord(part.image_url) ? part.image_url : { url: part.image_url, detail: undefined };
  const image = version < 7 ? { type: 'image', image: url } : { type: 'file', mediaType: 'image', data: url };
  return { ...image, providerOptions: detail ? { openai: { imageDetail: detail } } : undefined };
}
