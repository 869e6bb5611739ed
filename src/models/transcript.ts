import { asText, isRecord, type Json } from '../text/json';
import { callLine, type TraceMessage } from '../traces/trace';
import type { ChatMessage } from './model';

const DATA_URL = /data:(\w{1,20})\/[\w.+-]{1,100};base64,[\w+/=-]+/g;

/** A conversation as text, for a trace. A tool call is a line of its turn, and media are placeholders. */
export function toTranscript(messages: ChatMessage[]): TraceMessage[] {
  return messages.map(({ role, content, tool_calls }) => {
    const parts = Array.isArray(content) ? content.map(partText) : [partText(content ?? '')];
    if (Array.isArray(tool_calls)) parts.push(...tool_calls.map(callText));
    return { role, content: withoutMedia(parts.filter((text) => text !== '').join('\n')) };
  });
}

export const withoutMedia = (text: string): string =>
  text.replace(DATA_URL, (_url, kind) => (kind === 'image' ? '[image]' : '[file]'));

function partText(part: Json): string {
  if (!isRecord(part) || typeof part.type !== 'string') return asText(part);
  if (typeof part.text === 'string') return part.text;
  return part.type.includes('image') ? '[image]' : `[${part.type}]`;
}

/** A dataset's conversation may hold a call of any shape. */
function callText(call: unknown): string {
  const written = isRecord(call) && isRecord(call.function) ? call.function : undefined;
  return written ? callLine(written) : `[tool call] ${asText(call)}`;
}

/** Splits off the lines in which a transcript tells of a reply's calls. */
export function splitCallLines(content: string): { text: string; calls: { name: string; written: string }[] } {
  const [text = '', ...lines] = content.split(/(?:^|\n)\[tool call] /);
  const calls = lines.flatMap((line) => {
    const [, name, written = ''] = /^([^\n(]+)\((.*)\)$/s.exec(line) ?? [];
    return name === undefined ? [] : { name, written };
  });
  return calls.length === lines.length ? { text, calls } : { text: content, calls: [] };
}

/**
 * Adds a later call's conversation to a row's. A task of several turns sends the earlier ones again each time,
 * so those at the start that are already there, in order, are left out.
 */
export function joinTranscripts(earlier: TraceMessage[], later: TraceMessage[]): TraceMessage[] {
  const question = later.findLastIndex(({ role }) => role === 'user');
  let repeated = 0;
  for (const { role, content } of earlier) {
    const next = later[repeated];
    if (repeated < question && next?.role === role && next.content === content) repeated++;
  }
  return earlier.concat(later.slice(repeated));
}
