import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { evalsError } from '../common/errors';
import { asText } from '../common/json';
import { parseOptions } from '../common/options';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions } from './built-in';
import { inCase, type TextOptions, textOptions } from './text';

/** Edit distance takes time in proportion to the product of the lengths, and blocks the worker meanwhile. */
const MAX_LENGTH_PRODUCT = 50_000 ** 2;

/** Scores 1 − edit distance / length of the longer text, between the output and `expectedOutput`. */
export function levenshtein<Output = unknown>(options: TextOptions<Output> = {}): BuiltIn<Output> {
  const { ignoreCase, ...common } = parseOptions('levenshtein', z.strictObject(textOptions), options);
  const comparable = (value: unknown): string => inCase(asText(value).trim(), ignoreCase);
  return builtIn(common, {
    name: 'levenshtein',
    needsExpectedOutput: true,
    rules: { ignoreCase: ignoreCase || undefined },
    score: (output, { expectedOutput }) => editSimilarity(comparable(output), comparable(expectedOutput)),
  });
}

function editSimilarity(output: string, expected: string): number {
  if (output === expected) return 1;
  if (output.length * expected.length > MAX_LENGTH_PRODUCT) {
    throw evalsError(
      'TextTooLong',
      `levenshtein cannot compare ${output.length} with ${expected.length} characters: the limit is 50,000 × 50,000. Use select or tokenF1.`,
    );
  }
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
 * As in SQuAD, it ignores case, punctuation and the articles a, an and the.
 */
export function tokenF1<Output = unknown>(options: BuiltInOptions<Output> = {}): BuiltIn<Output> {
  return builtIn(parseOptions('tokenF1', z.strictObject(builtInOptions), options), {
    name: 'token-f1',
    needsExpectedOutput: true,
    score(output, { expectedOutput }) {
      const [given, expected] = [countWords(output), countWords(expectedOutput)];
      // Articles count when there is nothing else, as in the answer "A" to a multiple-choice question.
      if ([...given.keys(), ...expected.keys()].some((word) => !ARTICLES.includes(word))) {
        for (const article of ARTICLES) for (const counts of [given, expected]) counts.delete(article);
      }
      let [common, total] = [0, 0];
      for (const count of [...given.values(), ...expected.values()]) total += count;
      for (const [word, count] of given) common += Math.min(count, expected.get(word) ?? 0);
      return total === 0 ? 1 : (2 * common) / total;
    },
  });
}

const ARTICLES = ['a', 'an', 'the'];
const PUNCTUATION = /[\p{P}$+<=>^`|~]/gu;
/** Chinese and Japanese put no spaces between words, so each character counts as one. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/gu;

function countWords(value: unknown): Map<string, number> {
  // Indented JSON has white space between its keys and values, which keeps them apart once the punctuation is gone.
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 1);
  const counts = new Map<string, number>();
  for (const [word] of text.toLowerCase().replace(PUNCTUATION, '').replace(UNSPACED, ' $& ').matchAll(/\S+/g)) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
}
