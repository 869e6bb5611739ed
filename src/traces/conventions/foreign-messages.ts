import type { Json, JsonObject } from '../../text/json';
import { message, readMessage } from './messages';
import type { Message } from './reading';
import { listOf, nameOf, objectOf } from './values';

const ROLE = /^(system|developer|user|human|assistant|ai|model|tool)$/;

/**
 * Reads a value that may be a message in a framework's or a provider's own form. LangChain writes `[role, text]`, or a
 * type with its fields inline or under `kwargs` or `data`. OpenAI's Responses API has items with no role.
 */
export function asMessage(value: Json | undefined): Message | undefined {
  const outer = objectOf(value);
  if (outer.type === 'function_call' || outer.type === 'reasoning') return message('assistant', outer);
  if (outer.type === 'function_call_output') return message('tool', outer);

  const [first = null, second = null] = listOf(value);
  const fields: JsonObject = Array.isArray(value)
    ? { role: first, content: second }
    : { ...outer, ...objectOf(outer.kwargs ?? outer.data) };
  const className = outer.type === 'constructor' ? nameOf(listOf(outer.id).at(-1)) : undefined;
  const role = (nameOf(fields.role) ?? className ?? nameOf(fields.type) ?? '')
    .replace(/Message(Chunk)?$/, '')
    .toLowerCase();
  const hasBody = 'content' in fields || 'parts' in fields || 'tool_calls' in fields;
  return ROLE.test(role) && hasBody ? readMessage(fields, role) : undefined;
}

/** Beside known messages there may be items that say nothing, or other roles: Langfuse gives a result its tool's name. */
export function asConversation(items: (Json | undefined)[]): Message[] | undefined {
  const known = items.map(asMessage);
  if (!known.some(Boolean)) return undefined;
  const messages: Message[] = [];
  for (const [index, item] of items.entries()) {
    const { role, type } = objectOf(item);
    const read = known[index] ?? (nameOf(role) === undefined ? undefined : readMessage(item, 'unknown'));
    if (read !== undefined) messages.push(read);
    else if (type === undefined) return undefined;
  }
  return messages;
}

/** Reads a whole response of LangChain, OpenAI, Gemini or Bedrock. Of several choices, the first counts. */
export function asReply(value: Json | undefined): Message | undefined {
  const { generations, choices, candidates, output } = objectOf(value);
  const choice = objectOf(listOf(generations ?? choices ?? candidates).flat()[0]);
  const chosen = asMessage(choice.message ?? choice.content ?? objectOf(output).message);
  if (chosen !== undefined) return chosen;
  // Older completion models have no message. An application's own `choices` have no finish reason.
  const isCompletion = generations !== undefined || 'finish_reason' in choice;
  if (isCompletion && typeof choice.text === 'string') return message('assistant', choice.text);

  // The Responses API gives one reply as several items.
  const items = listOf(output ?? value).map(objectOf);
  if (!items.some(({ type }) => type === 'message' || type === 'function_call')) return undefined;
  if (items.some(({ type, role = 'assistant' }) => role !== 'assistant' || type === 'function_call_output'))
    return undefined;
  return message(
    'assistant',
    items.flatMap((item) => (item.type === 'message' ? (item.content ?? []) : item)),
  );
}
