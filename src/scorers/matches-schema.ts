import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { aZodSchema, listIssues } from '../models/output-format';
import { parseFencedJson } from '../models/reply-text';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions } from './built-in';
import { withTimeLimit } from './time-limit';

/** Passes when the output fits the zod schema. Text is read as JSON first, bare or in a code fence. */
export function matchesSchema<Output = unknown>(
  schema: z.ZodType,
  options: BuiltInOptions<Output> = {},
): BuiltIn<Output> {
  const optionsSchema = z.strictObject({ ...builtInOptions, schema: aZodSchema });
  const common = parseOptions('matchesSchema', optionsSchema, { ...options, schema });
  return builtIn(common, {
    name: 'matches-schema',
    rules: { schema: z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) },
    async score(output) {
      const value = typeof output === 'string' ? parseFencedJson(output) : output;
      if (value === undefined) return { score: 0, reason: 'The output is not JSON.' };
      // A schema may hold a pattern that backtracks without end.
      const result = await withTimeLimit('matchesSchema', () => z.safeParseAsync(schema, value));
      return result.success || { score: 0, reason: listIssues(result.error) };
    },
  });
}
