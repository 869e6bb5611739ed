import { asText, isRecord, type Json, type JsonObject } from '../common/json';
import { renderTemplate } from '../datasets/template';
import type { ChatMessage } from './model';

export interface PromptMessage {
  role: string;
  content: string;
}

const INPUT_PLACEHOLDER = /\{\{input[.}]/;

/** The prompt, rendered, and then the row's input, unless a user message has already placed it with `{{input}}`. */
export function toMessages(prompt: PromptMessage[], input: Json, variables: JsonObject = {}): ChatMessage[] {
  const values = { input, ...variables };
  const parts = asParts(input);
  const isOwnInput = values.input === input;
  const rendered = prompt.map(({ role, content }) => ({
    role,
    content:
      parts && isOwnInput && role === 'user' ? withParts(content, parts, values) : renderTemplate(content, values),
  }));
  const isPlaced = isOwnInput && prompt.some(({ role, content }) => role === 'user' && INPUT_PLACEHOLDER.test(content));
  if (isPlaced) return rendered;
  return [...rendered, ...(asConversation(input) ?? [{ role: 'user', content: parts ?? asText(input) }])];
}

/** An input that is the content of one message: a list of text and image parts. */
function asParts(input: Json): Json[] | undefined {
  const isPart = (part: Json): boolean =>
    isRecord(part) &&
    ((part.type === 'text' && typeof part.text === 'string') || (part.type === 'image_url' && 'image_url' in part));
  return Array.isArray(input) && input.length > 0 && input.every(isPart) ? input : undefined;
}

/** Puts the parts themselves where `{{input}}` is, since an image that is rendered into text is no image. */
function withParts(template: string, parts: Json[], values: JsonObject): Json {
  const pieces = template.split('{{input}}');
  if (pieces.length === 1) return renderTemplate(template, values);
  return pieces.flatMap((piece, position) => [
    ...(position > 0 ? parts : []),
    ...(piece.trim() === '' ? [] : [{ type: 'text', text: renderTemplate(piece, values) }]),
  ]);
}

function asConversation(input: unknown): ChatMessage[] | undefined {
  if (!Array.isArray(input) || input.length === 0 || !input.every(isMessage)) return undefined;
  // Logged conversations carry more, such as timestamps, and services refuse keys that they do not know.
  return input.map(({ role, content = null, name, tool_calls, tool_call_id }) => ({
    role,
    content: typeof content === 'string' || content === null || Array.isArray(content) ? content : asText(content),
    name,
    tool_calls,
    tool_call_id,
  }));
}

const isMessage = (value: unknown): value is Partial<ChatMessage> & { role: string } =>
  isRecord(value) && typeof value.role === 'string' && ('content' in value || 'tool_calls' in value);
