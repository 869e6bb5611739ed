import { asText, isRecord, type Json, type JsonObject } from '../../common/json';
import { message, readMessage } from './messages';
import type { Message, Reading } from './reading';
import { decoded, listOf, nameOf, objectOf, REDACTED } from './values';

const KEYS = {
  user: ['question', 'query', 'input', 'user_input', 'prompt', 'message', 'messages', 'inputs', 'kwargs', 'args'],
  assistant: ['answer', 'final_output', 'output', 'response', 'result', 'messages', 'outputs', 'content'],
};
type Role = keyof typeof KEYS;

/** Reads what a chain, workflow or agent was called with and gave back: text, or any JSON around the text. */
export function readWrapperValues(input: Json | undefined, output: Json | undefined): Reading {
  const [question, answer] = [readValue(input, 'user'), readValue(output, 'assistant')];
  return {
    input: question.messages,
    opaqueInput: question.opaque,
    output: answer.messages,
    opaqueOutput: answer.opaque,
  };
}

function readValue(attribute: Json | undefined, role: Role): { messages?: Message[]; opaque?: string } {
  const value = attribute === REDACTED ? attribute : decoded(attribute);
  const isCutShort = typeof value === 'string' && value === attribute && /^\[?\{\s*"/.test(value);
  if (value === undefined || value === null || isCutShort) return {};
  const messages = findMessages(value, role);
  if (messages !== undefined) return { messages };
  return typeof value === 'object' && Object.keys(value).length === 0 ? {} : { opaque: asText(value) || undefined };
}

function findMessages(value: Json | undefined, role: Role): Message[] | undefined {
  if (typeof value === 'string') return value === '' ? undefined : [message(role, value)];
  const items = Array.isArray(value) ? value : [value];
  const messages = items.flatMap((item) => asMessage(item) ?? []);
  if (messages.length > 0 && messages.length === items.length) {
    // A graph gives back its whole state, of which only the last message is the answer.
    return role === 'user' ? messages : messages.slice(-1);
  }
  if (Array.isArray(value)) return value.length === 1 ? findMessages(value[0], role) : undefined;
  if (!isRecord(value)) return undefined;
  return KEYS[role].map((key) => findMessages(value[key], role)).find((found) => found !== undefined);
}

/** Also knows LangChain's forms: `[role, text]`, and a `type` with its fields inline or under `kwargs` or `data`. */
function asMessage(value: Json | undefined): Message | undefined {
  const [first, second] = listOf(value);
  const outer = objectOf(value);
  const fields: JsonObject = Array.isArray(value)
    ? { role: first ?? null, content: second ?? null }
    : { ...outer, ...objectOf(outer.kwargs ?? outer.data) };
  const role = nameOf(fields.role ?? fields.type) ?? '';
  const isMessage = /^(system|developer|user|human|assistant|ai|model|tool)$/.test(role);
  return isMessage && ('content' in fields || 'parts' in fields) ? readMessage(fields, role) : undefined;
}
