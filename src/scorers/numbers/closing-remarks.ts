// Takes out what a text goes on to say once it has given its answer.
import { ANNOUNCEMENT, REMARK as OF_SOMEONE_ELSE } from '../choice-phrases';
import { plainMaths } from './plain-maths';
import { numbersIn } from './written-number';

const REMARK_WORDS =
  String.raw`(?:(?:and|but|however|also|please|now|just),? ){0,2}` +
  String.raw`(?:(?:note|notice|remember|recall|observe|(?:keep|bear) in mind|it(?: is|['’]s) worth noting|by the way|incidentally|` +
  String.raw`interestingly|as an aside|side note|fun fact|for (?:reference|comparison|context)|fyi|n\.?b|p\.?s|let me know|` +
  String.raw`beachten?|hinweis|übrigens|nota|ten en cuenta|notez|remarque|заметим)(?!\p{L})|请?注意|なお|ちなみに|참고로)`;
const OPENS_REMARK = new RegExp(String.raw`^[\s*_(>]*${REMARK_WORDS}`, 'iu');
/** The point of a list's `1.` ends no sentence, nor does the line end under a heading such as `Answer:`. */
const SENTENCE_END = new RegExp(
  String.raw`(?<=[.!?][*_)]{0,2} )(?<!(?:^|\n|: )1\. |\.[sb]\. )|(?<=\n)(?<!(?::|answer)[*_]{0,2}\s{1,4})|(?<=。)|(?<=[.,;—–] ?)(?=${REMARK_WORDS})` +
    // The grounds for an answer are a sentence of their own.
    String.raw`|(?=(?:because|since|as shown|according to) )(?<=\banswer is [^,.]{0,20}\d[^,.]{0,30},? )`,
  'iu',
);

const THEREFORE = 'so|thus|therefore|hence|in total|altogether|finally';
const CONCLUDES = new RegExp(
  String.raw`^[\s*_]*(?:${THEREFORE}|the (?:total|result) is)\b|\*\*\$?-?\d[^*\n]{0,30}\*\*|^[^\p{L}]*$`,
  'iu',
);
const GOES_ON = new RegExp(
  String.raw`^[\s*_]*(?:(?:${THEREFORE}|but|however|then|next|now|or|maybe|perhaps|alternatively|plus|minus|add\w*|subtract\w*|multiply\w*|divid\w+)\b|[\d+=×])`,
  'iu',
);
/** Gives the answer anew, as `It is 42.` does. With a unit, as in `That is 2 hours`, it only puts it another way. */
const RESTATES =
  /^[\s*_]*(?:(?:it|that|this|the (?:total|result))(?:['’]s| is| makes| gives| leaves)|I mean|make that),? \**\p{Sc}?-?\d[\d.,/]*[\s*.!]*$/iu;
const RETRACTS =
  /\b(?:wait|oops|sorry|hmm+|actually|instead|mistakes?|errors?|wrong|incorrect|correct(?:ion|ed|ing)|forgot|missed|mis(?:read|counted|calculated)|should be|(?:re|double-)(?:consider|calculat|comput|check)\w*|scratch that|second thoughts?|not (?:right|correct))\b|^\W*no\b/i;

/** What follows `The answer is`, `Answer:`, or GSM8K's `####` and `A:`. */
const STATED =
  /(?:(?<!(?:wrong|incorrect|first|initial|previous|your) )\banswer[*_]{0,2}(?: is\b:?| ?[:=\n])|^(?:####|A:)(?=[^\p{L}]*$))(?<answer>[^?]*)$/iu;
/** One number, with up to two words for its unit. */
const ONLY_A_NUMBER =
  /^\P{L}*(?:(?:about|approximately|exactly|therefore|thus|\p{L} ?=)\P{L}*)?\d\P{L}*?(?:\p{L}+(?!\p{L})\P{L}*){0,2}$/iu;
/** A longer sentence does more than give an answer. */
const MAX_LENGTH = 300;

const hasNumber = (sentence: string): boolean => /\p{N}/u.test(sentence);
/** With numbers, a verb such as "pick" is part of the working. */
const announces = (sentence: string): boolean =>
  STATED.test(sentence) || [...sentence.matchAll(ANNOUNCEMENT)].some(({ groups }) => groups?.verb === undefined);

/** Whether it gives one number as the answer. `Answer:` may also be the heading of the working. */
function statesAnswer(sentence: string): boolean {
  const answer = plainMaths(STATED.exec(sentence)?.groups?.answer ?? '', false);
  return numbersIn(answer).length === 1 && ONLY_A_NUMBER.test(answer);
}

function changesAnswer(sentence: string): boolean {
  if (RETRACTS.test(sentence) || RESTATES.test(sentence)) return true;
  return hasNumber(sentence) && (announces(sentence) || (GOES_ON.test(sentence) && !OPENS_REMARK.test(sentence)));
}

/**
 * After a stated answer, whatever neither takes it back nor works on is a remark. After a looser conclusion, such as
 * `So she has 42`, a remark has to open as one.
 */
export function withoutClosingRemarks(text: string): string {
  const sentences = text.split(SENTENCE_END);
  let answer = '';
  const lastChange = sentences.findLastIndex(changesAnswer);
  for (const [at, sentence] of sentences.entries()) {
    if (at > lastChange && answer !== '') {
      const isConcluded = announces(answer) || (CONCLUDES.test(answer) && !sentence.includes('='));
      if (statesAnswer(answer) || (isConcluded && OPENS_REMARK.test(sentence))) return sentences.slice(0, at).join('');
    }
    if (hasNumber(sentence)) answer = sentence.length > MAX_LENGTH || OF_SOMEONE_ELSE.test(sentence) ? '' : sentence;
    else if (RETRACTS.test(sentence)) answer = '';
  }
  return text;
}
