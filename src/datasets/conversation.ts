import { asText, isRecord } from '../text/json';
import { problemAt } from './messages';
import { parseDataJson } from './parse-data-json';

type Message = Record<string, unknown> & { role: string };

/** ShareGPT files write a message as `{ from, value }`, with their own names for the roles. */
const SHAREGPT_ROLES = new Map([
  ['human', 'user'],
  ['gpt', 'assistant'],
]);

/** The value as chat messages, or `undefined` if it is anything else. */
export function asMessages(value: unknown): Message[] | undefined {
  if (!Array.isArray(value) || asMessage(value[0]) === undefined) return undefined;
  const messages = value.map(asMessage);
  return messages.every((message) => message !== undefined) ? messages : undefined;
}

function asMessage(item: unknown): Message | undefined {
  if (!isRecord(item)) return undefined;
  if (typeof item.role === 'string') return item as Message;
  if (typeof item.from !== 'string' || !('value' in item)) return undefined;
  return { role: SHAREGPT_ROLES.get(item.from) ?? item.from, content: item.value };
}

const isReply = (message: Message | undefined): message is Message => message?.role.toLowerCase() === 'assistant';

export const endsWithReply = (value: unknown): boolean => isReply(asMessages(value)?.at(-1));

/** Whether a chat's last message is the assistant's and gives this answer, alone or as its last words. */
export function endsWithAnswer(chat: unknown, answer: unknown): boolean {
  const last = asMessages(chat)?.at(-1);
  if (!isReply(last)) return false;
  const [said, expected] = [wordsOf(replyOf(last)), wordsOf(answer)];
  return expected !== '' && ` ${said}`.endsWith(` ${expected}`);
}

function wordsOf(value: unknown): string {
  const text = asText(value ?? '').toLowerCase();
  return text.match(/[\p{L}\p{M}\p{N}]+/gu)?.join(' ') ?? text.trim();
}

/** Splits a chat into its final reply, if it ends with one, and the messages before that. */
export function splitConversation(
  value: unknown,
  column: string,
  place: string,
): { input: Message[]; reply?: unknown } {
  const messages = asMessages(value);
  if (messages === undefined) throw problemAt(place, `${column} must be a list of messages such as { role, content }`);

  // A reply may take several messages, and none of them may reach the task.
  const input = messages.slice(0, messages.findLastIndex((message) => !isReply(message)) + 1);
  if (input.length === 0) throw problemAt(place, `input is missing: ${column} has no message before the assistant's`);
  const last = messages.at(-1);
  return { input, reply: isReply(last) ? replyOf(last) : undefined };
}

/** The reply's text or, if it has none, its tool calls as `{ name, arguments }`. */
function replyOf({ content, tool_calls: calls }: Message): unknown {
  if ((content ?? '') === '' && Array.isArray(calls) && calls.length > 0) return calls.map(toolCallOf);
  if (Array.isArray(content) && content.every(isTextPart)) return content.map(({ text }) => text).join('');
  return content ?? undefined;
}

const isTextPart = (part: unknown): part is { text: string } => isRecord(part) && typeof part.text === 'string';

function toolCallOf(call: unknown): unknown {
  if (!isRecord(call) || !isRecord(call.function)) return call;
  const { name, arguments: given } = call.function;
  return { name, arguments: typeof given === 'string' ? (parseDataJson(given) ?? given) : given };
}
