import { diffArrays } from 'diff';
import { clip, formatCount } from '../text/text';

/** The work of one comparison grows with the square of this. */
const MAX_EDITS = 120;

/** A word, a run of spaces, or any other character. Chinese and Japanese have no spaces, so they go by character. */
const TOKEN = /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}]){1,100}|\s+|./gsu;
/** After a line or a sentence, or an item of JSON that is all on one line. */
const SENTENCE_END = /(?<=\n|[.!?] |[。！？])|(?<=,)(?=["{])/;

export interface Piece {
  text: string;
  /** Unset if both texts have it. */
  only?: 'base' | 'candidate';
}

const tokensOf = (text: string): string[] => text.match(TOKEN) ?? [];

/** Splits two texts into what they share and what each has alone. Those that differ much go a sentence at a time. */
export function piecesOf(base: string, candidate: string): Piece[] {
  const byWord = wordPieces(base, candidate);
  if (byWord !== undefined) return byWord;
  const [was, is] = [base.split(SENTENCE_END), candidate.split(SENTENCE_END)];
  let [from, to] = [0, 0];
  const anchors: Pair[] = [...anchorsOf(was, is), [was.length, is.length]];
  return anchors.flatMap(([inBase, inCandidate]) => {
    const between = sentencePieces(was.slice(from, inBase), is.slice(to, inCandidate));
    [from, to] = [inBase + 1, inCandidate + 1];
    return [...between, { text: was[inBase] ?? '' }];
  });
}

function wordPieces(base: string, candidate: string): Piece[] | undefined {
  return diffArrays(tokensOf(base), tokensOf(candidate), { maxEditLength: MAX_EDITS })?.map(
    ({ value, added, removed }) => ({ text: value.join(''), only: added ? 'candidate' : removed ? 'base' : undefined }),
  );
}

type Pair = [inBase: number, inCandidate: number];

/** The longest series of sentences that each text has once, and in the same order, as in a patience diff. */
function anchorsOf(was: string[], is: string[]): Pair[] {
  const onlyPlaces = (sentences: string[]) => {
    const places = new Map<string, number | undefined>();
    for (const [at, sentence] of sentences.entries()) places.set(sentence, places.has(sentence) ? undefined : at);
    return places;
  };
  const placesInCandidate = onlyPlaces(is);
  interface Series {
    last: Pair;
    before?: Series;
  }
  // Of each length, the series that ends earliest.
  const best: Series[] = [];
  for (const [sentence, inBase] of onlyPlaces(was)) {
    const inCandidate = placesInCandidate.get(sentence);
    if (inBase === undefined || inCandidate === undefined) continue;
    let [low, high] = [0, best.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((best[middle]?.last[1] ?? 0) < inCandidate) low = middle + 1;
      else high = middle;
    }
    best[low] = { last: [inBase, inCandidate], before: best[low - 1] };
  }
  const anchors: Pair[] = [];
  for (let series = best.at(-1); series !== undefined; series = series.before) anchors.push(series.last);
  return anchors.reverse();
}

/** Pairs the sentences that share half of their words, and compares each pair. The others are marked whole. */
function sentencePieces(base: string[], candidate: string[]): Piece[] {
  const read = (text = '') => ({ text, words: new Set(tokensOf(text).filter((token) => token.trim() !== '')) });
  type Sentence = ReturnType<typeof read>;
  const areAlike = (one: Sentence, other: Sentence): boolean =>
    4 * [...one.words].filter((word) => other.words.has(word)).length >= one.words.size + other.words.size;
  const whole = (was = '', is = ''): Piece[] => [
    { text: was, only: 'base' },
    { text: is, only: 'candidate' },
  ];
  const compare = (was = read(), is = read()): Piece[] =>
    (areAlike(was, is) && (wordPieces(was.text, is.text) ?? outerPieces(was.text, is.text))) ||
    whole(was.text, is.text);

  const [was, is] = [base.map(read), candidate.map(read)];
  const changes = diffArrays(was, is, { comparator: areAlike, maxEditLength: MAX_EDITS });
  if (changes === undefined) return (was.length > is.length ? was : is).flatMap((_, at) => compare(was[at], is[at]));
  let [from, to] = [0, 0];
  return changes.flatMap(({ value, added, removed }) =>
    value.flatMap(() => compare(added ? undefined : was[from++], removed ? undefined : is[to++])),
  );
}

/** One mark, from the first change to the last. */
function outerPieces(base: string, candidate: string): Piece[] {
  const [was, is] = [tokensOf(base), tokensOf(candidate)];
  const start = sharedStart(was, is);
  const end = sharedStart(was.slice(start).reverse(), is.slice(start).reverse());
  return [
    { text: was.slice(0, start).join('') },
    { text: was.slice(start, was.length - end).join(''), only: 'base' },
    { text: is.slice(start, is.length - end).join(''), only: 'candidate' },
    { text: is.slice(is.length - end).join('') },
  ];
}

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
