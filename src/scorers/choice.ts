import { z } from 'zod';
import { asText } from '../common/json';
import { parseOptions } from '../common/options';
import { withoutThinking } from '../models/reply-text';
import type { BuiltIn } from './built-in';
import { type AnswerOptions, answerOptions, answerScorer, invalidExpected, matchOrMiss } from './expected';

/** Only this much of a long output's start and end is read. */
const WINDOW = 10_000;

/** A letter that names an option, at the start of a text. */
const LETTER = new RegExp(
  `^(?:${[
    String.raw`[([] ?([A-Za-z]) ?[)\]]`,
    // "A" and "I" are words too.
    String.raw`(?![AI] (?!(?:is|or|and|but|because|since|as|given|based|due|which|with)\b)[a-z\d])([A-Z])(?![\p{Script=Latin}\d'’+#]|[-.]\p{L})\)?`,
    String.raw`([a-z])(?:\)|(?=\.?[ ]*(?:\n|$)))`,
  ].join('|')})`,
  'u',
);
/** What makes the letter before it one of several, as in "A or B". */
const SECOND_LETTER =
  /^ ?(?:,? ?(?:or|and|[/&;]) ?|, ?)[([]?[A-Z](?![\p{L}'’]| (?!(?:or|and|are)\b)[a-z])(?![)\]] is\b)/u;

const ADVERB = '(?:therefore|thus|actually|clearly|certainly|definitely|probably|(?:most )?likely)';

/** Words that announce the answer. */
const ANNOUNCEMENT = new RegExp(
  `(?:${[
    String.raw`(?<!wrong |incorrect |\bif the )(?:answer|(?:(?:correct|right|best|final|my) |")(?:option|choice|letter))"?` +
      String.raw`(?: (?:to [\w ]{1,30} )?(?:is|(?:would|should|must|will) be)(?: ${ADVERB})?:?| ?[:=>→–—-]{1,2}|\n)`,
    String.raw`(?<!(?:not|n't|n’t|never|you) )\b(?:choose|pick|select|go with)`,
    String.raw`\bit(?: is|['’]s| (?:should|must) be)(?: actually)?(?= \(?[a-z]\)?[.!]?$)`,
    String.raw`\\boxed\{|答案[是为]?:?`,
  ].join('|')})[\\s"']{0,9}(?:(?:option|choice|letter) )?`,
  'giu',
);

/** Without Markdown's emphasis, and without LaTeX other than a box. */
const plainText = (text: string): string =>
  text
    .normalize('NFKC')
    // A letter that is marked is no word.
    .replace(/(?<!\()\*\*([A-Z])\*\*(?!\))|\[\[([A-Z])\]\]|^\s{0,9}["']([A-Z])["']/g, '($1$2$3)')
    .replace(/\\(?:text|math)[a-z]{0,6}\{|\\[()[\]]|[*_`$\r]/g, '')
    .replaceAll('}', '\n')
    .replace(/[ \t]+/g, ' ')
    .trim();

/** `null` when the text opens with several letters, and `undefined` when with none. */
function letterAt(text: string, start: number): string | null | undefined {
  const rest = text.slice(start, start + 80);
  const match = LETTER.exec(rest);
  if (match === null) return undefined;
  if (SECOND_LETTER.test(rest.slice(match[0].length))) return null;
  return (match[1] ?? match[2] ?? match[3])?.toUpperCase();
}

/** The letters that follow each match of the pattern. */
const lettersAfter = (text: string, pattern: RegExp): (string | null)[] =>
  [...text.matchAll(pattern)]
    .map((match) => letterAt(text, match.index + match[0].length))
    .filter((letter) => letter !== undefined);

/** A letter that is named only to rule it out. */
const RULED_OUT = new RegExp(
  [
    String.raw`(?:not|n['’]t|never|(?:wrong|incorrect) (?:answer|option|choice) is)(?: be)? (?:[oO]ption )?\(?[A-Z]\b\)?`,
    String.raw`\(?\b[A-Z]\)? is (?:not|wrong|incorrect)`,
  ].join('|'),
  'g',
);

/** Where an answer that is not announced may stand, the surest place first. */
const PLACES = [
  // Alone on the last line, or as the last word of a conclusion.
  /(?:^|\n|[.:] |\b(?:is|be|[sS]o|[tT]hus|[hH]ence|[tT]herefore|[oO]ption|[cC]hoice|[aA]nswer),? )(?=(?:[A-Z]|[([]?[A-Za-z][)\]])[.!]?$)/g,
  /(?<![\p{L}(])(?=\(?[A-Z]\)? is (?:the )?(?:correct|right|best|answer))/gu,
  // As the label of a line, as in "B. Paris".
  /^(?:[oO]ption )?(?=[([]?[A-Za-z](?:[.):\]]| -|$))/gm,
  // As a label within a sentence, as in "The capital is B) Paris".
  /(?:\bis|:) (?=[A-Z][.)] )/g,
  /(?<!\w)(?=\([A-Z]\))/g,
];

/** The letter that a text settles on. A text that lists or hedges between several has none. */
function chosenLetter(whole: string): string | undefined {
  const text = plainText(whole.length > 2 * WINDOW ? `${whole.slice(0, WINDOW)} … ${whole.slice(-WINDOW)}` : whole);
  const announced = lettersAfter(text, ANNOUNCEMENT).at(-1);
  if (announced !== undefined) return announced ?? undefined;
  // In "B. C", the second letter is the option's own text.
  if (/^\(?[A-Z][.)] [^\n]{1,3}$/.test(text)) return letterAt(text, 0) ?? undefined;
  const rest = text.replace(RULED_OUT, '…');
  const letters = PLACES.map((place) => new Set(lettersAfter(rest, place))).find(({ size }) => size > 0);
  return letters?.size === 1 ? ([...letters][0] ?? undefined) : undefined;
}

/** Passes when the letter that a multiple-choice answer ends on is that of `expectedOutput`, such as `B` or `(B)`. */
export function choice<Output = unknown>(options: AnswerOptions<Output> = {}): BuiltIn<Output> {
  return answerScorer(parseOptions('choice', z.strictObject(answerOptions), options), {
    name: 'choice',
    skipsBlank: true,
    against(output) {
      const chosen = chosenLetter(withoutThinking(asText(output)));
      return (answer) => {
        const expected = [answer].flat().map((item) => chosenLetter(asText(item)));
        if (expected.length === 0 || expected.includes(undefined)) {
          throw invalidExpected("choice found no letter, such as B or (B), in the row's expectedOutput.");
        }
        return matchOrMiss(
          expected.every((letter) => letter === chosen),
          () => `Expected ${expected.slice(0, 26).join(' and ')}, got ${chosen ?? 'no single letter'}.`,
        );
      };
    },
  });
}
