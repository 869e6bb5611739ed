import { asText, isRecord, type Json, type JsonObject } from '../../text/json';
import type { Call, Message } from './reading';
import { decoded, listOf, nameOf, nonEmpty, objectOf, parsed, REDACTED } from './values';

// Instrumentations pass their provider's message format through, so any convention can hold any of these.
const ROLES = new Map([
  ['human', 'user'],
  ['ai', 'assistant'],
  ['model', 'assistant'],
  ['developer', 'system'],
  ['function', 'tool'],
]);
const TEXT_PARTS = new Set<unknown>([undefined, 'text', 'input_text', 'output_text', 'refusal']);
const CALL_PARTS = new Set<unknown>(['tool_call', 'tool-call', 'tool_use', 'server_tool_call', 'function_call']);
const RESULT_PARTS = new Set<unknown>([
  'tool_call_response',
  'tool-result',
  'tool_result',
  'server_tool_call_response',
  'function_call_output',
]);
const MEDIA_PARTS = new Set<unknown>(['image', 'image_url', 'input_image', 'input_audio', 'file', 'thinking']);

const callId = (call: JsonObject) =>
  nameOf(call.call_id ?? call.id ?? call.toolCallId ?? call.toolUseId ?? call.tool_use_id ?? call.tool_call_id);

export function readCall(value: Json | undefined): Call {
  const outer = objectOf(value);
  const call = { ...outer, ...objectOf(outer.function) };
  return {
    id: callId(call),
    name: nameOf(call.name ?? call.toolName),
    arguments: decoded(call.arguments ?? call.args ?? call.input ?? call.server_tool_call),
  };
}

function readResult(value: Json | undefined): Call {
  const part = objectOf(value);
  const { type, value: output } = objectOf(part.output);
  const result = part.response ?? part.result ?? (type === undefined ? undefined : output) ?? part.output;
  return { id: callId(part), result: decoded(result ?? part.content ?? part.server_tool_call_response) };
}

/** Reads content that is text, a part or a list of parts. Reasoning and media are left out. */
export function message(role: string, content: Json | undefined, calls: Call[] = []): Message {
  const texts: string[] = [];
  const asked = [...calls];
  const results: Call[] = [];
  for (const item of Array.isArray(content) ? content : [content]) {
    const part = objectOf(item);
    const call = CALL_PARTS.has(part.type) ? part : (part.function_call ?? part.functionCall ?? part.toolUse);
    const result = RESULT_PARTS.has(part.type)
      ? part
      : (part.function_response ?? part.functionResponse ?? part.toolResult);
    const text = isRecord(item) ? (part.text ?? part.content ?? part.refusal) : item;
    if (call) asked.push(readCall(call));
    else if (result) results.push(readResult(result));
    else if (TEXT_PARTS.has(part.type) && part.thought !== true) texts.push(asText(text ?? undefined));
  }
  const text = texts.includes(REDACTED) ? null : texts.filter((part) => part !== '').join('\n');
  const named = ROLES.get(role.toLowerCase()) ?? role.toLowerCase();
  // Pydantic AI, Anthropic, Gemini and Bedrock send tool results in the user's name.
  return { role: results.length > 0 && text === '' ? 'tool' : named, text, calls: asked, results };
}

/** Reads `{ role, parts }` or `{ role, content, tool_calls, tool_call_id }`. */
export function readMessage(value: Json | undefined, defaultRole: string): Message {
  if (!isRecord(value)) return message(defaultRole, value);
  const content = value.parts ?? value.content;
  const calls = nonEmpty(listOf(value.tool_calls)) ?? listOf(objectOf(value.additional_kwargs).tool_calls);
  const read = message(nameOf(value.role) ?? defaultRole, content, calls.map(readCall));
  if (read.role !== 'tool' || read.results.length > 0) return read;
  const id = nameOf(value.tool_call_id ?? value.id);
  return { ...read, results: [{ id, result: decoded(read.text || content) }] };
}

/** Reads a list of messages from an attribute, whether it is a JSON string or structured. */
export function readMessages(attribute: Json | undefined, defaultRole: string): Message[] | undefined {
  if (attribute === REDACTED) return [message(defaultRole, REDACTED)];
  const value = parsed(attribute);
  return nonEmpty((isRecord(value) ? [value] : listOf(value)).map((item) => readMessage(item, defaultRole)));
}

/** Content that was written as the JSON of its parts gives those parts. Any other text, JSON or not, stays text. */
export function unpackParts(content: Json | undefined): Json | undefined {
  if (typeof content !== 'string' || !content.startsWith('[{')) return content;
  const parts = nonEmpty(listOf(parsed(content)));
  return parts?.every(isPart) ? parts : content;
}

function isPart(value: Json): boolean {
  const { type, ...fields } = objectOf(value);
  if (type !== undefined) return [TEXT_PARTS, CALL_PARTS, RESULT_PARTS, MEDIA_PARTS].some((types) => types.has(type));
  // Bedrock's parts have one key, which names their type.
  return /^(text|toolUse|toolResult|reasoningContent|image|document|cachePoint)$/.test(Object.keys(fields).join());
}
