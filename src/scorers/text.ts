import canonicalize from 'canonicalize';
import { z } from 'zod';
import { evalsError } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { asText, parseJson } from '../text/json';
import { type BuiltIn, builtIn, isBlank, quote } from './built-in';
import { comparableText, includes } from './comparable-text';
import { type AnswerOptions, answerOptions, answerScorer, hintAtAnyOf, matchOrMiss, rightAnswers } from './expected';
import { NO_EXPECTED } from './scorer';

export interface TextOptions<Output = unknown> extends AnswerOptions<Output> {
  /** Default false. */
  ignoreCase?: boolean;
}

export interface ExactMatchOptions<Output = unknown> extends TextOptions<Output> {
  /** Ignores white space at either end. Default true. */
  trim?: boolean;
}

export interface ContainsOptions<Output = unknown> extends TextOptions<Output> {
  /** The text to look for, or several that must all be there. Default: the row's `expectedOutput`. */
  value?: string | readonly string[];
}

/** The checks of {@link TextOptions}. */
export const textOptions = { ...answerOptions, ignoreCase: z.boolean().default(false) };

/** Passes when the output equals `expectedOutput`. Objects are equal whatever the order of their keys. */
export function exactMatch<Output = unknown>(options: ExactMatchOptions<Output> = {}): BuiltIn<Output> {
  const schema = z.strictObject({ ...textOptions, trim: z.boolean().default(true) });
  const { ignoreCase, trim, ...common } = parseOptions('exactMatch', schema, options);

  /** A CSV cell can hold an object only as JSON text, so text that faces an object is read as JSON. */
  function comparable(value: unknown, facesObject: boolean): string {
    const parsed = typeof value === 'string' && facesObject ? (parseJson(value) ?? value) : value;
    const text = typeof parsed === 'string' ? asText(value) : (canonicalize(parsed) ?? '');
    return comparableText(trim ? text.trim() : text, ignoreCase);
  }

  return answerScorer(common, {
    name: 'exact-match',
    rules: { ignoreCase: ignoreCase || undefined, trim: trim && undefined },
    against(output) {
      const [asGiven, quoted] = [comparable(output, false), quote(output)];
      let asJson: string | undefined;
      return (answer) => {
        const given = typeof answer === 'object' ? (asJson ??= comparable(output, true)) : asGiven;
        return matchOrMiss(
          given === comparable(answer, typeof output === 'object'),
          () => `Expected ${quote(answer)}, got ${quoted}.`,
        );
      };
    },
  });
}

/** Each part is one pass over the output, which blocks the worker meanwhile. */
const MAX_SEARCHED_CHARACTERS = 1e9;

/**
 * Passes when the output contains the given text, or else the row's `expectedOutput`.
 * Of a list it needs all, or one under `anyOf`.
 */
export function contains<Output = unknown>(options?: ContainsOptions<Output>): BuiltIn<Output>;
export function contains<Output = unknown>(
  value: string | readonly string[],
  options?: TextOptions<Output>,
): BuiltIn<Output>;
export function contains(first: ContainsOptions | ContainsOptions['value'] = {}, second?: TextOptions): BuiltIn {
  const options = typeof first === 'string' || Array.isArray(first) ? { ...second, value: first } : first;
  const text = z.string().min(1);
  const schema = z.strictObject({ ...textOptions, value: z.union([text, z.array(text).min(1)]).optional() });
  const { ignoreCase, value, anyOf, ...common } = parseOptions('contains', schema, options);

  return builtIn(common, {
    name: 'contains',
    needsExpectedOutput: value === undefined,
    rules: { ignoreCase: ignoreCase || undefined, value, anyOf: anyOf || undefined },
    score(output, { expectedOutput }) {
      const wanted = value === undefined ? expectedParts(expectedOutput, anyOf) : [value].flat();
      if (wanted.length === 0) return NO_EXPECTED;
      const haystack = comparableText(asText(output), ignoreCase);
      if (wanted.length * haystack.length > MAX_SEARCHED_CHARACTERS) {
        throw evalsError(
          'TextTooLong',
          `contains cannot look for ${wanted.length} texts in ${haystack.length} characters: the limit on their product is one billion.`,
        );
      }
      const isThere = (part: string): boolean => includes(haystack, comparableText(part, ignoreCase));
      if (anyOf) return matchOrMiss(wanted.some(isThere), () => `The output contains none of ${quote(wanted)}.`);
      const missing = wanted.find((part) => !isThere(part));
      const verdict = matchOrMiss(missing === undefined, () => `The output does not contain ${quote(missing)}.`);
      return value === undefined ? hintAtAnyOf(verdict, output, expectedOutput) : verdict;
    },
  });
}

function expectedParts(expected: unknown, anyOf: boolean): string[] {
  const parts = anyOf ? rightAnswers(expected) : [expected].flat().filter((part) => !isBlank(part));
  return parts.map((part) => asText(part).trim());
}
