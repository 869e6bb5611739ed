import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { type BuiltIn, quote } from './built-in';
import { type AnswerOptions, answerOptions, answerScorer, invalidExpected, matchOrMiss } from './expected';
import { expectedNumber, type FinalNumber, finalNumber } from './numbers/final-number';
import { isWithin, type Ratio, whole } from './numbers/ratio';

export interface NumericMatchOptions<Output = unknown> extends AnswerOptions<Output> {
  /** The largest absolute difference that still matches. Default 0. */
  tolerance?: number;
  /** The language of the texts, such as `'de'`, in which `2.125` is 2125. Default: such a point is a decimal one. */
  locale?: string;
}

function isLocale(tag: string): boolean {
  try {
    return Intl.NumberFormat.supportedLocalesOf(tag).length > 0;
  } catch {
    return false;
  }
}

const optionsSchema = z.strictObject({
  ...answerOptions,
  tolerance: z.number().nonnegative().default(0),
  locale: z.string().refine(isLocale, "must be a language tag such as 'de' or 'pt-BR'").optional(),
});

/** Programs and workbooks write a decimal point in any language. */
const DECIMAL_OR_THOUSANDS = /^\s*-?[1-9]\d{0,2}\.\d{3}\s*$/;
const AMBIGUOUS_EXPECTED =
  "numericMatch cannot tell whether the point in the row's expectedOutput marks decimals or thousands. " +
  'Write it as in 2125 or 2,125, or give it as a number and not as text.';

/** An object's values, a line each. As JSON, its keys would count and its LaTeX would be escaped. */
function textOf(value: unknown, decimalComma: boolean): string {
  if (typeof value === 'number' && decimalComma) return String(value).replace('.', ',');
  if (typeof value !== 'object' || value === null) return String(value);
  return Object.values(value)
    .map((item) => textOf(item, decimalComma))
    .join('\n');
}

function describe(found: FinalNumber | undefined): string {
  if (found === undefined) return 'no number';
  return found.value === undefined ? `${quote(found.text)}, which is not a plain number` : found.text;
}

/**
 * Passes when the output's number equals that of `expectedOutput`. A text's number is the one in its last
 * `\boxed{…}`, or else its last before any closing remarks.
 * `1,000` is `1000` and `\frac{3}{4}` is `0.75`, but `\sqrt{4}` is no number.
 */
export function numericMatch<Output = unknown>(options: NumericMatchOptions<Output> = {}): BuiltIn<Output> {
  const { tolerance, locale, ...common } = parseOptions('numericMatch', optionsSchema, options);
  const decimalComma = locale !== undefined && new Intl.NumberFormat(locale).format(0.5).includes(',');
  const allowed: Ratio = finalNumber(String(tolerance))?.value ?? whole(0);

  return answerScorer(common, {
    name: 'numeric-match',
    skipsBlank: true,
    revision: 2,
    rules: { tolerance: tolerance || undefined, decimalComma: decimalComma || undefined },
    against(output, answers) {
      const text = textOf(output, decimalComma);
      const actual = finalNumber(text, decimalComma);
      const matches = (expected: FinalNumber | undefined): boolean =>
        actual?.value !== undefined && expected?.value !== undefined && isWithin(actual.value, expected.value, allowed);

      // One number cannot stand for a list of them just by being its last.
      const numbersOf = (answer: unknown) =>
        (Array.isArray(answer) && !Array.isArray(output) ? answer : [answer]).map((item) =>
          expectedNumber(textOf(item, decimalComma), decimalComma),
        );
      if (!answers.some((answer) => numbersOf(answer).some((number) => number?.value !== undefined))) {
        throw invalidExpected(
          "numericMatch found no number in the row's expectedOutput. It reads plain numbers, and does no algebra.",
        );
      }
      return (answer) => {
        const missed = numbersOf(answer).filter((number) => !matches(number));
        if (decimalComma && typeof answer === 'string' && DECIMAL_OR_THOUSANDS.test(answer)) {
          // An output that is spelled the same is right on either reading.
          const isInDoubt = missed.length === 0 ? !text.includes(answer.trim()) : matches(expectedNumber(answer));
          if (isInDoubt) throw invalidExpected(AMBIGUOUS_EXPECTED);
        }
        return matchOrMiss(missed.length === 0, () => `Expected ${describe(missed[0])}, got ${describe(actual)}.`);
      };
    },
  });
}
