import { placeholdersIn, renderTemplate, type TemplateRules } from '../datasets/template';
import { asText, isRecord, type Json, type JsonObject } from '../text/json';
import type { ChatMessage } from './model';

export interface PromptMessage {
  role: string;
  content: string;
}

export const INPUT_NAME = /^input(\.|$)/;
const WHOLE_INPUT: Record<TemplateRules, RegExp> = { own: /(?<!\\)\{\{\s*input\s*\}\}/, plain: /\{\{input\}\}/ };

/** The prompt, rendered, and then the row's input, unless a user message has already placed it with `{{input}}`. */
export function toMessages(
  prompt: PromptMessage[],
  input: Json,
  variables: JsonObject = {},
  rules: TemplateRules = 'own',
): ChatMessage[] {
  const values = { input, ...variables };
  const render = (template: string): string => renderTemplate(template, values, rules);
  const parts = asParts(input);
  const isOwnInput = values.input === input;
  const rendered = prompt.map(({ role, content }) => ({
    role,
    content:
      parts && isOwnInput && role === 'user'
        ? withParts(content.split(WHOLE_INPUT[rules]), parts, render)
        : render(content),
  }));
  const isPlaced =
    isOwnInput &&
    prompt.some(
      ({ role, content }) => role === 'user' && placeholdersIn(content, rules).some((name) => INPUT_NAME.test(name)),
    );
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
function withParts(pieces: string[], parts: Json[], render: (template: string) => string): Json {
  if (pieces.length === 1) return render(pieces.join(''));
  return pieces.flatMap((piece, position) => [
    ...(position > 0 ? parts : []),
    ...(piece.trim() === '' ? [] : [{ type: 'text', text: render(piece) }]),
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
