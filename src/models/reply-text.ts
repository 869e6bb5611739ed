import { type Json, parseJson } from '../common/json';

/** Drops the opening `<think>` block that a server with no reasoning parser leaves in the text. */
export function withoutThinking(text: string): string {
  const tag = /^<(think|thinking)>/.exec(text.trimStart())?.[1];
  if (tag === undefined) return text;
  const end = text.indexOf(`</${tag}>`);
  return end === -1 ? '' : text.slice(end + `</${tag}>`.length).trimStart();
}

/** Reads text that is one JSON value, bare or in a code fence. */
export function parseFencedJson(text: string): Json | undefined {
  const trimmed = text.trim();
  const isFenced = trimmed.startsWith('```') && trimmed.endsWith('```');
  return parseJson(isFenced ? trimmed.slice(3, -3).replace(/^json/i, '') : trimmed);
}
