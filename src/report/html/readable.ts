import { findJsonProblem, isRecord, type Json, parseJson } from '../../text/json';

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
export function valueIn(text: string): Json {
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
