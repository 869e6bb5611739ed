import { z } from 'zod';
import { evalsError } from '../common/errors';
import { asText } from '../common/json';
import { parseOptions } from '../common/options';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions, isBlank } from './built-in';
import { NO_EXPECTED } from './scorer';

export interface NumericMatchOptions<Output = unknown> extends BuiltInOptions<Output> {
  /** The largest absolute difference that still matches. Default 0. */
  tolerance?: number;
}

const NUMBER = new RegExp(
  // A dash after a word, a number or a bracket is a hyphen or a subtraction, as in "GPT-4" and "10-5".
  String.raw`(?<minus>(?<![\p{Script=Latin}\d)\]%-])[-−]\p{Sc}?)?` +
    String.raw`(?<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\p{L}\d.])\.\d+)` +
    String.raw`(?:e(?<exponent>[-+]?\d{1,3})(?!\d)|/(?<denominator>[1-9]\d*)(?![\d/]|[.,]\d))?`,
  'giu',
);
const MAX_NUMBER_LENGTH = 400;

/** A number as written, and exactly: floats would make neighbouring long integers equal. */
interface Written {
  text: string;
  numerator: bigint;
  denominator: bigint;
}

function lastNumber(text: string): Written | undefined {
  let end = text.length;
  while (end > 0 && !'0123456789'.includes(text.charAt(end - 1))) end--;
  const match = [...text.slice(Math.max(0, end - 2 * MAX_NUMBER_LENGTH), end).matchAll(NUMBER)].at(-1);
  if (match === undefined || match[0].length > MAX_NUMBER_LENGTH) return undefined;

  const { minus, digits = '', exponent = '0', denominator = '1' } = match.groups ?? {};
  const [whole = '', decimals = ''] = digits.replaceAll(',', '').split('.');
  const power = Number(exponent) - decimals.length;
  return {
    text: match[0],
    numerator: (minus ? -1n : 1n) * BigInt(whole + decimals) * 10n ** BigInt(Math.max(0, power)),
    denominator: BigInt(denominator) * 10n ** BigInt(Math.max(0, -power)),
  };
}

/** |a − b| ≤ tolerance, with all three multiplied out. */
function isWithin(a: Written, b: Written, tolerance: Written | undefined): boolean {
  const gap = a.numerator * b.denominator - b.numerator * a.denominator;
  const { numerator = 0n, denominator = 1n } = tolerance ?? {};
  return (gap < 0n ? -gap : gap) * denominator <= numerator * a.denominator * b.denominator;
}

/** Passes when the last number in the output equals the last number in `expectedOutput`. `1,000` is `1000`. */
export function numericMatch<Output = unknown>(options: NumericMatchOptions<Output> = {}): BuiltIn<Output> {
  const schema = z.strictObject({ ...builtInOptions, tolerance: z.number().nonnegative().default(0) });
  const { tolerance, ...common } = parseOptions('numericMatch', schema, options);
  const allowed = lastNumber(String(tolerance));

  return builtIn(common, {
    name: 'numeric-match',
    needsExpectedOutput: true,
    rules: { tolerance: tolerance || undefined },
    score(output, { expectedOutput }) {
      if (isBlank(expectedOutput)) return NO_EXPECTED;
      const [actual, expected] = [lastNumber(asText(output)), lastNumber(asText(expectedOutput))];
      if (expected === undefined) {
        throw evalsError('InvalidExpectedOutput', "numericMatch found no number in the row's expectedOutput.");
      }
      if (actual !== undefined && isWithin(actual, expected, allowed)) return true;
      return { score: 0, reason: `Expected ${expected.text}, got ${actual?.text ?? 'no number'}.` };
    },
  });
}
