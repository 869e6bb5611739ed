import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { evalsError } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { asText } from '../text/json';
import type { BuiltIn } from './built-in';
import { comparableText } from './comparable-text';
import { type AnswerOptions, answerOptions, answerScorer } from './expected';
import { type TextOptions, textOptions } from './text';

/** Edit distance takes time in proportion to the product of the lengths, and blocks the worker meanwhile. */
const MAX_LENGTH_PRODUCT = 50_000 ** 2;

/** Scores 1 − edit distance / length of the longer text, between the output and `expectedOutput`. */
export function levenshtein<Output = unknown>(options: TextOptions<Output> = {}): BuiltIn<Output> {
  const { ignoreCase, ...common } = parseOptions('levenshtein', z.strictObject(textOptions), options);
  const comparable = (value: unknown): string => comparableText(asText(value).trim(), ignoreCase);
  return answerScorer(common, {
    name: 'levenshtein',
    rules: { ignoreCase: ignoreCase || undefined },
    against(output, answers) {
      const given = comparable(output);
      checkLengths(given, answers.map(comparable));
      return (answer) => ({ score: editSimilarity(given, comparable(answer)) });
    },
  });
}

function checkLengths(output: string, answers: string[]): void {
  const others = answers.filter((answer) => answer !== output);
  // The library compares 32 characters at a time, so a shorter answer costs as much.
  const expected = others.reduce((sum, { length }) => sum + Math.max(length, 32), 0);
  if (output.length * expected > MAX_LENGTH_PRODUCT) {
    throw evalsError(
      'TextTooLong',
      `levenshtein cannot compare ${output.length} with ${expected} characters: the limit is 50,000 × 50,000. Use select or tokenF1.`,
    );
  }
}

function editSimilarity(output: string, expected: string): number {
  if (output === expected) return 1;
  const [a = '', b = ''] = oneUnitEach([output, expected]);
  const length = Math.max(a.length, b.length);
  return (length - distance(a, b)) / length;
}

/** The library counts UTF-16 units, so a character that takes two, such as an emoji, is swapped for a single one. */
function oneUnitEach(texts: string[]): string[] {
  const units = new Map<string, string>();
  const toUnit = (character: string): string => {
    // The 2,048 surrogates are free for this, since none is left in the text.
    if (!units.has(character)) units.set(character, String.fromCharCode(0xd800 + (units.size % 2048)));
    return units.get(character) ?? '';
  };
  return texts.map((text) => text.replace(/[\u{10000}-\u{10ffff}]/gu, toUnit));
}

/**
 * Scores the harmonic mean of precision and recall over the words of the output and `expectedOutput`.
 * As in SQuAD, it ignores case, punctuation and the articles a, an and the, but a number keeps its own marks.
 */
export function tokenF1<Output = unknown>(options: AnswerOptions<Output> = {}): BuiltIn<Output> {
  return answerScorer(parseOptions('tokenF1', z.strictObject(answerOptions), options), {
    name: 'token-f1',
    revision: 2,
    against(output) {
      const given = wordsOf(output);
      return (answer) => {
        const expected = wordsOf(answer);
        // Articles count when there is nothing else, as in the answer "A" to a multiple-choice question.
        const kind = given.others.total + expected.others.total > 0 ? 'others' : 'articles';
        return { score: f1(given[kind], expected[kind]) };
      };
    },
  });
}

interface Bag {
  counts: Map<string, number>;
  total: number;
}

function f1(given: Bag, expected: Bag): number {
  const total = given.total + expected.total;
  let common = 0;
  for (const [word, count] of expected.counts) common += Math.min(count, given.counts.get(word) ?? 0);
  return total === 0 ? 1 : (2 * common) / total;
}

const ARTICLES = ['a', 'an', 'the'];
const MARK = '[\\p{P}$+<=>^`|~]';
/** The marks without which a number would be another. */
const MARK_OF_NUMBER = [
  String.raw`(?<=\p{Nd})(?![,'’_٬]\p{Nd}{3}(?!\p{Nd})|,\d\d,\d{3})${MARK}(?=-?\p{Nd})`, // 2.75 and 1/2, but not 1,000
  String.raw`(?<![\p{L}\p{N}%)-])-(?=\p{Sc}?\.?\p{Nd})|(?<=\de)-(?=\d)`, // -8 and 1e-8, but not covid-19
  String.raw`(?<![\p{L}\p{N}.)])\.(?=\p{Nd})`, // .5
].join('|');
const PUNCTUATION = new RegExp(`(${MARK_OF_NUMBER})|${MARK}`, 'gu');
const DASH = /[\u2010-\u2013−－]/g;
/** Chinese and Japanese put no spaces between words, so each character counts as one. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/gu;

function wordsOf(value: unknown): { articles: Bag; others: Bag } {
  // Indented JSON has white space between its keys and values, which keeps them apart once the punctuation is gone.
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 1);
  const words = comparableText(text, true)
    .replace(UNSPACED, ' $& ')
    .replace(DASH, '-')
    .replace(PUNCTUATION, '$1')
    // A pattern that repeats can overflow V8's stack on a word of megabytes.
    .split(/\s/);
  const articles: Bag = { counts: new Map(), total: 0 };
  const others: Bag = { counts: new Map(), total: 0 };
  for (const word of words) {
    if (word === '') continue;
    const bag = ARTICLES.includes(word) ? articles : others;
    bag.counts.set(word, (bag.counts.get(word) ?? 0) + 1);
    bag.total++;
  }
  return { articles, others };
}
