import { type Json, parseJson } from '../text/json';

const THINKING_TAGS = [
  ['<think>', '</think>'],
  ['<thinking>', '</thinking>'],
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
] as const;

/**
 * Drops the reasoning that a server with no reasoning parser leaves at the start of the text. Its opening tag is
 * missing when the chat template has put it in the prompt.
 */
export function withoutThinking(text: string): string {
  for (const [open, close] of THINKING_TAGS) {
    const end = text.indexOf(close);
    const isOpened = text.trimStart().startsWith(open);
    if (end === -1) {
      if (isOpened) return '';
      continue;
    }
    const [before, after] = [text.slice(0, end), text.slice(end + close.length)];
    if (isOpened || !(before.includes(open) || isMention(before, after) || isInJsonString(before, after))) {
      return after.trimStart();
    }
  }
  return text;
}

/** Whether an answer only speaks of the tag between these texts: in quotes, or in the middle of a sentence. */
function isMention(before: string, after: string): boolean {
  const isQuoted = /^([`'"])\1$/.test(before.slice(-1) + after.slice(0, 1));
  return isQuoted || (/\p{L} $/u.test(before.slice(-2)) && /^( \p{Ll}|[.,])/u.test(after.slice(0, 2)));
}

/** A JSON string stays on one line, so an open one has an odd number of quotes before the tag, and one after. */
function isInJsonString(before: string, after: string): boolean {
  const line = before.slice(before.lastIndexOf('\n') + 1).replace(/\\./g, '');
  const quotes = line.split('"').length - 1;
  return /[{[]/.test(before) && quotes % 2 === 1 && /^[^"\n]*"/.test(after);
}

/** Reads text that is one JSON value, bare or in a code fence. */
export function parseFencedJson(text: string): Json | undefined {
  const trimmed = text.trim();
  const isFenced = trimmed.startsWith('```') && trimmed.endsWith('```');
  return parseJson(isFenced ? trimmed.slice(3, -3).replace(/^json/i, '') : trimmed);
}
