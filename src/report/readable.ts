// A row's values as people read them, in any medium.
import type { ChatMessage } from '../models/model';
import { toTranscript } from '../models/transcript';
import { Images } from '../scorers/judge-images';
import { findJsonProblem, isRecord, type Json, parseJson } from '../text/json';

/** Each line of a text is indented, so a deep one could otherwise grow a hundredfold. */
const MAX_INDENT = 24;

/**
 * A value as lines of `name: value`. In JSON, a text's quotes and line breaks would be escaped, so that it is hard to
 * read and a search misses its phrases.
 */
export const readable = (value: unknown): string => (typeof value === 'string' ? value : linesOf(value, ''));

/** The object or list that a text spells. A model's text has no limit on its depth, which a row's values have. */
export function structureIn(text: string): Json | undefined {
  const value = /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
  return value !== undefined && findJsonProblem(value, 'text') === undefined ? value : undefined;
}

/** The object or list that a text spells, or the text itself if reading it would change anything, such as a long number. */
function valueIn(text: string): Json {
  const value = structureIn(text);
  return value !== undefined && JSON.stringify(value) === text ? value : text;
}

export const readableText = (text: string): string => readable(valueIn(text));

function entriesOf(value: unknown): [label: string, item: unknown][] {
  if (Array.isArray(value)) return value.map((item) => ['-', item]);
  return isRecord(value) ? Object.entries(value).map(([name, item]) => [`${name}:`, item]) : [];
}

function linesOf(value: unknown, indent: string): string {
  if (typeof value === 'string') {
    // Only quotes tell the text "1" from the number, or show a space at its end.
    const needsQuotes = value !== value.trim() || /^(|true|false|null|[-\d.e+]+|\[]|{})$/.test(value);
    return (needsQuotes ? `"${value}"` : value).replaceAll('\n', `\n${indent}`);
  }
  const inner = `${indent}  `.slice(0, MAX_INDENT);
  const lines = entriesOf(value).map(([label, item]) => {
    const isBlock = label !== '-' && entriesOf(item).length > 0;
    return `${label}${isBlock ? `\n${inner}` : ' '}${linesOf(item, inner)}`;
  });
  return lines.length === 0 ? JSON.stringify(value ?? null) : lines.join(`\n${indent}`);
}

const MESSAGE_FIELDS = new Set(['role', 'content', 'tool_calls', 'tool_call_id']);

const isTextPart = (part: unknown): boolean =>
  typeof part === 'string' || (isRecord(part) && typeof part.text === 'string');

/** Messages of which nothing is lost when they are shown as turns. */
export const isChat = (value: unknown): value is ChatMessage[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every(
    (item) =>
      isRecord(item) &&
      typeof item.role === 'string' &&
      [item.content ?? ''].flat().every(isTextPart) &&
      Object.keys(item).every((name) => MESSAGE_FIELDS.has(name)),
  );

/** A value whose images have been taken out, as one text. */
export function pretty(value: unknown): string | undefined {
  if (value === undefined) return undefined;
  // The text and the images of one message.
  if (
    Array.isArray(value) &&
    value.some(isRecord) &&
    value.every((part) => isTextPart(part) && (!isRecord(part) || part.type === 'text'))
  )
    return toTranscript([{ role: 'user', content: value as ChatMessage['content'] }])[0]?.content;
  if (!isChat(value)) return readable(value);
  return toTranscript(value)
    .map(({ role, content }) => `${role}: ${content}`)
    .join('\n\n');
}

/** What stands for a value on a row's line. Chats often begin alike, so theirs is the user's last message. */
export function gistOf(value: unknown): string {
  const shown = new Images().takeFrom(value ?? '–');
  const question = isChat(shown) ? toTranscript(shown).findLast(({ role }) => role === 'user') : undefined;
  return question?.content ?? pretty(shown) ?? '';
}

export const gistOfText = (text: string): string => gistOf(valueIn(text));
