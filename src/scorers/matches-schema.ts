import { z } from 'zod';
import { parseOptions } from '../common/options';
import { aZodSchema, listIssues } from '../models/output-format';
import { parseFencedJson } from '../models/reply-text';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions } from './built-in';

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
      const result = await z.safeParseAsync(schema, value === undefined ? output : value);
      // Text that is no JSON may still be what the schema asks for, such as an email address that `select` picked.
      if (result.success) return true;
      return { score: 0, reason: value === undefined ? 'The output is not JSON.' : listIssues(result.error) };
    },
  });
}
