import { types } from 'node:util';
import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { asText } from '../text/json';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions } from './built-in';
import { composed } from './comparable-text';
import { matchesInTime } from './time-limit';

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
    async score(output, { signal }) {
      const text = asText(output);
      // A pattern may be about the very characters, so the text as it is comes first.
      for (const spelling of new Set([text, composed(text)])) {
        if (await matchesInTime(expression, spelling, signal)) return true;
      }
      return { score: 0, reason: `The output does not match ${String(expression)}.` };
    },
  });
}
