import type { ChatMessage } from '../datasets/chat-message';
import { splitCallLines } from '../models/transcript';
import { asText, isRecord, parseJson } from '../text/json';
import type { ToolCall, TraceMessage } from '../traces/trace';

const ROLES = new Set(['system', 'user', 'assistant']);

/**
 * A trace's conversation as providers take it: each tool result follows the call that asked for it, under one id.
 * They refuse a call with no result and a result with no call, so those are left out.
 *
 * @param made The trace's calls, for the results whose calls no message tells of.
 */
export function toChat(messages: TraceMessage[], made: ToolCall[]): ChatMessage[] {
  const chat: ChatMessage[] = [];
  const unused = made.filter(({ result }) => result !== undefined);
  const lastQuestion = messages.findLastIndex(({ role }) => role === 'user');
  let asking: ChatMessage | undefined;
  let asked: ToolCall[] = [];
  let count = 0;
  for (const [position, { role, content }] of messages.entries()) {
    if (role !== 'tool') {
      const isAsking = role === 'assistant' && messages[position + 1]?.role === 'tool';
      const { text, calls } = isAsking ? splitCallLines(content) : { text: content, calls: [] };
      const message = { role: ROLES.has(role) ? role : 'user', content: text };
      if (text !== '') chat.push(message);
      asking = isAsking && text !== '' ? message : undefined;
      asked = calls.map(({ name, written }) => ({ name, arguments: parseJson(written) ?? (written || undefined) }));
      continue;
    }
    const told = asked.shift();
    const answered = told ? [{ ...told, result: content }] : position > lastQuestion ? takeCalls(unused, content) : [];
    for (const call of answered) {
      if (asking === undefined) chat.push((asking = { role: 'assistant', content: null }));
      // Mistral takes only ids of nine letters and digits.
      const id = `call${String(++count).padStart(5, '0')}`;
      (asking.tool_calls ??= []).push({ id, type: 'function', function: functionOf(call) });
      chat.push({ role: 'tool', tool_call_id: id, content: asText(call.result) });
    }
  }
  return chat;
}

/** The calls that gave this text. One message may hold the results of several, a line each. */
function takeCalls(unused: ToolCall[], content: string): ToolCall[] {
  const whole = asText(parseJson(content) ?? content);
  for (const start of unused.keys()) {
    let joined = '';
    for (let end = start; end < unused.length && content.startsWith(joined); end++) {
      joined += `${end > start ? '\n' : ''}${asText(unused[end]?.result)}`;
      if (joined === content || joined === whole) return unused.splice(start, end - start + 1);
    }
  }
  return [];
}

/** Providers want a plain name, and an object of arguments. */
const functionOf = ({ name, arguments: given }: ToolCall) => ({
  name: name.replace(/[^\w-]/g, '_').slice(0, 64),
  arguments: JSON.stringify(isRecord(given) ? given : { input: given ?? undefined }),
});
