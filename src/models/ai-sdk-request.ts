import type * as Ai from 'ai';
import { invalidDefinition } from '../common/errors';
import { asText, isRecord, type Json, type JsonObject, parseJson } from '../common/json';
import type { ChatMessage } from './model';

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

/** The AI SDK ignores a setting that it does not know, and the run would then record one that never applied. */
export function toSettings(parameters: JsonObject = {}): Ai.CallSettings {
  const entries = Object.entries(parameters).map(([name, value]): [string, Json] => {
    const [setting] = SETTINGS.find(([own, aliases]) => own === name || aliases.includes(name)) ?? [];
    if (setting !== undefined) return [setting, setting === 'stopSequences' ? [value].flat() : value];
    const known = SETTINGS.map(([own]) => own).join(', ');
    throw invalidDefinition(`fromAiSdk: parameters: the AI SDK has no setting '${name}'. It takes ${known}.`);
  });
  return Object.fromEntries(entries);
}

export function toModelMessages(messages: ChatMessage[]): Ai.ModelMessage[] {
  const toolNames = new Map<string, string>();
  return messages.map(({ role, content, tool_calls = [], tool_call_id = '', native }) => {
    for (const call of tool_calls) toolNames.set(call.id, call.function.name);
    if (native !== undefined) return native;
    if (role === 'system' || role === 'developer') return { role: 'system', content };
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

function toPart(part: unknown): unknown {
  if (typeof part === 'string') return { type: 'text', text: part };
  return isRecord(part) && isRecord(part.image_url) ? { type: 'image', image: part.image_url.url } : part;
}
