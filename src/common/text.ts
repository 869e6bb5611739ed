export const escapeCharacter = (character: string): string =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Users' text, with nothing that a terminal would obey. Line breaks and tabs stay. */
export const plain = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escapeCharacter);

/** Like {@link plain}, on one line and cut to a width. */
export function oneLine(text: string, width = 80): string {
  const line = plain(text.slice(0, width * 4).replace(/\s+/g, ' ')).trim();
  return line.length > width || text.length > width * 4 ? `${line.slice(0, width - 1).replace(/\p{Cs}$/u, '')}…` : line;
}

export const formatCount = (count: number): string => count.toLocaleString('en-US');

/** Up to six decimals, which is enough to tell two runs of a million rows apart. */
export const formatNumber = (value: number | null | undefined, decimals = 6): string =>
  value === null || value === undefined ? '–' : String(Number(value.toFixed(decimals)));
