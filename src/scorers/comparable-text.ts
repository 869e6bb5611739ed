/** Sorting a run of combining marks is quadratic, so a long run is broken up as Unicode's stream-safe format does. */
export const composed = (text: string): string => text.replace(/\p{M}{30}(?=\p{M})/gu, '$&\u034f').normalize('NFC');

/** One spelling for texts that read the same: canonically equal Unicode, any kind of space, and either line end. */
export function comparableText(text: string, ignoreCase = false): string {
  const spaced = text.replace(/(?! )\p{Zs}/gu, ' ').replaceAll('\r\n', '\n');
  return composed(ignoreCase ? spaced.toLowerCase() : spaced);
}

/** Up to this length of the part, the engine's own search takes linear time. */
const MAX_NATIVE_PART = 250;

/** `text.includes(part)` in linear time, by Knuth, Morris and Pratt's search where the part is long. */
export function includes(text: string, part: string): boolean {
  if (part.length <= MAX_NATIVE_PART) return text.includes(part);
  const fallback = new Int32Array(part.length);
  const extend = (matched: number, character: string | undefined): number => {
    while (matched > 0 && part[matched] !== character) matched = fallback[matched - 1] ?? 0;
    return part[matched] === character ? matched + 1 : 0;
  };
  for (let at = 1; at < part.length; at++) fallback[at] = extend(fallback[at - 1] ?? 0, part[at]);
  let matched = 0;
  for (let at = 0; at < text.length && matched < part.length; at++) matched = extend(matched, text[at]);
  return matched === part.length;
}
