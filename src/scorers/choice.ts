import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { withoutThinking } from '../models/reply-text';
import { asText } from '../text/json';
import type { BuiltIn } from './built-in';
import {
  AFTER_LETTER,
  AND,
  ANNOUNCEMENT,
  CALLED_RIGHT,
  CLAUSE_END,
  OR,
  OTHERS_RULED_OUT,
  OWN_CHOICE,
  REMARK,
  RULED_OUT,
} from './choice-phrases';
import { type AnswerOptions, answerOptions, answerScorer, invalidExpected, matchOrMiss } from './expected';

/** Only this much of a long output's start and end is read. */
const WINDOW = 10_000;

/** A letter that names an option, at the start of a text. */
const LETTER = new RegExp(
  `^(?:${[
    String.raw`[([] ?([A-Za-z]) ?[)\]]`,
    // "A" and "I" are words too.
    String.raw`(?![AI] (?!${AFTER_LETTER}\b)[a-z\d])([A-Z])(?![\p{Script=Latin}\d'’+#]|[-.]\p{Script=Latin})\)?`,
    String.raw`([a-z])(?:\)|(?=\.?[ ]*(?:\n|$))|(?<=[a-j])(?=[.:] |(?:,| and| or) [a-j](?:[,.\n]|$)))`,
  ].join('|')})`,
  'u',
);
/** A further letter, as in "A and C" or "A or B". One that opens a clause, as in "B, and C is wrong", is none. */
const NEXT_LETTER = new RegExp(
  String.raw`^ ?(?:,? ?(?<or>${OR})|(?:, ?)?${AND}) ?[([]?(?<letter>[A-Z]|[a-j](?=[,.)\n]|$))` +
    String.raw`(?!(?!${AND}|${OR}|입니다|이다|です)[\p{L}'’]|\p{Script=Latin}|\d| (?!(?:${AND}|${OR}|are|sind|son|sont|because)\b)[a-z])(?![)\]] is\b)[)\]]?`,
  'u',
);
/** As in "Answer: ACD". */
const JOINED_LETTERS = /^[A-J]{2,10}(?![\p{Script=Latin}\d]| [a-z])/u;

/** Options' letters in alphabetical order, such as `AC`. It is empty for a hedge. */
type Letters = string;

const inOrder = (letters: Iterable<string>): Letters => [...new Set(letters)].sort().join('');

/** Without Markdown's emphasis, and without LaTeX other than a box. */
const plainText = (text: string): string =>
  text
    .normalize('NFKC')
    .replace(/\[(?:\s{0,9}["'][A-Z]["'],?){1,26}\s{0,9}\]/g, (list) => list.replace(/[^A-Z,]/g, ''))
    // A letter that is marked is no word.
    .replace(/(?<!\()\*\*([A-Z])\*\*(?!\))|\[\[([A-Z])\]\]|^\s{0,9}["']([A-Z])["']/g, '($1$2$3)')
    .replace(/\\(?:text|math)[a-z]{0,6}\{|\\[()[\]]|[*_`$\r]/g, '')
    .replaceAll('}', '\n')
    .replace(/[ \t]+/g, ' ')
    .trim();

/** The letters that the text has at `start`, if any. */
function lettersAt(text: string, start: number, mayBeSeveral: boolean): Letters | undefined {
  let rest = text.slice(start, start + 160);
  const joined = mayBeSeveral ? JOINED_LETTERS.exec(rest)?.[0] : undefined;
  if (joined !== undefined) return inOrder(joined);
  const first = LETTER.exec(rest);
  if (first === null) return undefined;
  let letters = first.slice(1).join('');
  rest = rest.slice(first[0].length);
  for (let next; !OTHERS_RULED_OUT.test(rest) && (next = NEXT_LETTER.exec(rest)); rest = rest.slice(next[0].length)) {
    if (next.groups?.or !== undefined) return '';
    letters += next.groups?.letter ?? '';
  }
  return inOrder(letters.toUpperCase());
}

/** The options that one paragraph spells out, as in "A) Paris and C) Lyon". */
function labelsFrom(text: string, start: number): string[] {
  const [paragraph = ''] = text.slice(start, start + 1000).split('\n\n');
  return paragraph.replace(RULED_OUT, '…').match(/(?<=(?:^|\n|[,;] |\band )\(?)[A-Z](?=[.)] )/g) ?? [];
}

/** What each announcement names, and whether it is the writer's own answer rather than a remark. */
function announcementsIn(text: string, mayBeSeveral: boolean): { letters: Letters; isOwn: boolean }[] {
  return [...text.matchAll(ANNOUNCEMENT)].flatMap(({ 0: words, index, groups = {} }) => {
    const end = index + words.length;
    const letters = lettersAt(text, end, mayBeSeveral);
    if (letters === undefined) return [];
    const clause =
      text
        .slice(Math.max(0, index - 120), index)
        .split(CLAUSE_END)
        .at(-1) ?? '';
    const isOwn = !REMARK.test(clause + words) && (groups.verb === undefined || OWN_CHOICE.test(clause));
    const isList = letters !== '' && (mayBeSeveral || groups.plural !== undefined);
    return { letters: isList ? inOrder(letters + labelsFrom(text, end).join('')) : letters, isOwn };
  });
}

/** Where an answer that is not announced may stand, the surest place first. */
const PLACES = [
  // Alone on the last line, or as the last word of a conclusion.
  /(?:^|\n|[.:] |\b(?:is|be|[sS]o|[tT]hus|[hH]ence|[tT]herefore|[oO]ption|[cC]hoice|[aA]nswer),? )(?=(?:[A-Z]|[([]?[A-Za-z][)\]])[.!]?$)/g,
  /(?<![\p{L}(])(?=\(?[A-Z]\)? is (?:the )?(?:correct|right|best|answer))/gu,
  CALLED_RIGHT,
  // As the label of a line, as in "B. Paris".
  /^(?:[oO]ption )?(?=[([]?[A-Za-z](?:[.):\]]| -|$))/gm,
  // As a label within a sentence, as in "The capital is B) Paris".
  /(?:\bis|:) (?=[A-Z][.)] )/g,
  /(?<!\w)(?=\([A-Z]\))/g,
];

/** Where several letters may stand, besides: on a line of their own, or before "are correct". */
const PLACES_OF_SEVERAL = [
  /^(?=[A-J]{2,10}\.?$|\(?[A-Za-z]\)?(?:,? ?(?:and|[,;&、]) ?\(?[A-Za-z]\)?){1,9}\.?$)/gm,
  /(?<!(?:,|and) ?\(?|\()(?=\(?\b[A-Z]\)?(?:,? (?:and )?\(?[A-Z]\)?){1,9} are (?:both |all )?(?:correct|right|true))/g,
];
/** A first line that is an answer, with no other option listed under it. */
const OPENS_WITH_ANSWER = /^\(?[A-Z](?:[.)]?|[.)] [^\n]{1,200})\n(?![^]*^\(?[A-Z][.)] )/my;
/** A sentence about one option and an ending on another, in words that are not known here. */
const ENDS_ON_ANOTHER = /^\(([A-Z])\) ?[\p{Ll}\p{Lo}][^]*[.。][^]*\((?!\1)[A-Z]\)[^.。()]{0,8}[.。]?$/u;

/** The letters that a text settles on. A text that lists the options or hedges between them has none. */
function chosenLetters(whole: string, mayBeSeveral: boolean): Letters {
  const text = plainText(whole.length > 2 * WINDOW ? `${whole.slice(0, WINDOW)} … ${whole.slice(-WINDOW)}` : whole);
  const announced = announcementsIn(text, mayBeSeveral);
  const own = announced.findLast(({ isOwn }) => isOwn);
  if (own !== undefined) return own.letters;
  const rest = text.replace(RULED_OUT, '…');
  const remark = announced.at(-1);
  if (remark !== undefined)
    return (rest.search(OPENS_WITH_ANSWER) === 0 ? lettersAt(rest, 0, mayBeSeveral) : undefined) ?? remark.letters;
  // In "B. C", the second letter is the option's own text.
  if (/^\(?[A-Za-z][.)] [^\n]{1,3}$/.test(text)) return lettersAt(text, 0, false) ?? '';

  for (const place of mayBeSeveral ? [...PLACES_OF_SEVERAL, ...PLACES] : PLACES) {
    const found = [...rest.matchAll(place)].map((match) =>
      lettersAt(rest, match.index + match[0].length, mayBeSeveral),
    );
    const [letters, ...others] = new Set(found.filter((each) => each !== undefined));
    if (letters === undefined) continue;
    return others.length > 0 || (letters === rest.charAt(1) && ENDS_ON_ANOTHER.test(rest.slice(0, 1000)))
      ? ''
      : letters;
  }
  return '';
}

function expectedLetters(answer: unknown): Letters {
  const items = [answer].flat().map((item) => {
    const text = asText(item).trim();
    // Capitals that are out of order, as in "BED", are a word.
    return /^[A-Z]+$/.test(text) && text !== inOrder(text) ? '' : chosenLetters(text, true);
  });
  if (items.length > 0 && !items.includes('')) return inOrder(items.join(''));
  throw invalidExpected("choice found no letter, such as B or (B), in the row's expectedOutput.");
}

/**
 * Passes when the letter that a multiple-choice answer settles on is that of `expectedOutput`, such as `B` or `(B)`.
 * Where that has several, as in `A, C`, the answer must name all of them and no other.
 */
export function choice<Output = unknown>(options: AnswerOptions<Output> = {}): BuiltIn<Output> {
  return answerScorer(parseOptions('choice', z.strictObject(answerOptions), options), {
    name: 'choice',
    revision: 2,
    skipsBlank: true,
    against(output) {
      const text = withoutThinking(asText(output));
      const readings = new Map<boolean, Letters>();
      return (answer) => {
        const expected = expectedLetters(answer);
        const isSeveral = expected.length > 1;
        const chosen = readings.get(isSeveral) ?? chosenLetters(text, isSeveral);
        readings.set(isSeveral, chosen);
        const named = (letters: Letters): string => letters.split('').join(' and ');
        const got = chosen.length === 1 || (isSeveral && chosen !== '') ? named(chosen) : 'no single letter';
        return matchOrMiss(chosen === expected, () => `Expected ${named(expected)}, got ${got}.`);
      };
    },
  });
}
