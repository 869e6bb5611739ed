import { clip, formatCount } from '../common/text';

/** How many characters, or words, two texts share at their start. */
export function sharedStart(one: ArrayLike<string>, other: ArrayLike<string>): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** Cuts two texts to a length, and keeps the place where they first differ. */
export function clipAtDifference(one: string, other: string, length: number): [string, string] {
  const shared = sharedStart(one, other);
  if (one === other || Math.max(one.length, other.length) <= length || shared < length / 2)
    return [clip(one, length), clip(other, length)];

  const wanted = shared - Math.floor(length / 4);
  // Never between the halves of a character.
  const from = /^\p{Cs}/u.test(one.slice(wanted, wanted + 2)) ? wanted - 1 : wanted;
  // The copy lets go of the text that it came from.
  const cut = (text: string): string =>
    Buffer.from(`[${formatCount(from)} characters, the same in both] …${clip(text.slice(from), length)}`).toString();
  return [cut(one), cut(other)];
}
