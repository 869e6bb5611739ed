import { z } from 'zod';
import { parseOptions } from '../common/options';
import { type BuiltIn, quote } from './built-in';
import { type AnswerOptions, answerOptions, answerScorer, invalidExpected, matchOrMiss } from './expected';
import { expectedNumber, type FinalNumber, finalNumber } from './numbers/final-number';
import { isWithin, type Ratio, whole } from './numbers/ratio';

export interface NumericMatchOptions<Output = unknown> extends AnswerOptions<Output> {
  /** The largest absolute difference that still matches. Default 0. */
  tolerance?: number;
}

/** An object's values, a line each. As JSON, its keys would count and its LaTeX would be escaped. */
const textOf = (value: unknown): string =>
  typeof value === 'object' && value !== null ? Object.values(value).map(textOf).join('\n') : String(value);

function describe(found: FinalNumber | undefined): string {
  if (found === undefined) return 'no number';
  return found.value === undefined ? `${quote(found.text)}, which is not a plain number` : found.text;
}

/**
 * Passes when the output's number equals that of `expectedOutput`. A text's number is the one in its last
 * `\boxed{…}`, or else its last. `1,000` is `1000` and `\frac{3}{4}` is `0.75`, but `\sqrt{4}` is no number.
 */
export function numericMatch<Output = unknown>(options: NumericMatchOptions<Output> = {}): BuiltIn<Output> {
  const schema = z.strictObject({ ...answerOptions, tolerance: z.number().nonnegative().default(0) });
  const { tolerance, ...common } = parseOptions('numericMatch', schema, options);
  const allowed: Ratio = finalNumber(String(tolerance))?.value ?? whole(0);

  return answerScorer(common, {
    name: 'numeric-match',
    skipsBlank: true,
    rules: { tolerance: tolerance || undefined },
    against(output, answers) {
      const actual = finalNumber(textOf(output));
      const matches = (expected: FinalNumber | undefined): boolean =>
        actual?.value !== undefined && expected?.value !== undefined && isWithin(actual.value, expected.value, allowed);

      // One number cannot stand for a list of them just by being its last.
      const numbersOf = (answer: unknown) =>
        (Array.isArray(answer) && !Array.isArray(output) ? answer : [answer]).map((item) =>
          expectedNumber(textOf(item)),
        );
      if (!answers.some((answer) => numbersOf(answer).some((number) => number?.value !== undefined))) {
        throw invalidExpected(
          "numericMatch found no number in the row's expectedOutput. It reads plain numbers, and does no algebra.",
        );
      }
      return (answer) => {
        const missed = numbersOf(answer).filter((number) => !matches(number));
        return matchOrMiss(missed.length === 0, () => `Expected ${describe(missed[0])}, got ${describe(actual)}.`);
      };
    },
  });
}
