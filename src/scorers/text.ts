import { types } from 'node:util';
import canonicalize from 'canonicalize';
import { z } from 'zod';
import { asText, parseJson } from '../common/json';
import { parseOptions } from '../common/options';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions, isBlank, quote } from './built-in';
import { NO_EXPECTED } from './scorer';

export interface TextOptions<Output = unknown> extends BuiltInOptions<Output> {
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
export const textOptions = { ...builtInOptions, ignoreCase: z.boolean().default(false) };

export const inCase = (text: string, ignoreCase: boolean): string => (ignoreCase ? text.toLowerCase() : text);

/** Passes when the output equals `expectedOutput`. Objects are equal whatever the order of their keys. */
export function exactMatch<Output = unknown>(options: ExactMatchOptions<Output> = {}): BuiltIn<Output> {
  const schema = z.strictObject({ ...textOptions, trim: z.boolean().default(true) });
  const { ignoreCase, trim, ...common } = parseOptions('exactMatch', schema, options);

  function comparable(value: unknown, other: unknown): string {
    // A CSV cell can hold an object only as JSON text.
    const parsed = typeof value === 'string' && typeof other === 'object' ? (parseJson(value) ?? value) : value;
    const text = typeof parsed === 'string' ? asText(value) : (canonicalize(parsed) ?? '');
    return inCase(trim ? text.trim() : text, ignoreCase);
  }

  return builtIn(common, {
    name: 'exact-match',
    needsExpectedOutput: true,
    rules: { ignoreCase: ignoreCase || undefined, trim: trim && undefined },
    score: (output, { expectedOutput: expected }) =>
      comparable(output, expected) === comparable(expected, output) || {
        score: 0,
        reason: `Expected ${quote(expected)}, got ${quote(output)}.`,
      },
  });
}

/** Passes when the output contains the given text, or else the row's `expectedOutput`. Of a list, it needs all. */
export function contains<Output = unknown>(options?: ContainsOptions<Output>): BuiltIn<Output>;
export function contains<Output = unknown>(
  value: string | readonly string[],
  options?: TextOptions<Output>,
): BuiltIn<Output>;
export function contains(first: ContainsOptions | ContainsOptions['value'] = {}, second?: TextOptions): BuiltIn {
  const options = typeof first === 'string' || Array.isArray(first) ? { ...second, value: first } : first;
  const text = z.string().min(1);
  const schema = z.strictObject({ ...textOptions, value: z.union([text, z.array(text).min(1)]).optional() });
  const { ignoreCase, value, ...common } = parseOptions('contains', schema, options);

  return builtIn(common, {
    name: 'contains',
    needsExpectedOutput: value === undefined,
    rules: { ignoreCase: ignoreCase || undefined, value },
    score(output, { expectedOutput }) {
      const expected = [expectedOutput].flat().filter((part) => !isBlank(part));
      const wanted = value === undefined ? expected.map((part) => asText(part).trim()) : [value].flat();
      if (wanted.length === 0) return NO_EXPECTED;
      const haystack = inCase(asText(output), ignoreCase);
      const missing = wanted.find((part) => !haystack.includes(inCase(part, ignoreCase)));
      return missing === undefined || { score: 0, reason: `The output does not contain ${quote(missing)}.` };
    },
  });
}

const aPattern = z
  .custom<RegExp | string>((value) => typeof value === 'string' || types.isRegExp(value), 'must be a RegExp or text')
  .transform((pattern, context) => {
    try {
      return new RegExp(pattern);
    } catch {
      context.addIssue({ code: 'custom', message: 'is not a valid regular expression', input: pattern });
      return z.NEVER;
    }
  });

/** Passes when the pattern matches somewhere in the output. */
export function regex<Output = unknown>(
  pattern: RegExp | string,
  options: BuiltInOptions<Output> = {},
): BuiltIn<Output> {
  const schema = z.strictObject({ ...builtInOptions, pattern: aPattern });
  const { pattern: expression, ...common } = parseOptions('regex', schema, { ...options, pattern });
  return builtIn(common, {
    name: 'regex',
    rules: { pattern: String(expression) },
    // Unlike `test`, `search` carries no position from one row to the next when the pattern has the g flag.
    score: (output) =>
      asText(output).search(expression) >= 0 || {
        score: 0,
        reason: `The output does not match ${String(expression)}.`,
      },
  });
}
