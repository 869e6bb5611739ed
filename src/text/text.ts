import { asText } from './json';

export const escapeCharacter = (character: string): string =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Users' text, with nothing that a terminal would obey. Line breaks and tabs stay. */
export const plain = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escapeCharacter);

/** What a CI service obeys in a log: `::name::` at the start of a line, and `##[`, `##vso[` or `##teamcity[` anywhere. */
const CI_COMMAND = /:(?=:)(?<=^[^\S\n]*:)(?=:[^\n]*::)|#(?=#(?:vso|teamcity)?\[)/gim;

/** Escapes the first character of each such command. In JSON, the value stays the same. */
export const withoutCiCommands = (text: string): string => text.replace(CI_COMMAND, escapeCharacter);

/** Like {@link plain}, on one line and cut to a width. */
export function oneLine(text: string, width = 80): string {
  const line = plain(text.slice(0, width * 4).replace(/\s+/g, ' ')).trim();
  return line.length > width || text.length > width * 4 ? `${line.slice(0, width - 1).replace(/\p{Cs}$/u, '')}…` : line;
}

export const formatCount = (count: number): string => count.toLocaleString('en-US');

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatP(p: number, digits = 3): string {
  if (p < 1e-300) return '< 1e-300';
  const rounded = Number(p.toPrecision(digits));
  return rounded < 1e-4 ? rounded.toExponential() : String(rounded);
}

export const pEquals = (p: number): string => `p ${p < 1e-300 ? '' : '= '}${formatP(p)}`;

/** The first ids of a list, as in `a, b and 7 more`. `total` is for a list that was cut before. */
export function listIds(ids: string[], most: number, quote: (id: string) => string, total = ids.length): string {
  const shown = ids.slice(0, most).map((id) => quote(id));
  return shown.join(', ') + (total > shown.length ? ` and ${formatCount(total - shown.length)} more` : '');
}

/** As in `model=small, prompt=terse`. */
export const pairsText = (pairs: Record<string, unknown> = {}): string =>
  Object.entries(pairs)
    .map(([name, value]) => `${name}=${asText(value)}`)
    .join(', ');

/** Cuts text to a length, and says how much is left out. The copy lets go of the text that it came from. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const kept = text.slice(0, length).replace(/\p{Cs}$/u, '');
  return Buffer.from(`${kept}… [${formatCount(text.length - kept.length)} more characters]`).toString();
}

/** Users' text as one word of a command that they may paste. */
export const shellWord = (text: string): string =>
  /^[\w@.:/-]+$/.test(text) ? text : `'${plain(text).replaceAll("'", `'\\''`)}'`;
