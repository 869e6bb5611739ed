import { asText, isRecord } from '../../common/json';
import type { RowResult } from '../../runs/row-result';
import type { TraceMessage } from '../../traces/trace';
import { clip, toolCallText } from '../wording';
import type { PartText, RowPart, RowQuery } from './row-query';

/** Messages that have nothing but a role and a text, so that nothing is lost when they are written as lines. */
const isPlainChat = (value: unknown): value is TraceMessage[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every(
    (item) =>
      isRecord(item) &&
      typeof item.role === 'string' &&
      typeof item.content === 'string' &&
      Object.keys(item).length === 2,
  );

const chatText = (messages: TraceMessage[]): string =>
  messages.map(({ role, content }) => `${role}: ${content}`).join('\n\n');

/** As JSON, a chat's quotes and line breaks would be escaped, and a search for a phrase would miss them. */
function pretty(value: unknown): string | undefined {
  if (value === undefined || typeof value === 'string') return value;
  return isPlainChat(value) ? chatText(value) : JSON.stringify(value, null, 2);
}

/** What stands for an input on a row's line. Chats often begin alike, so theirs is the user's last message. */
export function gistOf(input: unknown): string {
  const question = isPlainChat(input) ? input.findLast(({ role }) => role === 'user') : undefined;
  return question?.content ?? asText(input ?? '–');
}

const ifAny = (value: object | undefined): string | undefined =>
  value === undefined || Object.keys(value).length === 0 ? undefined : pretty(value);

/** The greatest length to cut texts to so that they fit a budget, where short texts leave their share to long ones. */
function fairLength(texts: (string | undefined)[], budget: number): number {
  const lengths = texts.map((text) => text?.length ?? 0).sort((a, b) => b - a);
  let left = budget;
  for (let length; (length = lengths.pop()) !== undefined; left -= length) {
    const share = Math.floor(left / (lengths.length + 1));
    if (length > share) return share;
  }
  return Infinity;
}

export function textsOf(row: RowResult) {
  const { trace } = row;
  const main = {
    input: pretty(row.input),
    output: trace && pretty(row.output),
    expected: pretty(row.expectedOutput),
    error: row.error,
  };
  const reasons = row.scores.map(({ error, reason }) => error ?? reason);
  const more = {
    Conversation: chatText(trace?.messages ?? []) || undefined,
    'Tool calls': trace?.toolCalls.map(toolCallText).join('\n') || undefined,
    Documents: trace?.documents.join('\n\n———\n\n') || undefined,
    Attributes: ifAny(trace?.attributes),
  };
  const given = { Variables: ifAny(row.variables), Metadata: ifAny(row.metadata) };
  return { main, reasons, more, given };
}

/** All of a row's texts in full, each with the part that the row's detail gives it. */
export function searchableTexts(row: RowResult): PartText[] {
  const { main, reasons, more, given } = textsOf(row);
  const parts: [RowPart, (string | undefined)[]][] = [
    ['input', [main.input]],
    // A task's error stands in the place of its output.
    ['output', [main.output, main.error]],
    ['expected', [main.expected]],
    ['reason', reasons],
    ['other', [row.id, ...Object.values({ ...more, ...given }), ...(row.evidence ?? []).map(({ path }) => path)]],
  ];
  return parts.flatMap(([part, texts]) =>
    texts.filter((text) => text !== undefined).map((text): PartText => [part, text]),
  );
}

function lengthOf(row: RowResult, budget: number): number {
  const { main, reasons, more, given } = textsOf(row);
  return fairLength([...Object.values({ ...main, ...more, ...given }), ...reasons], budget);
}

export const isCut = (row: RowResult, budget: number): boolean => lengthOf(row, budget) !== Infinity;

/** Makes the function that cuts each of a row's texts to its share. What the query finds in a text is kept. */
export function cutterOf(row: RowResult, budget: number, query?: RowQuery) {
  const length = lengthOf(row, budget);
  return (part: RowPart, text: string | undefined): string | undefined => {
    if (text === undefined || text.length <= length) return text;
    const found = query?.firstMatch(part, text) ?? -1;
    const half = Math.floor(length / 2);
    if (found < half * 1.5) return clip(text, length);
    const from = found - Math.floor(half / 2);
    return `${clip(text.slice(0, from), half)} …${clip(text.slice(from).replace(/^\p{Cs}/u, ''), half)}`;
  };
}
